"""Leases: rows that say which worker is running a step. They only save work, and no result depends on them.

A key's leases are numbered from 0, and whoever first creates a number holds it. The holder writes its own row again to
renew it, or to give it up. One that has run out is never contested: the next number is taken instead, so that creating
a row is the only thing that the store has to do atomically. A lease is always read from the store itself.
"""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from ligase.store.shared.shapes import shaped
from ligase.store.shared.tier import Shared

TABLE = "leases"
_MOST_FAILURES = 2
_RENEWALS = 4  # in the length of one lease
_TERM = 0.85  # of that length: the rest is for another worker to notice, and to start the step


class Lease(NamedTuple):
    holder: str
    token: str
    """Tells its holder from an earlier worker of the same name."""
    seconds: float
    until: float
    """By the holder's clock. 0 once it has been given up."""
    failed: float = 0.0
    """When its step failed, if it did."""


class Taken(NamedTuple):
    generation: int
    lapsed: str | None = None
    """The worker whose lease had run out."""


class Busy(NamedTuple):
    holder: str
    left: float
    """Seconds until it runs out, unless it is renewed."""


class Hopeless(NamedTuple):
    """The step has failed on these workers since this one began, so the fault is not one machine's."""

    holders: tuple[str, ...]


Verdict = Taken | Busy | Hopeless


class Leases:
    """One worker's. Threads may share it, each for its own keys."""

    def __init__(self, shared: Shared, name: str, seconds: float) -> None:
        self._shared, self._name, self._seconds = shared, name, seconds
        self._token = os.urandom(8).hex()
        self._held: dict[str, tuple[int, float, threading.Lock]] = {}
        self._seen: dict[str, tuple[int, Lease | None, float]] = {}
        self._began = time.time()
        self._failures: dict[str, tuple[str, ...]] = {}
        self._closing = threading.Event()
        self._renewer = threading.Thread(target=self._renew, name="ligase-leases", daemon=True)
        self._renewer.start()

    def claim(self, key: str, *, take_over: bool) -> Verdict:
        """A store that does not answer grants every claim: working alone is always right."""
        generation, known, since = self._seen.get(key, (0, None, 0.0))
        lapsed = None
        while True:
            row = f"{key}/{generation}"
            if not known and self._shared.create(TABLE, row, self._lease()) is not False:
                break
            lease = self._shared.row(TABLE, row, _decode)
            if self._shared.outage or (lease and lease.token == self._token and lease.until):
                break  # ours, if the store's answer was lost and the request repeated
            if lease and lease.until:
                since = since if lease == known else time.monotonic()
                # The second term bounds the wait where the holder's clock is ahead of ours.
                left = min(lease.until - time.time(), since + lease.seconds - time.monotonic())
                if left > 0 or not take_over:
                    self._seen[key] = generation, lease, since
                    return Busy(lease.holder, max(left, 0))
            if lease and lease.failed > self._began:
                holders = self._failures[key] = (*self._failures.get(key, ()), lease.holder)
                if len(holders) >= _MOST_FAILURES:
                    return Hopeless(holders)
            lapsed = lease.holder if lease and lease.until else None
            generation, known = generation + 1, None
        self._seen.pop(key, None)
        self._held[key] = generation, time.monotonic(), threading.Lock()
        return Taken(generation, lapsed)

    def drop(self, key: str, *, failed: bool = False) -> Callable[[], None]:
        """Stop renewing a lease. Gives the request that tells the others, for any thread to make."""
        generation, _, lock = self._held.pop(key)
        self._seen[key] = generation + 1, None, 0.0

        ending = {"until": 0, "failed": time.time() if failed else 0}

        def release() -> None:
            with lock:
                self._shared.replace(TABLE, f"{key}/{generation}", self._lease() | ending)

        return release

    def close(self) -> None:
        self._closing.set()
        self._renewer.join()
        for key in list(self._held):
            self.drop(key)()

    def _lease(self) -> dict[str, Any]:
        seconds = self._seconds * _TERM
        return Lease(self._name, self._token, seconds, time.time() + seconds)._asdict()

    def _renew(self) -> None:
        interval = self._seconds / _RENEWALS
        while not self._closing.wait(interval):
            for key, held in list(self._held.items()):
                generation, taken, lock = held
                with lock:
                    if self._held.get(key) is held and time.monotonic() - taken > interval / 2:
                        self._shared.replace(TABLE, f"{key}/{generation}", self._lease())


def _decode(value: Any) -> Lease:
    return shaped(Lease, value)
