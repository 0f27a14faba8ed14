"""The part that lives in a Dask worker's own process: keeps deputies, and passes each order to an idle one.

All that takes time is a deputy's to do, so that closing its lifeline stops everything at once: a download, a probe or
the step. The kernel closes it if the worker is killed. The agent does if the task is cancelled, which Dask does not
tell a running function, and which is also how it learns that the run was killed.
"""

from __future__ import annotations

import os
import pickle
import re
import select
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from ligase.run.execute import channel
from ligase.run.execute.attempt import Outcome
from ligase.run.execute.cluster.order import Done, Lost, Run
from ligase.run.execute.local import KILLED, spawn
from ligase.store.objects import remove
from ligase.version import build

_START = "from ligase.run.execute.cluster.deputy import main; main(*sys.argv[2:])"
_LOOK = 0.1
_FORGOTTEN_AFTER = 600.0
_LIVE = ("running", "paused", "closing_gracefully")


class _Deputy:
    def __init__(self, run: Run, home: str, machine: str) -> None:
        (its_requests, self.requests), (replies, its_replies), (lifeline, self._held) = os.pipe(), os.pipe(), os.pipe()
        self.replies = channel.Inbox(replies)
        theirs = (its_requests, its_replies, lifeline, os.open(os.devnull, os.O_RDONLY))
        try:
            self._pid = spawn(_START, [build(), home, machine, *(each or "" for each in run)], theirs)
        finally:
            for descriptor in theirs:
                os.close(descriptor)

    def release(self) -> None:
        os.close(self._held)

    def wait(self) -> None:
        """Until it has ended its step and gone."""
        with suppress(ChildProcessError):
            os.waitpid(self._pid, 0)
        os.close(self.requests)
        os.close(self.replies.descriptor)


@dataclass
class _Crew:
    """One run's deputies on one worker."""

    home: str
    idle: list[_Deputy] = field(default_factory=list)
    busy: int = 0
    used: float = field(default_factory=time.monotonic)
    dismissed: bool = False


_crews: dict[tuple[str, Run], _Crew] = {}
_changed = threading.Condition()


def carry_out(worker: Any, run: tuple[Any, ...], order: bytes) -> bytes:
    """In a task's thread. Gives a pickled reply."""
    task = worker.state.tasks.get(worker.get_current_task())
    with _changed:
        crew = _crew(worker, Run(*run))
        deputy = crew.idle.pop() if crew.idle else _Deputy(Run(*run), crew.home, _folder(worker))
        crew.busy += 1
    replies: list[bytes] = []
    try:
        channel.send(deputy.requests, order)
        poll = select.poll()
        poll.register(deputy.replies.descriptor, select.POLLIN)
        while not replies and task and task.state == "executing" and worker.status.name in _LIVE and not crew.dismissed:
            replies = deputy.replies.receive() if poll.poll(1000 * _LOOK) else []
        return replies[0] if replies else pickle.dumps(Lost())
    except (EOFError, BrokenPipeError):
        return pickle.dumps(Done(Outcome(KILLED)))
    finally:
        if not replies:
            deputy.release()
            deputy.wait()
        with _changed:
            crew.idle += [deputy] if replies else []
            crew.busy, crew.used = crew.busy - 1, time.monotonic()
            _changed.notify_all()


def dismiss(address: str, run: Run) -> None:
    """End a run's steps on a worker, and delete its files there. Returns when that is done."""
    with _changed:
        if not (crew := _crews.pop((address, run), None)):
            return
        crew.dismissed = True
        _changed.notify_all()
        _changed.wait_for(lambda: not crew.busy)
    for deputy in crew.idle:
        deputy.release()
    for deputy in crew.idle:
        deputy.wait()
    remove(crew.home)


def _crew(worker: Any, run: Run) -> _Crew:
    key = (worker.address, run)
    if key not in _crews:
        _crews[key] = _Crew(tempfile.mkdtemp(prefix="run-", dir=_folder(worker)))
        threading.Thread(target=_expire, args=(*key, _crews[key]), name="ligase-crew", daemon=True).start()
    return _crews[key]


def _folder(worker: Any) -> str:
    """Within the one that Dask deletes when the worker ends, unless its name could not stand unquoted in a command."""
    folder = os.path.join(os.path.realpath(worker.local_directory), "ligase")
    if not re.fullmatch(r"[\w/.+-]+", folder):
        folder = os.path.join(os.path.realpath(tempfile.gettempdir()), f"ligase-{worker.id}")
    os.makedirs(folder, 0o700, exist_ok=True)
    return folder


def _expire(address: str, run: Run, crew: _Crew) -> None:
    """A run that is killed dismisses nobody. One that is only slow gets a new crew."""
    with _changed:
        while not crew.dismissed and (crew.busy or time.monotonic() < crew.used + _FORGOTTEN_AFTER):
            _changed.wait_for(lambda: crew.dismissed, _FORGOTTEN_AFTER)
        if not crew.dismissed:
            dismiss(address, run)
