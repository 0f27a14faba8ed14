"""Threads that share one job, and the turnstiles that keep part of their work in order."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable


def is_interrupt(error: BaseException | None) -> bool:
    """Whether the process is on its way out, and must not wait for a thread that may be blocked on a pipe."""
    return isinstance(error, KeyboardInterrupt | SystemExit)


class _Dismissed(Exception):
    """Another thread has failed, and its exception is the one to report."""


class Turnstile:
    """Lets the holders of tickets 0, 1, 2... through one at a time, in that order."""

    def __init__(self, crew: Crew) -> None:
        self._crew = crew
        self._next = 0
        self._handed_in: dict[int, Callable[[], object]] = {}
        self._changed = threading.Condition()

    def enter(self, ticket: int) -> None:
        self._wait_for(ticket)

    def leave(self) -> None:
        with self._changed:
            self._next += 1
            self._changed.notify_all()

    def hand_in(self, ticket: int, work: Callable[[], object]) -> None:
        """Have `work` done in its turn, by whichever thread is here then. Waits only if it is far ahead of its turn."""
        with self._changed:
            self._handed_in[ticket] = work
        # `_next` stays put while its work is being done, so one thread at a time finds any.
        while due := self._take_due():
            due()
            self.leave()
        self._wait_for(ticket - self._crew.size)

    def _take_due(self) -> Callable[[], object] | None:
        with self._changed:
            return None if self._crew.failure else self._handed_in.pop(self._next, None)

    def _wait_for(self, ticket: int) -> None:
        with self._changed:
            while self._next < ticket and not self._crew.failure:
                self._changed.wait()
        if self._crew.failure:
            raise _Dismissed


class Crew:
    """The calling thread and up to `size - 1` more. The first exception in any of them stops them all."""

    def __init__(self, size: int) -> None:
        self.failure: BaseException | None = None
        self.size = size
        self._turnstiles: list[Turnstile] = []

    def turnstile(self) -> Turnstile:
        self._turnstiles.append(Turnstile(self))
        return self._turnstiles[-1]

    def run(self, work: Callable[[], bool]) -> None:
        """Have each thread call `work` until it returns false."""
        # Daemons: after Ctrl-C, one that is blocked on a silent pipe must not keep the process alive.
        others = [threading.Thread(target=self._work, args=[work], daemon=True) for _ in range(self.size - 1)]
        for thread in others:
            thread.start()
        self._work(work)
        deadline = time.monotonic() + 0.2
        try:
            for thread in others:
                thread.join(max(deadline - time.monotonic(), 0) if is_interrupt(self.failure) else None)
        except (KeyboardInterrupt, SystemExit) as interrupt:
            self._fail(interrupt)
        if self.failure:
            raise self.failure

    def _work(self, work: Callable[[], bool]) -> None:
        try:
            while not self.failure and work():
                pass
        except _Dismissed:
            pass
        except BaseException as error:
            self._fail(error)

    def _fail(self, error: BaseException) -> None:
        if not self.failure or is_interrupt(error):
            self.failure = error
        for turnstile in self._turnstiles:
            turnstile.leave()
