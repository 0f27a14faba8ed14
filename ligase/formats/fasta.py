"""References. The meaning is the sequences in order, each with its name and its bases in upper case."""

from __future__ import annotations

import os
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from functools import lru_cache, partial
from itertools import accumulate

from blake3 import blake3

from ligase._fast.pump import Feed
from ligase._fast.records import Batch
from ligase._fast.source import Malformed, Source
from ligase.formats.digest import text
from ligase.formats.facts import Contig, Facts
from ligase.formats.files import PathLike, open_plain
from ligase.formats.reading import Reading


def read(sources: Sequence[Source], reading: Reading) -> Facts:
    (source,) = sources
    reading.note_line_ends(source)
    sequences = _Sequences(reading)
    reading.pump(Feed(source, partial(Batch, "fasta", reading.options.surveying), sequences.fold))
    sequences.close_one()
    reading.meaning += [("names", sequences.names.digest()), ("bases", sequences.bases.digest())]
    reading.layout += [("deflines", sequences.deflines.digest()), ("masking", reading.aside.digest())]
    whole = reading.complete  # a sample's last sequence is cut short, and the others are not all of them
    return Facts(whole, tuple(sequences.contigs) if whole else (), offsets=tuple(sequences.offsets))


class _Sequences:
    def __init__(self, reading: Reading) -> None:
        self.names, self.bases, self.deflines = blake3(), blake3(), blake3()
        self.contigs: list[Contig] = []
        self.offsets: list[tuple[int, int]] = []
        self._reading = reading
        self._name: bytes | None = None
        self._start = self._total = self._bytes = 0
        self._md5 = None
        if reading.options.surveying:
            from hashlib import md5

            # Not for security: it is the checksum that SAM prescribes for `@SQ M5`.
            self._new_md5 = partial(md5, usedforsecurity=False)
            self._md5 = self._new_md5()

    def fold(self, batch: Batch, _before: int) -> None:
        bases, done = batch.bases, 0
        self.offsets.append((self._total, self._bytes))
        self._bytes += batch.consumed
        self.bases.update(bases)
        self._reading.aside.update(batch.aside)
        self.deflines.update(batch.remarks)
        for defline, start in zip(batch.remarks.tobytes().split(b"\n"), batch.starts(), strict=False):
            self._extend(bases[done:start])
            self.close_one()
            self._name, done = b"".join(defline.split(None, 1)[:1]), start
        self._extend(bases[done:])

    def close_one(self) -> None:
        if self._name is None:
            return
        length, self._start = self._total - self._start, self._total
        self._reading.records += 1
        self.names.update(b"%b\t%d\n" % (self._name, length))
        if self._md5:
            self.contigs.append(Contig(text(self._name), length, self._md5.hexdigest()))
            self._md5 = self._new_md5()

    def _extend(self, bases: memoryview) -> None:
        if bases and self._name is None:
            raise Malformed("there is text before its first `>` line")
        self._total += len(bases)
        if self._md5:
            self._md5.update(bases)


def read_bases(path: PathLike, facts: Facts, wanted: Iterable[tuple[str, int, int]]) -> list[str | None]:
    """The bases of each (contig, position from 1, length), or `None` where the reference has no such stretch."""
    starts = accumulate((contig.length or 0 for contig in facts.contigs), initial=0)
    spans = {contig.name: (start, contig.length or 0) for contig, start in zip(facts.contigs, starts, strict=False)}
    status = os.stat(path)
    version = status.st_ino, status.st_size, status.st_ctime_ns
    found: list[str | None] = []
    for name, position, length in wanted:
        start, size = spans.get(name, (0, 0))
        if position < 1 or position - 1 + length > size:
            found.append(None)
            continue
        at, bases = start + position - 1, b""
        part = bisect_right(facts.offsets, at, key=lambda offset: offset[0]) - 1
        while len(bases) < length and part < len(facts.offsets):
            before, first_byte = facts.offsets[part]
            part += 1
            count = facts.offsets[part][1] - first_byte if part < len(facts.offsets) else -1
            skipped = at + len(bases) - before
            bases += _bases_at(os.fspath(path), version, first_byte, count)[skipped : skipped + length - len(bases)]
        found.append(bases.decode())
    return found


@lru_cache(maxsize=32)
def _bases_at(path: str, _version: object, first_byte: int, count: int) -> bytes:
    with open_plain(path) as file:
        file.seek(first_byte)
        batch = Batch("fasta")
        batch.fill(bytearray(file.read(count)))
    return batch.bases.tobytes()
