"""References. The meaning is the sequences in order, each with its name and its bases in upper case."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from blake3 import blake3

from ligase._fast.pump import Feed
from ligase._fast.records import Batch
from ligase._fast.source import Malformed, Source
from ligase.formats.digest import text
from ligase.formats.facts import Contig, Facts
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
            contig = Contig(text(self._name), length, self._md5.hexdigest())
            if not self._reading.options.listener.takes(contig):
                self.contigs.append(contig)
            self._md5 = self._new_md5()

    def _extend(self, bases: memoryview) -> None:
        if bases and self._name is None:
            raise Malformed("there is text before its first `>` line")
        self._total += len(bases)
        if self._md5:
            self._md5.update(bases)
