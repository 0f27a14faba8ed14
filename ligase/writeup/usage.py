"""Which of a record's tools the prose may say were used.

A key covers every word of a command that is also a program's name, to be safe: `--keep top` covers /usr/bin/top. The
methods must not then say "using top". The bundle still lists all that the key covered.

A program that states a version is a known tool, and an argument is how `--aligner bwa` runs it. So it is left out only
on proof: it is named to commands that run nothing, as in `which perl`, and what they print reaches nothing that could.
"""

from __future__ import annotations

import re
from functools import lru_cache

from ligase.run.command import syntax
from ligase.writeup import wording
from ligase.writeup.account import Call

_LAUNCHERS = {
    *("bash", "command", "env", "eval", "exec", "find", "flock", "mpiexec", "mpirun", "nice", "nohup", "numactl"),
    *("parallel", "setsid", "sh", "source", ".", "srun", "stdbuf", "taskset", "time", "timeout", "xargs", "xvfb-run"),
}
_INERT = {
    *("[", "[[", "basename", "cat", "cut", "dirname", "echo", "false", "grep", "head", "ls", "printf", "readlink"),
    *("realpath", "tail", "test", "tr", "true", "type", "uniq", "wc", "whereis", "which"),
}
_DEAD_END = re.compile(r"\{out\b[^{}]*\}|/dev/(null|stderr|stdout)|[12-]")
_WORD = re.compile(r"[\w./+-]+")


def tools_used(call: Call) -> tuple[tuple[str, str], ...]:
    """Leaves out a program that the step neither declares nor runs."""
    assert call.made
    made, declared = call.made, call.node.step.tools
    found = [pair for pair in made.tools if pair[0] not in declared]
    template = made.produced.template
    if not (found and template) or made.files or (started := _started(template)) is None:
        return made.tools  # a script that it reads may run any of them
    if not (found := [pair for pair in found if pair[0] not in started]):
        return made.tools
    words, mentioned = _WORD.findall(made.produced.command or ""), _only_mentioned(template)
    idle = {
        name
        for name, version in found
        # A parameter's value may name it again.
        if name in words and (wording.is_versionless(version) or words.count(name) == mentioned.count(name))
    }
    return tuple(pair for pair in made.tools if pair[0] not in idle)


@lru_cache(maxsize=1024)
def _only_mentioned(template: str) -> tuple[str, ...]:
    """Each word that is given to a command that runs nothing, where nothing else can come by it."""
    script = syntax.read(template)
    inert = [command for command in script.commands if _is_inert(command)]
    words = [name for command in inert for word in command.words[1:] for name in _WORD.findall(word.text)]
    if len(inert) == len(script.commands):
        return tuple(words)
    written = (word.text for command in inert for word in command.writes)
    if any(map(_is_launcher, script.commands)) or not all(map(_DEAD_END.fullmatch, written)):
        return ()
    if "printf -v" in template or "()" in template or "function " in template:  # it may go on in a variable, or a call
        return ()
    spans = (*script.feeders, *script.substitutions)
    passed_on = {name for start, end in spans for name in _WORD.findall(template[start:end])}
    return tuple(name for name in words if name not in passed_on)


def _is_launcher(command: syntax.Command) -> bool:
    return not _is_inert(command) and command.words[0].text.rpartition("/")[2] in _LAUNCHERS


def _is_inert(command: syntax.Command) -> bool:
    words = [word.text for word in command.words[:2]]
    return not words or words[0] in _INERT or words in (["command", "-v"], ["command", "-V"])


@lru_cache(maxsize=1024)
def _started(template: str) -> frozenset[str] | None:
    """The words that may be run as programs. None if that rests on a placeholder or a variable."""
    try:
        commands = [command for command in syntax.read(template).commands if command.words]
    except syntax.ShellSyntaxError:
        return None
    if any(mark in command.words[0].text for command in commands for mark in ("{", "$", syntax.UNKNOWN)):
        return None
    launched = [command.words if _is_launcher(command) else command.words[:1] for command in commands]
    return frozenset(name for words in launched for word in words for name in _WORD.findall(word.text))
