"""Carries out attempts on this machine, in a pool of worker processes that grows as it is needed.

Commands go to fresh, small interpreters. Python steps go to workers forked from the engine, which therefore hold the
very functions and module state that were keyed, whether they came from a file or a notebook, and whether or not they
can be pickled. Such objects are sent by their place in a list that the worker inherited.

Offers wait on one socket that all the workers read. So a worker goes from one quick step to the next without waiting
for the scheduler, and yet no step is ever stuck behind another that turns out to be slow.
"""

from __future__ import annotations

import gc
import io
import os
import pickle
import selectors
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

import ligase
from ligase.run.execute import channel
from ligase.run.execute.attempt import STOPPING, Attempt, Ended, Outcome

if TYPE_CHECKING:
    from socket import socket

_START = "from ligase.run.execute.worker import Ends, Site, serve; serve(Site(*sys.argv[2:]), Ends(3, 4, 5, 6))"
KILLED = "the worker process that was running it died. If it printed no error, it was killed, as when memory runs out"
_BY_VALUE = frozenset([str, bytes, int, float, bool, type(None), tuple, list, dict, set, frozenset])
_IMPORTABLE = ("ligase", "pathlib")

_unshared: set[int] = set()
"""Our ends of the pipes. A forked process that held one would keep a worker from learning that the engine had died."""


@dataclass(eq=False)
class _Worker:
    pid: int
    requests: int
    replies: channel.Inbox
    knows: int | None
    """How many objects it inherited; `None` if it was not forked."""
    key: str | None = None


class _Pickler(pickle.Pickler):
    objects: list[object]
    places: dict[int, int]

    def persistent_id(self, value: object) -> int | None:
        if type(value) in _BY_VALUE or (isinstance(value, tuple) and hasattr(value, "_fields")):
            return None
        module = getattr(value if callable(value) else type(value), "__module__", None)
        if isinstance(module, str) and module.partition(".")[0] in _IMPORTABLE and not callable(value):
            return None
        if id(value) not in self.places:
            self.places[id(value)] = len(self.objects)
            self.objects.append(value)
        return self.places[id(value)]


