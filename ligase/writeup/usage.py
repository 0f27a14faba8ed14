"""Which of a record's tools the prose may say were used.

A key covers every word of a command that is also a program's name, to be safe: `--keep top` covers /usr/bin/top. The
methods must not then say "using top". The bundle still lists all that the key covered.

A program that states a version is a known tool, and an argument is how `--aligner bwa` runs it. So it is left out only
on proof: it is named to commands that run nothing, as in `which perl`, and what they print reaches nothing that could.
"""

from __future__ import annotations

import re
from functools import lru_cache

from ligase.run.command import grammar, syntax
from ligase.run.keys import Preparer
from ligase.run.keys.mentions import ENGLISH
from ligase.run.workspace import Workspace
from ligase.store.provenance import Made
from ligase.writeup import wording
from ligase.writeup.account import Account, Call

_LAUNCHERS = {
    *("bash", "command", "env", "eval", "exec", "find", "flock", "mpiexec", "mpirun", "nice", "nohup", "numactl"),
    *("parallel", "setsid", "sh", "source", ".", "srun", "stdbuf", "taskset", "time", "timeout", "xargs", "xvfb-run"),
}
_INERT = {
    *("[", "[[", "basename", "cat", "cut", "dirname", "echo", "false", "grep", "head", "ls", "printf", "readlink"),
    *("realpath", "tail", "test", "tr", "true", "type", "uniq", "wc", "whereis", "which"),
}
_ONLY_WORDS = ENGLISH - {"compare", "composite", "convert", "identify", "make", "strings"}
_DEAD_END = re.compile(r"\{out\b[^{}]*\}|/dev/(null|stderr|stdout)|[12-]")
_WORD = re.compile(r"[\w./+-]+")


class Usage:
    def __init__(self, account: Account) -> None:
        # It knows what the records do not: how each package came to be in a key.
        self._preparer = Preparer(account.project, account.cache, Workspace(account.project, account.cache))

    def tools(self, call: Call) -> tuple[tuple[str, str], ...]:
        """Leaves out a program that the step neither declares nor runs, and a package that only another requires."""
        assert call.made
        made, started = call.made, _started(call.made.produced.template or "")
        certain = {*call.node.step.tools, *(started or ())}
        if not (found := {name: version for name, version in made.tools if name not in certain}):
            return made.tools
        idle = (self._preparer.only_required(call.node) - certain) | _idle(made, found, started is not None)
        return tuple(pair for pair in made.tools if pair[0] not in idle)


def _idle(made: Made, found: dict[str, str], plain: bool) -> set[str]:
    """`plain` says that the command spells out each program that it starts."""
    template, command = made.produced.template, made.produced.command or ""
    versionless = {name for name, version in found.items() if wording.is_versionless(version)}
    if not (template and plain) or made.files:  # a script or a variable may run any that is more than a word
        return versionless & _ONLY_WORDS
    words, mentioned = _WORD.findall(command), _only_mentioned(template)
    # A parameter's value may name it again.
    unrun = {name for name in found if name in versionless or words.count(name) == mentioned.count(name)}
    return unrun.intersection(words) | (versionless & _ONLY_WORDS)


@lru_cache(maxsize=1024)
def _only_mentioned(template: str) -> tuple[str, ...]:
    """Each word that is given to a command that runs nothing, where nothing else can come by it."""
    script = grammar.read(template)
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
        commands = [command for command in grammar.read(template).commands if command.words]
    except grammar.ShellSyntaxError:
        return None
    if any(mark in command.words[0].text for command in commands for mark in ("{", "$", syntax.UNKNOWN)):
        return None
    launched = [word for command in commands if _is_launcher(command) for word in command.words]
    names = {name for word in launched for name in _WORD.findall(word.text)} - _ONLY_WORDS
    return frozenset(names.union(*(_WORD.findall(command.words[0].text) for command in commands)))
