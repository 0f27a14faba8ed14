"""Reads. The meaning is the records in any order; in a pair of files, a record is a read and its mate."""

import threading
from collections.abc import Sequence
from functools import partial

from blake3 import blake3

from ligase._fast.pump import Feed
from ligase._fast.records import Batch, match_mates
from ligase._fast.sorter import DIGEST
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

    feeds = [Feed(source, new_batch, partial(fold, mate)) for mate, source in enumerate(sources)]
    if pairs:
        feeds = [f._replace(label=f"mate {m + 1}, ", finish=partial(pairs.finish, m)) for m, f in enumerate(feeds)]
    reading.pump(*feeds)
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
            self._digests[mate].extend(batch.digests)
            if not self.mismatch:
                self._names[mate].extend(batch.remarks)
            self._join()

    def finish(self, mate: int) -> None:
        with self._lock:
            self._finished[mate] = self._reading.complete  # where a sample stops is not where its file ends
            self._join()

    def _join(self) -> None:
        longest = max(map(len, self._digests))
        for digests, finished in zip(self._digests, self._finished, strict=True):
            if finished:  # a read with no mate is joined to zeros
                digests.extend(bytes(longest - len(digests)))
        size = min(map(len, self._digests)) // DIGEST * DIGEST
        self._joined.fill(self._digests[0][:size] + self._digests[1][:size])
        self._reading.add_records(self._joined.digests)
        for digests in self._digests:
            del digests[:size]
        if not self.mismatch:
            self._match_names()

    def _match_names(self) -> None:
        count, *sizes = match_mates(*self._names)
        self._matched += count
        for names, size in zip(self._names, sizes, strict=True):
            del names[:size]
        settled = all(names or finished for names, finished in zip(self._names, self._finished, strict=True))
        if settled and any(self._names):
            first, second = (text(names[: names.index(b"\n")]) if names else None for names in self._names)
            self.mismatch = Mismatch(self._matched + 1, first, second)