class LocalExecutor:
    def __init__(self, project: str, cache: str, scratch: str) -> None:
        self._site = (project, cache, scratch)
        self._workers: list[_Worker] = []
        self._idle: dict[bool, list[_Worker]] = {False: [], True: []}
        self._retired: list[int] = []
        self._ended: list[Ended] = []
        self._objects: list[object] = []
        self._places: dict[int, int] = {}
        self._offers: tuple[socket, socket] | None = None
        self._lifeline, self._held = os.pipe()
        self._woken, self._waker = os.pipe()
        os.set_blocking(self._waker, False)
        _unshared.update((self._held, self._woken, self._waker))
        self._selector = selectors.PollSelector()
        self._selector.register(self._woken, selectors.EVENT_READ)

    def start(self, attempt: Attempt, job: object = None) -> None:
        forked = not isinstance(attempt.work, str)
        message = self._by_reference(attempt) if forked else pickle.dumps(attempt, pickle.HIGHEST_PROTOCOL)
        idle = self._idle[forked]
        while idle and forked and idle[-1].knows != len(self._objects):
            self._retire(idle.pop())
        try:
            worker = idle.pop() if idle else self._hire(forked)
        except OSError as error:
            self._ended.append(Ended(attempt.key, Outcome(f"no process could be started for it: {error.strerror}")))
            return
        worker.key = attempt.key
        with suppress(BrokenPipeError):  # it has died, which `wait` will find
            channel.send(worker.requests, message)

    def queued(self) -> tuple[()]:
        return ()

    def offer(self, attempt: Attempt) -> bool:
        message = pickle.dumps(attempt, pickle.HIGHEST_PROTOCOL)
        try:
            return len(message) <= channel.LARGEST_OFFER and self._sockets()[0].send(message) > 0
        except OSError:  # full, or too long for this system
            return False

    def withdraw(self) -> str | None:
        message = channel.take(self._sockets()[1].fileno())
        return pickle.loads(message).key if message else None

    def wait(self, seconds: float | None) -> list[Ended]:
        ended, self._ended = self._ended, []
        for ready, _ in self._selector.select(0 if ended else seconds):
            worker: _Worker | None = ready.data
            if worker is None:
                os.read(self._woken, 4096)
                continue
            idle = self._idle[worker.knows is not None]
            try:
                for message in worker.replies.receive():
                    ended.append(pickle.loads(message))
                    worker.key = ended[-1].successor
                    if not worker.key:
                        idle.append(worker)
            except EOFError:
                if worker.key:
                    ended.append(Ended(worker.key, Outcome(KILLED)))
                else:
                    idle.remove(worker)
                self._retire(worker)
        return ended

    def wake(self) -> None:
        with suppress(BlockingIOError):
            os.write(self._waker, b"!")

    def close(self) -> None:
        _close(self._held)
        for worker in list(self._workers):
            self._retire(worker)
        for pid in self._retired:
            with suppress(ChildProcessError):
                os.waitpid(pid, 0)
        for descriptor in (self._lifeline, self._woken, self._waker):
            _close(descriptor)
        for end in self._offers or ():
            end.close()

    def _by_reference(self, attempt: Attempt) -> bytes:
        message = io.BytesIO()
        pickler = _Pickler(message, pickle.HIGHEST_PROTOCOL)
        pickler.objects, pickler.places = self._objects, self._places
        pickler.dump(attempt)
        return message.getvalue()

    def _hire(self, forked: bool) -> _Worker:
        its_requests, requests = os.pipe()
        replies, its_replies = os.pipe()
        _unshared.update((requests, replies))
        try:
            pid = (self._fork if forked else self._spawn)(its_requests, its_replies)
        except OSError:
            _close(requests)
            _close(replies)
            raise
        finally:
            os.close(its_requests)
            os.close(its_replies)
        worker = _Worker(pid, requests, channel.Inbox(replies), len(self._objects) if forked else None)
        self._workers.append(worker)
        self._selector.register(replies, selectors.EVENT_READ, worker)
        return worker

    def _spawn(self, requests: int, replies: int) -> int:
        return spawn(_START, self._site, self._ends(requests, replies))

    def _fork(self, requests: int, replies: int) -> int:
        from ligase.run.execute import processes, python, worker  # noqa: F401  # imported once, not in each child

        ends = worker.Ends(*self._ends(requests, replies))
        if pid := processes.fork():
            return pid
        try:
            os.setsid()
            signal.set_wakeup_fd(-1)
            nothing = os.open(os.devnull, os.O_RDWR)
            os.dup2(nothing, 0)
            os.dup2(nothing, 1)
            gc.freeze()  # or a collection would touch, and so copy, every page of the engine's
            gc.enable()
            worker.serve(worker.Site(*self._site), ends, self._objects)
        finally:
            os._exit(1)

    def _ends(self, requests: int, replies: int) -> tuple[int, int, int, int]:
        return requests, replies, self._lifeline, self._sockets()[1].fileno()

    def _sockets(self) -> tuple[socket, socket]:
        if self._offers is None:
            import socket

            self._offers = socket.socketpair(socket.AF_UNIX, socket.SOCK_DGRAM)
            for end in self._offers:
                end.setblocking(False)
        return self._offers

    def _retire(self, worker: _Worker) -> None:
        self._workers.remove(worker)
        self._selector.unregister(worker.replies.descriptor)
        _close(worker.requests)
        _close(worker.replies.descriptor)
        self._retired = [pid for pid in (*self._retired, worker.pid) if not _is_reaped(pid)]


def spawn(code: str, arguments: Sequence[str], theirs: Sequence[int]) -> int:
    """A fresh interpreter in a session of its own, with these descriptors as 3, 4 and so on."""
    spare = max(theirs) + 7
    # By way of spare numbers, since one of these may already be between 3 and 6.
    moves = [(os.POSIX_SPAWN_DUP2, descriptor, spare + n) for n, descriptor in enumerate(theirs)]
    moves += [(os.POSIX_SPAWN_DUP2, spare + n, 3 + n) for n in range(len(theirs))]
    actions = [
        *moves,
        *((os.POSIX_SPAWN_CLOSE, spare + n) for n in range(len(theirs))),
        (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDWR, 0),
        (os.POSIX_SPAWN_DUP2, 0, 1),
    ]
    home = os.path.dirname(os.path.dirname(ligase.__file__))
    # conda's Python is built for a C library whose `posix_spawn` cannot start a session. Until the child has made its
    # own, a Ctrl-C would reach it, so it starts with that blocked. `serve` lifts the block.
    code = f"import os, sys; os.setsid(); sys.path.append(sys.argv[1]); {code}"
    command = [sys.executable, "-P", "-c", code, home, *arguments]
    return os.posix_spawn(sys.executable, command, os.environ, file_actions=actions, setsigmask=STOPPING)


def _is_reaped(pid: int) -> bool:
    try:
        return os.waitpid(pid, os.WNOHANG)[0] != 0
    except ChildProcessError:
        return True


def _close(descriptor: int) -> None:
    _unshared.discard(descriptor)
    os.close(descriptor)


def _let_go() -> None:
    while _unshared:
        os.close(_unshared.pop())


os.register_at_fork(after_in_child=_let_go)
