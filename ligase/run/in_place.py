"""Refuses two calls that read one thing, if it was changed in place between them: both would run with its last value.

Most changes are harmless, as when a table gains a sample's entry just before that sample's call. So nothing is refused
on suspicion. A forked process puts things back as they were at each of two calls, and both calls must be seen to come
out differently under the one and the other. Whatever goes wrong in that process, the pipeline runs.
"""

from __future__ import annotations

import gc
import logging
import os
import resource
import select
import signal
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, cast

from ligase.errors import StepDefinitionError
from ligase.graph import arguments, changes, variables
from ligase.graph.changes import Copy, Snapshot
from ligase.graph.nodes import Node

_SECONDS = 5
_MOST_CALLS = 1000
_MOST_RESTORED = 300_000
"""Items, after which no other call is tried."""
_MOST_SUSPECTS = 3
"""Of each step."""
_TURNS = [n.bit_count() % 2 for n in range(32)]
"""An order of two states that neither chance nor a cycle follows."""
_EFFECTS = ("os.", "shutil.", "subprocess.")
_HARMLESS = ("os.listdir", "os.scandir", "os.putenv")


class _Call(NamedTuple):
    time: int
    node: Node
    snapshot: Snapshot

    @property
    def seen(self) -> variables.Seen:
        return cast(variables.Seen, self.node.seen)


def require_unread(nodes: Sequence[Node]) -> None:
    calls = [_Call(time, node, snapshot) for node in nodes if node.seen for time, snapshot in node.seen.snapshots]
    calls.sort(key=lambda call: call.time)
    latest: Snapshot = {}
    outdated: dict[int, bool] = {}
    for call in reversed(calls):
        if id(call.snapshot) not in outdated:
            outdated[id(call.snapshot)] = bool(_differing(call.snapshot, latest))
            latest.update({place: copy for place, copy in call.snapshot.items() if place not in latest})
    suspects = [call for call in calls if outdated[id(call.snapshot)]]
    if suspects and (told := _apart(suspects, calls, latest)):
        raise StepDefinitionError(told)


def _differing(then: Snapshot, now: Snapshot) -> list[tuple[Copy, Copy]]:
    return [(copy, now[place]) for place, copy in then.items() if place in now and not copy.matches(now[place])]


def _apart(outdated: list[_Call], calls: list[_Call], latest: Snapshot) -> str:
    """What a child finds, which can change nothing that is ours."""
    from ligase.run.execute.processes import fork

    with suppress(OSError):
        ours, theirs = os.pipe()
        with open(ours, "rb", 0) as answer:
            try:
                if not (child := fork()):
                    try:
                        _isolate(theirs)
                        os.write(theirs, next(_Trial().conflicts(outdated, calls, latest), "").encode())
                    finally:
                        os._exit(0)
            finally:
                os.close(theirs)
            try:
                waiting = select.poll()
                waiting.register(answer)
                return answer.read(1 << 16).decode() if waiting.poll(1000 * _SECONDS) else ""
            finally:
                with suppress(OSError):  # where SIGCHLD is ignored, it has gone already
                    os.kill(child, signal.SIGKILL)
                    os.waitpid(child, 0)
    return ""


def _isolate(kept: int) -> None:
    """A body may print, write, or move the position of a file that is open in the parent too."""
    gc.disable()
    logging.disable()
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.alarm(2 * _SECONDS)  # should the parent be killed
    sys.stdout = sys.stderr = open(os.devnull, "r+")  # noqa: SIM115
    for descriptor in {*map(int, os.listdir("/dev/fd"))} - {kept}:
        os.dup2(sys.stdout.fileno(), descriptor)

    def forbid(event: str, _: object) -> None:
        if event.startswith(_EFFECTS) and event not in _HARMLESS:
            raise PermissionError(event)

    sys.addaudithook(forbid)


def _reading(node: Node) -> dict[Any, object]:
    """The body can open nothing, neither a file nor a socket, even through a library's C. If it fails, it is empty."""
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    from ligase.run import reads

    with suppress(Exception):
        try:
            resource.setrlimit(resource.RLIMIT_NOFILE, (0, limits[1]))
            node.forget_recipe()
            recipe = node.recipe
        finally:
            resource.setrlimit(resource.RLIMIT_NOFILE, limits)
        return reads.reading(node, recipe)
    return {}


