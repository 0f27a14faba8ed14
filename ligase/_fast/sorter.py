"""Sorts any number of digests in bounded memory.

Digests are uniform, so they are dealt into 256 buckets by their first byte, and each bucket is sorted on its own, in
cache. When memory is full the buckets are spilled to disk. A bucket that is too large to sort at once is dealt again by
its next byte.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from threading import Lock

from ligase._fast import digests
from ligase._fast.blocks import uninitialised
from ligase._fast.crew import Crew
from ligase._fast.spill import BUCKETS, PART, Emptying, Spill
from ligase.errors import UsageError

DIGEST = 32
DEFAULT_MEMORY = 400 << 20
LEAST_MEMORY = 4 << 20
_FEW = 1 << 20  # bytes of digests that are sorted at once, in cache
_NEARLY_FULL = 15 / 16
_ENOUGH_THREADS = 4  # to sort buckets whole about as fast as dealing them again would

Consume = Callable[[memoryview], object]


class Sorter:
    """Of its memory, two decks take three eighths each, so that one can fill while one is spilled. The rest sorts."""

    def __init__(self, memory: int, jobs: int, folder: os.PathLike[str] | None, byte: int = 0) -> None:
        self._memory, self._jobs, self._folder, self._byte = memory, jobs, folder, byte
        self._few = bytearray()
        self._decks: list[digests.Deck] = []
        self._emptying: Emptying | None = None
        """Of the first deck, while that is full and the second is filling."""
        self._spill = Spill(folder)
        self._inner: Sorter | None = None
        # Fresh memory would cost as much as sorting what is put in it.
        self._spare_decks: list[digests.Deck] = []
        self._spare_rooms: list[memoryview] = []

    def add(self, data: bytes | memoryview) -> None:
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

    def drain(self, consume: Consume) -> None:
        """Hand over all the digests in order, once, a part at a time. A part's memory is reused after its call."""
        if not self._decks:
            digests.sort(self._few, ordered := bytearray(len(self._few)), 8 * self._byte)
            consume(memoryview(ordered))
            return
        if self._emptying and self._emptying.has_begun:
            self._emptying.finish()
        sizes = list(map(sum, zip(self._spill.sizes(), *(deck.sizes() for deck in self._decks), strict=True)))
        # For each thread there is a bucket as gathered, the same sorted, and perhaps another that waits its turn.
        room, usual = self._memory // 12, sorted(sizes)[BUCKETS // 2] * 17 // 16
        threads = min(self._jobs, max(room // max(usual, _FEW), 1))
        if usual <= _FEW or (usual <= room and threads >= min(self._jobs, _ENOUGH_THREADS)):
            self._sort_buckets(sizes, threads, max(room // threads, _FEW), consume)
            return
        self._emptying = None
        while self._decks:  # their memory is of more use for dealing again
            Emptying(self._decks.pop(), self._spill).finish()
        for bucket in range(BUCKETS):
            self._spill.expect(bucket + 1)
            self._deal_again(bucket, self._memory, consume)
        self.close()

    def close(self) -> None:
        self._forget()
        self._spare_decks, self._spare_rooms = [], []
        if self._inner:
            self._inner.close()

    def _forget(self) -> None:
        """Drop the digests, and keep the memory."""
        if self._emptying:
            self._emptying.abandon()
        self._spill.close()
        self._spare_decks += self._decks
        self._few, self._decks, self._emptying, self._spill = bytearray(), [], None, Spill(self._folder)

    def _turn_over(self) -> None:
        """Make an empty deck the one that is dealt into."""
        if self._emptying:
            self._emptying.finish()
            self._decks.reverse()
        else:
            self._decks.append(self._empty_deck())
        if len(self._decks) == 2:
            self._emptying = Emptying(self._decks[0], self._spill)

    def _empty_deck(self) -> digests.Deck:
        if self._spare_decks:
            (deck := self._spare_decks.pop(0)).clear()
            return deck
        try:
            return digests.Deck(self._memory * 3 // 8, self._byte)
        except (OSError, OverflowError):
            raise UsageError(f"{self._memory >> 20:,}M of memory cannot be had. Lower --sort-memory.") from None

    def _sort_buckets(self, sizes: Sequence[int], threads: int, most: int, consume: Consume) -> None:
        groups = list(_grouped(range(BUCKETS), sizes))
        crew, tickets, taking = Crew(min(threads, len(groups))), enumerate(groups), Lock()
        in_order = crew.turnstile()

        def work() -> bool:
            with taking:
                ticket, buckets = next(tickets, (0, None))
            if buckets is None:
                return False
            if (size := sum(sizes[buckets.start : buckets.stop])) > most:  # a record is repeated many times
                inner_memory = max(self._memory // 4, LEAST_MEMORY)
                in_order.hand_in(ticket, partial(self._deal_again, buckets.start, inner_memory, consume))
            else:
                in_order.hand_in(ticket, self._sorted(buckets, size, consume))
            return True

        crew.run(work)

    def _sorted(self, buckets: range, size: int, consume: Consume) -> Callable[[], object]:
        """Sort these buckets, and return what hands them over."""
        gathered, ordered = self._room(size), self._room(size)
        at = self._spill.read_into(buckets, gathered)
        for deck in self._decks:
            at += deck.gather_into(buckets.start, buckets.stop, gathered[at:])
        digests.sort(gathered[:size], ordered[:size], 8 * self._byte + (BUCKETS // len(buckets)).bit_length() - 1)
        self._spare_rooms.append(gathered)

        def hand_over() -> None:
            consume(ordered[:size])
            self._spare_rooms.append(ordered)

        return hand_over

    def _room(self, size: int) -> memoryview:
        with suppress(IndexError):
            if len(room := self._spare_rooms.pop()) >= size:
                return room
        return memoryview(uninitialised(size + size // 16))  # buckets are much of a size

    def _parts(self, bucket: int) -> Iterator[bytes]:
        yield from self._spill.read(bucket)
        for deck in self._decks:
            yield from deck.gather(bucket, PART)

    def _deal_again(self, bucket: int, memory: int, consume: Consume) -> None:
        first = next(self._parts(bucket), b"")[:DIGEST]
        if all(part == first * (len(part) // DIGEST) for part in self._parts(bucket)):
            for part in self._parts(bucket):  # one repeated record, which no dealing would ever divide
                consume(memoryview(part))
            return
        self._inner = self._inner or Sorter(memory, self._jobs, self._folder, self._byte + 1)
        for part in self._parts(bucket):
            self._inner.add(part)
            consume(memoryview(b""))  # this can be long, and the caller may want to stop
        self._inner.drain(consume)
        self._inner._forget()


def _grouped(buckets: range, sizes: Sequence[int]) -> Iterator[range]:
    """Small buckets are sorted several at once, as each call costs time under the GIL. A group shares leading bits."""
    if len(buckets) == 1 or sum(sizes[buckets.start : buckets.stop]) <= _FEW:
        yield buckets
    else:
        yield from _grouped(buckets[: len(buckets) // 2], sizes)
        yield from _grouped(buckets[len(buckets) // 2 :], sizes)
