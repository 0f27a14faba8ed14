"""Reads. The meaning is the records in any order; in a pair of files, a record is a read and its mate."""

import threading
from collections.abc import Sequence
from functools import partial

from blake3 import blake3

from ligase._fast.pump import Feed
from ligase._fast.records import Batch, match_mates
from ligase._fast.source import Source
from ligase.formats.digest import text
from ligase.formats.facts import Facts, Mismatch
from ligase.formats.reading import Reading


def read(sources: Sequence[Source], reading: Reading) -> Facts:
    for source in sources:
        reading.note_line_ends(source)
    reading.meaning.append(("files", b"%d" % len(sources)))
    new_batch = partial(Batch, "fastq", reading.options.surveying)
    asides = [blake3() for _ in sources]
    pairs = _Pairs(reading) if len(sources) == 2 else None

    def fold(mate: int, batch: Batch, _before: int) -> None:
        reading.options.listener.batch(mate, batch)
        asides[mate].update(batch.aside)
        if pairs:
            pairs.add(mate, batch)
        else:
            reading.add_records(batch.digests)

    def feed(mate: int) -> Feed:
        if not pairs:
            return Feed(sources[mate], new_batch, partial(fold, mate))
        label, finish = f"mate {mate + 1}, ", partial(pairs.finish, mate)
        return Feed(sources[mate], new_batch, partial(fold, mate), label=label, finish=finish)

    reading.pump(*map(feed, range(len(sources))))
    for aside in asides:
        reading.aside.update(aside.digest())
    reading.fold_records()
    return Facts(complete=reading.complete, mates=pairs.mismatch if pairs else None)


class _Pairs:
    """Joins two files' reads by position. Whichever file is ahead waits here, as digests and names."""

    def __init__(self, reading: Reading) -> None:
        self.mismatch: Mismatch | None = None
        self._reading = reading
        self._lock = threading.Lock()
        self._joined = Batch("joined")
        self._digests = bytearray(), bytearray()
        self._names = bytearray(), bytearray()
        self._matched = 0
        self._finished = [False, False]

    def add(self, mate: int, batch: Batch) -> None:
        with self._lock:
            if not self.mismatch:
                self._names[mate].extend(batch.remarks)
                self._match_names()
            if not self._reading.options.sampling:
                self._digests[mate].extend(batch.digests)
                self._join()

    def finish(self, mate: int) -> None:
        with self._lock:
            self._finished[mate] = self._reading.complete  # where a sample stops is not where its file ends
            if not self.mismatch:
                self._match_names()
            self._join()

    def _join(self) -> None:
        first, second = self._digests
        if self._finished[0]:  # a read with no mate is joined to zeros
            first += bytes(max(len(second) - len(first), 0))
        if self._finished[1]:
            second += bytes(max(len(first) - len(second), 0))
        if size := min(len(first), len(second)):
            self._joined.fill(first[:size] + second[:size])
            self._reading.add_records(self._joined.digests)
            del first[:size], second[:size]

    def _match_names(self) -> None:
        first, second = self._names
        if first and second:
            count, first_size, second_size = match_mates(first, second)
            self._matched += count
            del first[:first_size], second[:second_size]
        if (first or second) and (first or self._finished[0]) and (second or self._finished[1]):
            a, b = (text(names[: names.index(b"\n")]) if names else None for names in self._names)
            self.mismatch = Mismatch(self._matched + 1, a, b)
