"""Sorts any number of digests in bounded memory.

Digests are uniform, so they are dealt into 256 buckets by their first byte, and each bucket is sorted on its own, in
cache. When memory is full the buckets are appended to a spill file. A bucket that is still too large to sort at once
is dealt again by its next byte.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from threading import Lock

from ligase._fast import digests
from ligase._fast.crew import Crew
from ligase._fast.scratch import Scratch
from ligase.errors import UsageError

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
        self._deck: digests.Deck | None = None
        self._spill = Scratch(folder)
        self._spilled: dict[int, list[tuple[int, int]]] = {}

    def add(self, data: bytes | memoryview) -> None:
        self.size += len(data)
        if self._deck is None:
            self._few += data
            if len(self._few) <= _FEW:
                return
            # The last quarter is for sorting.
            try:
                self._deck = digests.Deck(self._memory * 3 // 4, self._byte)
            except (OSError, OverflowError):
                raise UsageError(
                    f"{self._memory >> 20:,}M is more memory than can be had. Lower --sort-memory."
                ) from None
            data, self._few = memoryview(self._few), bytearray()
        rest = memoryview(data)
        while rest := rest[self._deck.deal(rest) :]:
            self._write_out(self._deck)

    def drain(self, consume: Callable[[bytes], object]) -> None:
        """Hand over all the digests in order, a part at a time. The parts are sorted in parallel."""
        if self._deck is None:
            consume(digests.sort(self._few, self._byte))
            return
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
        self._deck = None
        self._spill.close()

    def _write_out(self, deck: digests.Deck) -> None:
        for bucket in range(256):
            for data in deck.gather(bucket, _PART):
                self._spilled.setdefault(bucket, []).append((self._spill.size, len(data)))
                self._spill.append(data)
        deck.clear()

    def _parts(self, bucket: int) -> Iterator[bytes]:
        assert self._deck
        for offset, size in self._spilled.get(bucket, ()):
            yield self._spill.read(offset, size)
        yield from self._deck.gather(bucket, _PART)

    def _prepare(self, bucket: int, consume: Callable[[bytes], object]) -> Callable[[], object]:
        assert self._deck
        size = self._deck.size(bucket) + sum(size for _, size in self._spilled.get(bucket, ()))
        # For each thread there is a bucket as gathered, the same sorted, and perhaps another that waits its turn.
        if size <= max(self._memory // 12 // self._jobs, _FEW):
            return partial(consume, digests.sort(b"".join(self._parts(bucket)), self._byte + 1))
        return partial(self._deal_again, bucket, consume)

    def _deal_again(self, bucket: int, consume: Callable[[bytes], object]) -> None:
        first = next(self._parts(bucket))[:DIGEST]
        if all(part == first * (len(part) // DIGEST) for part in self._parts(bucket)):
            for part in self._parts(bucket):  # one repeated record, which no dealing would ever divide
                consume(part)
            return
        inner = Sorter(max(self._memory // 4, LEAST_MEMORY), self._jobs, self._folder, self._byte + 1)
        try:
            for part in self._parts(bucket):
                inner.add(part)
            inner.drain(consume)
        finally:
            inner.close()
