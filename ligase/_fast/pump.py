"""Moves sources through the kernels, on several threads.

Each thread takes a piece, and then inflates, canonicalises and hashes it while it is in that core's cache. Three short
stages are serial, and each has a lock of its own, so that they overlap:

    take (read)  ->  inflate  ->  cut (at the last whole record)  ->  canonicalise, hash  ->  fold (in file order)

The part of a record that a piece ends with is put in front of the next piece, in room kept free for it.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ligase._fast.blocks import uninitialised
from ligase._fast.crew import Crew
from ligase._fast.records import OVER_LIMIT, SIZE_LIMIT, Batch
from ligase._fast.source import BLOCK, Malformed, Source

PIECE = 2 << 20
HEADROOM = 1 << 20
MOST_RECORDS = 24_000
"""In a piece. Very short ones take several times their size in a batch, so they get smaller pieces."""
MOST_THREADS = 32
"""More would only wait at the serial stages, and each has some megabytes of its own."""
MOST_LEAD = 1 << 18
"""How many records one source may get ahead of another, since mates wait in memory for each other."""


class Feed(NamedTuple):
    source: Source
    new_batch: Callable[[], Batch]
    fold: Callable[[Batch, int], None]
    """Gets each batch in file order, and how many places came before it."""
    unit: str = "line"
    """What a place is, for messages."""
    before: int = 0
    """The places that the header took."""
    label: str = ""
    """What messages open with, to tell one feed from another."""
    finish: Callable[[], object] = bool
    """Called after the last fold."""


class _Run:
    """One feed's way through the stages."""

    def __init__(self, feed: Feed, crew: Crew) -> None:
        self.feed = feed
        self.records = 0
        self.taking = threading.Lock()
        self.taken_all = False
        self._tickets = 0
        self._places = feed.before
        self._cutting, self._folding = crew.turnstile(), crew.turnstile()
        self._left_over = feed.source.held
        self._retry_at = 0
        self._piece_size = _piece_size(feed)
        self._spare: list[tuple[Batch, memoryview]] = []

    def advance(self) -> None:
        """Take one piece through every stage. A fault waits its turn, so that the first in the file is reported."""
        fault, piece, size = None, None, 0
        with self.taking:
            if self.taken_all:
                return
            ticket, self._tickets = self._tickets, self._tickets + 1
            batch, buffer = self._spare.pop() if self._spare else self._new_workspace()
            try:
                piece = None if self.feed.source.ended else self.feed.source.take(buffer[HEADROOM:])
            except Malformed as error:
                fault = str(error)
            last = self.taken_all = self.feed.source.ended or bool(fault)
        try:
            size = piece() if piece else 0
        except Malformed as error:
            fault = str(error)

        self._cutting.enter(ticket)
        records = self._cut(batch, buffer, size, last and not fault)
        too_long = len(self._left_over) > SIZE_LIMIT
        self._cutting.leave()
        batch.fill(records)

        def fold() -> None:
            _fold(self.feed, batch, self._places, last, fault, too_long)
            self._places += batch.places
            self.records += len(batch.digests) // 32
            self._spare.append((batch, buffer))

        self._folding.hand_in(ticket, fold)

    def _new_workspace(self) -> tuple[Batch, memoryview]:
        return self.feed.new_batch(), memoryview(uninitialised(HEADROOM + self._piece_size))

    def _cut(self, batch: Batch, buffer: memoryview, size: int, last: bool) -> memoryview:
        start, end = HEADROOM - len(self._left_over), HEADROOM + size
        if size and start >= 0:
            buffer[start:HEADROOM] = self._left_over
            data = buffer[start:end]
        else:
            self._left_over += buffer[HEADROOM:end]
            # A record of many pieces is looked through again only once it has doubled, which keeps the work linear.
            if len(self._left_over) < self._retry_at and not last:
                return buffer[:0]
            data = memoryview(self._left_over)
        whole = len(data) if last else batch.cut(data)
        self._left_over = bytearray(data[whole:])
        self._retry_at = min(2 * len(self._left_over), SIZE_LIMIT)
        return data[:whole]


def _piece_size(feed: Feed) -> int:
    """Settled by the first records, so that a file falls into the same pieces whatever the threads do."""
    batch, start = feed.new_batch(), feed.source.held[:BLOCK]
    del start[batch.cut(start) :]
    batch.fill(start)
    count = len(batch.digests) // 32
    return min(max(MOST_RECORDS * len(start) // count, 2 * BLOCK), PIECE) if count else PIECE


def _fold(feed: Feed, batch: Batch, before: int, last: bool, fault: str | None = None, too_long: bool = False) -> None:
    if batch.fault:
        fault = f"{feed.unit} {before + batch.places:,}: {batch.fault}"
    elif too_long:
        fault = f"{feed.unit} {before + batch.places + 1:,}: its size {OVER_LIMIT}"
    if fault:
        raise Malformed(feed.label + fault)
    feed.fold(batch, before)
    if last:
        feed.finish()


def pump(feeds: Sequence[Feed], jobs: int, between: Callable[[], object] = bool) -> None:
    """Read the feeds to their ends, side by side. A thread calls `between` after each piece, holding no lock."""
    if all(feed.source.ended for feed in feeds):  # small files are read whole with their headers, and are many
        for feed in feeds:
            batch = feed.new_batch()
            batch.fill(feed.source.held)
            _fold(feed, batch, feed.before, last=True)
        return
    crew = Crew(min(jobs, MOST_THREADS))
    runs = [_Run(feed, crew) for feed in feeds]

    def work() -> bool:
        unfinished = [run for run in runs if not run.taken_all]
        if len(unfinished) > 1:
            most = min(run.records for run in unfinished) + MOST_LEAD
            unfinished.sort(key=lambda run: (run.records > most, run.taking.locked(), run.records))
        for run in unfinished[:1]:
            run.advance()
            between()
        return bool(unfinished)

    crew.run(work)
