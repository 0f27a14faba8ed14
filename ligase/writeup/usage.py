"""Which of a record's tools the prose may say were used.

A key covers every word of a command that is also a program's name, to be safe: `--keep top` covers /usr/bin/top. The
methods must not then say "using top". The bundle still lists all that the key covered.
"""

from __future__ import annotations

import re
from functools import lru_cache

from ligase.run.command import syntax
from ligase.writeup import wording
from ligase.writeup.account import Call

_LAUNCHERS = {
    *("bash", "command", "env", "eval", "exec", "find", "flock", "mpiexec", "mpirun", "nice", "nohup", "numactl"),
    *("parallel", "setsid", "sh", "srun", "stdbuf", "taskset", "time", "timeout", "xargs", "xvfb-run"),
}
_WORD = re.compile(r"[\w./+-]+")


def tools_used(call: Call) -> tuple[tuple[str, str], ...]:
    """Leaves out a program with no version that the step neither declares nor runs, and has only as an argument."""
    assert call.made
    made, declared = call.made, call.node.step.tools
    doubtful = {name for name, version in made.tools if wording.is_versionless(version) and name not in declared}
    template = made.produced.template
    if not (doubtful and template) or made.files or (started := _started(template)) is None:
        return made.tools  # a script that it reads may run any of them
    idle = doubtful.intersection(_WORD.findall(made.produced.command or "")) - started
    return tuple(pair for pair in made.tools if pair[0] not in idle)


@lru_cache(maxsize=1024)
def _started(template: str) -> frozenset[str] | None:
    """The words that may be run as programs. None if that rests on a placeholder or a variable."""
    try:
        commands = [command.words for command in syntax.read(template).commands if command.words]
    except syntax.ShellSyntaxError:
        return None
    if any(mark in words[0].text for words in commands for mark in ("{", "$", syntax.UNKNOWN)):
        return None
    launched = [words if words[0].text.rpartition("/")[2] in _LAUNCHERS else words[:1] for words in commands]
    return frozenset(name for words in launched for word in words for name in _WORD.findall(word.text))
