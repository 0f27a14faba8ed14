"""Sorts any number of digests in bounded memory.

Digests are uniform, so they are dealt into 256 buckets by their first byte, and each bucket is sorted on its own, in
cache. When memory is full the buckets are spilled to disk. A bucket that is still too large to sort at once
is dealt again by its next byte.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import count
from threading import Lock

from ligase._fast import digests
from ligase._fast.blocks import uninitialised
from ligase._fast.crew import Crew
from ligase._fast.spill import BUCKETS, PART, Emptying, Spill
from ligase.errors import UsageError

DIGEST = 32
DEFAULT_MEMORY = 400 << 20
LEAST_MEMORY = 4 << 20
_FEW = 1 << 20  # bytes of digests that are sorted without buckets
_NEARLY_FULL = 15 / 16


class Sorter:
    def __init__(self, memory: int, jobs: int, folder: os.PathLike[str] | None, byte: int = 0) -> None:
        self.size = 0
        self._memory, self._jobs, self._folder, self._byte = memory, jobs, folder, byte
        self._few = bytearray()
        self._decks: list[digests.Deck] = []
        self._emptying: Emptying | None = None
        """Of the first deck, while that is full and the second is filling."""
        self._spare: list[memoryview] = []
        self._spill = Spill(folder)

    def add(self, data: bytes | memoryview) -> None:
        self.size += len(data)
        if not self._decks:
            self._few += data
            if len(self._few) <= _FEW:
                return
            self._turn_over()
            data, self._few = memoryview(self._few), bytearray()
        rest = memoryview(data)
        while rest := rest[self._decks[-1].deal(rest) :]:
            self._turn_over()

    def make_room(self) -> None:
        """Do ahead of `add`, which is serial, what it would spend most of its time on. For any thread, at any time."""
        emptying = self._emptying
        for deck in self._decks[-1:]:
            deck.warm()
            if emptying and deck.fullness > _NEARLY_FULL:
                emptying.help()

    def drain(self, consume: Callable[[memoryview], object]) -> None:
        """Hand over all the digests in order, a part at a time. A part's memory is reused after its call."""
        if not self._decks:
            digests.sort(self._few, ordered := bytearray(len(self._few)), self._byte)
            consume(memoryview(ordered))
            return
        if self._emptying and self._emptying.has_begun:
            self._emptying.finish()
        crew, tickets, taking = Crew(self._jobs), count(), Lock()
        in_order = crew.turnstile()

        def work() -> bool:
            with taking:
                bucket = next(tickets)
            if bucket >= BUCKETS:
                return False
            in_order.hand_in(bucket, self._prepare(bucket, consume))
            return True

        crew.run(work)

    def close(self) -> None:
        if self._emptying:
            self._emptying.abandon()
        self._decks, self._spare, self._emptying = [], [], None
        self._spill.close()

    def _turn_over(self) -> None:
        """Make an empty deck the one that is dealt into. There are two, so that one can fill while one is spilled."""
        if self._emptying:
            self._emptying.finish()
            self._decks.reverse()
        else:
            try:
                self._decks.append(digests.Deck(self._memory * 3 // 8, self._byte))  # the last quarter is for sorting
            except (OSError, OverflowError):
                raise UsageError(f"{self._memory >> 20:,}M of memory cannot be had. Lower --sort-memory.") from None
        if len(self._decks) == 2:
            self._emptying = Emptying(self._decks[0], self._spill)

    def _parts(self, bucket: int) -> Iterator[bytes]:
        yield from self._spill.read(bucket)
        for deck in self._decks:
            yield from deck.gather(bucket, PART)

    def _prepare(self, bucket: int, consume: Callable[[memoryview], object]) -> Callable[[], object]:
        size = sum(deck.size(bucket) for deck in self._decks) + self._spill.size(bucket)
        # For each thread there is a bucket as gathered, the same sorted, and perhaps another that waits its turn.
        if size > max(self._memory // 12 // self._jobs, _FEW):
            return partial(self._deal_again, bucket, consume)
        gathered, ordered = self._room(size), self._room(size)
        at = self._spill.read_into(bucket, gathered)
        for deck in self._decks:
            at += deck.gather_into(bucket, gathered[at:])
        digests.sort(gathered[:size], ordered[:size], self._byte + 1)
        self._spare.append(gathered)

        def hand_over() -> None:
            consume(ordered[:size])
            self._spare.append(ordered)

        return hand_over

    def _room(self, size: int) -> memoryview:
        """Buckets are much of a size, and fresh memory for each would cost as much as sorting it."""
        with suppress(IndexError):
            if len(room := self._spare.pop()) >= size:
                return room
        return memoryview(uninitialised(size + size // 16))

    def _deal_again(self, bucket: int, consume: Callable[[memoryview], object]) -> None:
        first = next(self._parts(bucket))[:DIGEST]
        if all(part == first * (len(part) // DIGEST) for part in self._parts(bucket)):
            for part in self._parts(bucket):  # one repeated record, which no dealing would ever divide
                consume(memoryview(part))
            return
        inner = Sorter(max(self._memory // 4, LEAST_MEMORY), self._jobs, self._folder, self._byte + 1)
        try:
            for part in self._parts(bucket):
                inner.add(part)
            inner.drain(consume)
        finally:
            inner.close()
