"""Sorts any number of digests in bounded memory.

Digests are uniform, so they are dealt into 256 buckets by their first byte, and each bucket is sorted on its own, in
cache. When memory is full the buckets are appended to a spill file. A bucket that is still too large to sort at once
is dealt again by its next byte.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import count
from threading import Lock
from typing import TYPE_CHECKING

from ligase._fast import digests
from ligase._fast.blocks import uninitialised
from ligase._fast.crew import Crew
from ligase._fast.scratch import Scratch
from ligase.errors import UsageError

if TYPE_CHECKING:
    from concurrent.futures import Future

DIGEST = 32
DEFAULT_MEMORY = 400 << 20
LEAST_MEMORY = 4 << 20
_FEW = 1 << 20  # bytes of digests that are sorted without buckets
_PART = 2 << 20  # bytes that are spilled, or read back, at once


class Sorter:
    def __init__(self, memory: int, jobs: int, folder: os.PathLike[str] | None, byte: int = 0) -> None:
        self.size = 0
        self._memory, self._jobs, self._folder, self._byte = memory, jobs, folder, byte
        self._few = bytearray()
        self._decks: list[digests.Deck] = []
        self._writing: Future[None] | None = None
        self._spare: list[memoryview] = []
        self._spill = Scratch(folder)
        self._spilled: dict[int, list[tuple[int, int]]] = {}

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

    def warm(self) -> None:
        """Get memory ready for `add`, which is serial and would spend most of its time on that. For any thread."""
        for deck in self._decks[-1:]:
            deck.warm()

    def drain(self, consume: Callable[[memoryview], object]) -> None:
        """Hand over all the digests in order, a part at a time. A part's memory is reused after its call."""
        if not self._decks:
            digests.sort(self._few, ordered := bytearray(len(self._few)), self._byte)
            consume(memoryview(ordered))
            return
        if self._writing:
            self._writing.result()
        crew, tickets, taking = Crew(self._jobs), count(), Lock()
        in_order = crew.turnstile()

        def work() -> bool:
            with taking:
                bucket = next(tickets)
            if bucket >= 256:
                return False
            in_order.hand_in(bucket, self._prepare(bucket, consume))
            return True

        crew.run(work)

    def close(self) -> None:
        if self._writing:
            self._writing.exception()  # only to wait: it must not write to a file that is closed
        self._decks, self._spare = [], []
        self._spill.close()

    def _turn_over(self) -> None:
        """Make an empty deck the one that is dealt into. There are two, so that one can fill while one is spilled."""
        if len(self._decks) < 2:
            try:
                self._decks.append(digests.Deck(self._memory * 3 // 8, self._byte))  # the last quarter is for sorting
            except (OSError, OverflowError):
                raise UsageError(f"{self._memory >> 20:,}M of memory cannot be had. Lower --sort-memory.") from None
            return
        from concurrent.futures import ThreadPoolExecutor

        if self._writing:
            self._writing.result()
        else:
            self._write_out(self._decks[0])
        self._decks.reverse()
        writer = ThreadPoolExecutor(1)
        self._writing = writer.submit(self._write_out, self._decks[0])
        writer.shutdown(wait=False)

    def _write_out(self, deck: digests.Deck) -> None:
        for bucket in range(256):
            for data in deck.gather(bucket, _PART):
                self._spilled.setdefault(bucket, []).append((self._spill.size, len(data)))
                self._spill.append(data)
        deck.clear()

    def _read_back(self, bucket: int) -> Iterator[bytes]:
        return (self._spill.read(offset, size) for offset, size in self._spilled.get(bucket, ()))

    def _parts(self, bucket: int) -> Iterator[bytes]:
        yield from self._read_back(bucket)
        for deck in self._decks:
            yield from deck.gather(bucket, _PART)

    def _prepare(self, bucket: int, consume: Callable[[memoryview], object]) -> Callable[[], object]:
        size = sum(deck.size(bucket) for deck in self._decks) + sum(size for _, size in self._spilled.get(bucket, ()))
        # For each thread there is a bucket as gathered, the same sorted, and perhaps another that waits its turn.
        if size > max(self._memory // 12 // self._jobs, _FEW):
            return partial(self._deal_again, bucket, consume)
        gathered, ordered, at = self._room(size), self._room(size), 0
        for part in self._read_back(bucket):
            gathered[at : (at := at + len(part))] = part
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
