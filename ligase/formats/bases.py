"""Fetches stretches of a scanned FASTA, from the places that the scan noted. It needs no `.fai`, and trusts none."""

from __future__ import annotations

import mmap
import os
from bisect import bisect_right
from collections.abc import Iterable
from functools import lru_cache
from itertools import accumulate

from ligase._fast import blocks
from ligase._fast.pump import PIECE
from ligase._fast.records import Batch
from ligase._fast.source import Source
from ligase.formats.facts import Facts
from ligase.formats.files import Opened, PathLike

_KEPT = 16
_parts: dict[tuple[object, int, int | None], bytes] = {}
"""The parts last read, a piece each: a cohort's VCFs all ask about the start of one reference."""


def read_bases(path: PathLike, facts: Facts, wanted: Iterable[tuple[str, int, int]]) -> list[str | None]:
    """The bases of each (contig, position from 1, length), or `None` where the reference has no such stretch."""
    starts = accumulate((contig.length or 0 for contig in facts.contigs), initial=0)
    spans = {contig.name: (start, contig.length or 0) for contig, start in zip(facts.contigs, starts, strict=False)}
    places, lengths = [], []
    for name, position, length in wanted:
        start, size = spans.get(name, (0, 0))
        places.append(start + position - 1 if position >= 1 and position - 1 + length <= size else -1)
        lengths.append(length)
    found: list[str | None] = [None] * len(places)
    with Opened(path) as opened:
        bases = _Reader(opened, facts.offsets).bases
        # In order, since plain gzip can only be read forwards.
        for index in sorted(range(len(places)), key=places.__getitem__):
            if places[index] >= 0:
                found[index] = bases(places[index], lengths[index])
    return found


class _Reader:
    def __init__(self, opened: Opened, offsets: tuple[tuple[int, int], ...]) -> None:
        status = os.fstat(opened.file.fileno())
        self._version = opened.name, status.st_ino, status.st_size, status.st_ctime_ns
        self._opened, self._offsets = opened, offsets
        self._source: Source | None = None
        self._position = 0
        self._last, self._last_start = b"", 0

    def bases(self, at: int, length: int) -> str:
        if 0 <= (skipped := at - self._last_start) <= len(self._last) - length:  # they are asked for in order
            return self._last[skipped : skipped + length].decode()
        found = b""
        part = bisect_right(self._offsets, at, key=lambda offset: offset[0]) - 1
        while len(found) < length and part < len(self._offsets):
            skipped = at + len(found) - self._offsets[part][0]
            self._last, self._last_start = self._part(part), self._offsets[part][0]
            found += self._last[skipped : skipped + length - len(found)]
            part += 1
        return found.decode()

    def _part(self, number: int) -> bytes:
        start = self._offsets[number][1]
        end = self._offsets[number + 1][1] if number + 1 < len(self._offsets) else None
        bases = _parts.get((self._version, start, end))
        if bases is None:
            source, batch = self._seek(start), Batch("fasta")
            data = b"".join(iter(lambda: source.read(PIECE), b"")) if end is None else source.read(end - start)
            self._position += len(data)
            batch.fill(bytearray(data))
            if len(_parts) >= _KEPT:
                _parts.clear()
            bases = _parts[self._version, start, end] = batch.bases.tobytes()
        return bases

    def _seek(self, target: int) -> Source:
        entries = _entry_points(self._version)
        inflated, packed = entries[bisect_right(entries, (target + 1,)) - 1] if entries else (target, target)
        if not (self._source and inflated <= self._position <= target):
            self._opened.file.seek(packed)
            self._source, self._position = Source(self._opened), inflated
        while self._position < target and (passed := len(self._source.read(min(target - self._position, PIECE)))):
            self._position += passed
        return self._source


@lru_cache(maxsize=4)
def _entry_points(version: tuple[str, int, int, int]) -> list[tuple[int, int]]:
    """Where inflating can start, as (inflated, packed) offsets: at a BGZF block. None is needed if it is not packed."""
    with open(version[0], "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as mapped:
        entries = [(0, 0)] if mapped[:2] == b"\x1f\x8b" else []
        with memoryview(mapped) as whole:
            while entries and (step := blocks.measure(whole[entries[-1][1] :], PIECE))[0]:
                entries.append((entries[-1][0] + step[1], entries[-1][1] + step[0]))
    return entries
