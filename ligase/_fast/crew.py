"""Threads that share one job, and the turnstiles that keep part of their work in order."""

from __future__ import annotations

import threading
from collections.abc import Callable


class _Dismissed(Exception):
    """Another thread has failed, and its exception is the one to report."""


class Turnstile:
    """Lets the holders of tickets 0, 1, 2... through one at a time, in that order."""

    def __init__(self, crew: Crew) -> None:
        self._crew = crew
        self._next = 0
        self._changed = threading.Condition()

    def enter(self, ticket: int) -> None:
        with self._changed:
            while self._next != ticket and not self._crew.failure:
                self._changed.wait()
        if self._crew.failure:
            raise _Dismissed

    def leave(self) -> None:
        with self._changed:
            self._next += 1
            self._changed.notify_all()


class Crew:
    """The calling thread and up to `size - 1` more. The first exception in any of them stops them all."""

    def __init__(self, size: int) -> None:
        self.failure: BaseException | None = None
        self._size = size
        self._turnstiles: list[Turnstile] = []

    def turnstile(self) -> Turnstile:
        self._turnstiles.append(Turnstile(self))
        return self._turnstiles[-1]

    def run(self, make_worker: Callable[[], Callable[[], bool]]) -> None:
        """Give each thread a worker, and call it until it returns false."""
        # Daemons: after Ctrl-C, one that is blocked on a silent pipe must not keep the process alive.
        others = [threading.Thread(target=self._work, args=[make_worker], daemon=True) for _ in range(self._size - 1)]
        for thread in others:
            thread.start()
        self._work(make_worker)
        try:
            for thread in others:
                thread.join(0.2 if isinstance(self.failure, KeyboardInterrupt) else None)
        except KeyboardInterrupt as interrupt:
            self._fail(interrupt)
        if self.failure:
            raise self.failure

    def _work(self, make_worker: Callable[[], Callable[[], bool]]) -> None:
        try:
            worker = make_worker()
            while not self.failure and worker():
                pass
        except _Dismissed:
            pass
        except BaseException as error:
            self._fail(error)

    def _fail(self, error: BaseException) -> None:
        if not self.failure or isinstance(error, KeyboardInterrupt):
            self.failure = error
        for turnstile in self._turnstiles:
            turnstile.leave()