class _Trial:
    def __init__(self) -> None:
        self._present: dict[int, dict[int, Any]] = {}
        self._restored = 0

    def conflicts(self, outdated: list[_Call], calls: list[_Call], latest: Snapshot) -> Iterator[str]:
        suspects: Counter[object] = Counter()
        for first in self._some(outdated):
            code = first.node.step.function.__code__
            if suspects[code] < _MOST_SUSPECTS and self._moves(first.node, _differing(first.snapshot, latest)):
                suspects[code] += 1
                # What is changed after a run is meant for the next, unless it is to tell calls of one step apart.
                later = [
                    call
                    for call in calls
                    if call.time > first.time
                    and (call.node.step.function.__code__ is code or call.seen.occasion[0] == first.seen.occasion[0])
                ]
                for last in self._some(later):
                    pairs = _differing(first.snapshot, last.snapshot)
                    if self._moves(first.node, pairs, _TURNS) and self._moves(last.node, pairs, _TURNS, is_later=True):
                        cause = next((pair for pair in pairs if self._moves(first.node, [pair])), pairs[0])
                        yield _told(first, last, cause[0].value)

    def _moves(
        self, node: Node, pairs: list[tuple[Copy, Copy]], turns: Sequence[int] = (0, 1), *, is_later: bool = False
    ) -> bool:
        """Whether a call comes out one way in the earlier state, and another in the later.

        The later call may lack in the earlier state what was added for it. The earlier call, if it lacks something, is
        counting on what is added after it.
        """
        found: dict[int, Any] = {}
        self._restored += sum(len(copy.parts) for pair in pairs for copy in pair)
        if not pairs:
            return False
        for turn in turns:
            for pair in pairs:
                self._restore(pair[turn])
            marks = [copy.look() for copy, _ in pairs if turns is _TURNS and not is_later]
            reading = _reading(node)
            if any(copy.look() != mark for (copy, _), mark in zip(pairs, marks, strict=False)):
                return False  # what the step's own code changes is a cache or a tally
            if found.setdefault(turn, reading) != reading:
                return False
            if len(found) == 2:
                places = found[1].keys() if is_later else found[0].keys() & found[1].keys()
                if all(found[0].get(place) == found[1][place] for place in places):
                    return False
        return True

    def _restore(self, copy: Copy) -> None:
        with suppress(Exception):
            if id(copy.value) not in self._present:
                self._present[id(copy.value)] = {id(part): part for part in copy.form.parts(copy.value)}
            copy.restore(self._present[id(copy.value)])

    def _some(self, calls: list[_Call]) -> Iterator[_Call]:
        """As many as can be afforded. The first after each change come first."""
        taken: Counter[int] = Counter()

        def rank(call: _Call) -> int:
            taken[id(call.snapshot)] += 1
            return taken[id(call.snapshot)]

        for call in sorted(calls, key=rank)[:_MOST_CALLS]:
            yield call
            if self._restored > _MOST_RESTORED:
                return


def _told(first: _Call, last: _Call, changed: object) -> str:
    def holder(roots: Any) -> str | None:
        return next((name for name, root in roots if id(changed) in changes.copies([root], 1_000_000, {})[0]), None)

    a, b = first.node, last.node
    steps = f"two calls of step `{a.step.name}`"
    if a.step.name != b.step.name:
        steps = f"the calls of steps `{a.step.name}` and `{b.step.name}`"
    name = holder((variable.shown, value) for variable, value in first.seen.values)
    given = holder((name, value) for name, value in a.params.items() if arguments.shared({name: value}))
    remedy = "Pass each call a copy of it as a parameter."
    if given and not name:
        remedy = "Give each call a copy of its own, as `copy.deepcopy` makes."
    what = f"`{name or given}`" if name or given else f"one {type(changed).__name__}"
    return (
        f"{steps} ({a.location}, {b.location}) read {what}, which was changed in place between them. It is read when "
        f"the pipeline runs, so both would get the last value. {remedy} If one value is meant for both, finish it "
        "before either call is made."
    )
