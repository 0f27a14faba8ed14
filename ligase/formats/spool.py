"""Finds the records that only one of two files has, in bounded memory.

A pass writes each file's record digests to disk twice: sorted, and in file order. Merging the sorted lists gives the
counts and the digests that differ. Looking those up in file order gives the first few records' numbers, and a second
pass, which stops as soon as it has them, fetches the records.
"""

from __future__ import annotations

import mmap
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import chain, islice

from blake3 import blake3

from ligase._fast import digests
from ligase._fast.records import Batch
from ligase._fast.scratch import Scratch
from ligase._fast.sorter import DIGEST, Sorter
from ligase.formats.facts import Contig
from ligase.formats.reading import Listener, Options

_PART = 1 << 20
_MOST_FETCHED = 32 << 20  # bytes of records held for showing


class Spool(Listener):
    def __init__(self) -> None:
        self.in_order, self.sorted, self.alone = Scratch(None), Scratch(None), Scratch(None)
        self._sequences, self._waiting = Scratch(None), bytearray()

    def close(self) -> None:
        for scratch in (self.in_order, self.sorted, self.alone, self._sequences):
            scratch.close()

    def in_file_order(self, digests: bytes | memoryview) -> None:
        self.in_order.append(digests)

    def in_sorted_order(self, digests: memoryview) -> None:
        self.sorted.append(digests)

    def start_again(self) -> None:
        self.in_order.clear()
        self.sorted.clear()

    def takes(self, sequence: Contig) -> bool:
        self._waiting += f"{sequence.name}\t{sequence.length}\t{sequence.md5}\n".encode()
        if len(self._waiting) > _PART:
            self._sequences.append(bytes(self._waiting))
            self._waiting.clear()
        return True

    def digest_sequences(self, options: Options) -> None:
        """Make a reference's sequences its records."""
        with closing(Sorter(options.sort_memory, options.jobs, None)) as sorter:
            for lines in self._sequence_lines():
                options.watch(0)
                self.in_file_order(part := b"".join(blake3(line).digest() for line in lines))
                sorter.add(part)
            sorter.drain(self.in_sorted_order)

    def sequences_alone(self, most: int) -> list[Contig]:
        numbers = set(self.first_alone(most))
        lines = islice(chain.from_iterable(self._sequence_lines()), max(numbers, default=-1) + 1)
        rows = (line.decode().split("\t") for number, line in enumerate(lines) if number in numbers)
        return [Contig(name, int(length), md5) for name, length, md5 in rows]

    def _sequence_lines(self) -> Iterator[list[bytes]]:
        rest = b""
        parts = (self._sequences.read(at, _PART) for at in range(0, self._sequences.size, _PART))
        for part in chain(parts, [bytes(self._waiting)]):
            *lines, rest = (rest + part).split(b"\n")
            yield lines

    def first_alone(self, most: int) -> list[int]:
        """The numbers, from 0, of the first distinct records that `subtract` found in this file alone."""
        numbers: dict[bytes, int] = {}
        wanted, repeats_to_bear = min(most, self.alone.size // DIGEST), 100 * most
        for at in range(0, self.in_order.size if wanted else 0, _PART):
            part = self.in_order.read(at, _PART)
            # Mapped afresh for each part, so that the pages that a search touches do not stay resident.
            with mmap.mmap(self.alone.fileno(), 0, access=mmap.ACCESS_READ) as alone:
                found = digests.find(part, alone)
            for index in found:
                numbers.setdefault(part[index * DIGEST : (index + 1) * DIGEST], at // DIGEST + index)
            repeats_to_bear -= len(found)
            if len(numbers) >= wanted or repeats_to_bear < 0:
                break
        return list(numbers.values())[:wanted]


def subtract(spools: Sequence[Spool]) -> list[int]:
    """Leave in each spool the digests that the other lacks, and return how many there are."""
    offsets = [0, 0]
    while True:
        parts = [spool.sorted.read(at, _PART) for spool, at in zip(spools, offsets, strict=True)]
        if not any(parts):
            return [spool.alone.size // DIGEST for spool in spools]
        alone, walked = digests.subtract(*parts) if all(parts) else (parts, list(map(len, parts)))
        for side, spool in enumerate(spools):
            spool.alone.append(alone[side])
            offsets[side] += walked[side]


class Fetched(Exception):
    """Ends a pass that has seen all that it was after."""


class Fetcher(Listener):
    """Keeps the messages of the records with these numbers, from each file of a dataset."""

    def __init__(self, numbers: list[int], files: int) -> None:
        self.messages = {number: [b""] * files for number in numbers}
        self._last = numbers[-1]
        self._seen = [0] * files
        self._size = 0

    def batch(self, mate: int, batch: Batch) -> None:
        first, count = self._seen[mate], len(batch.digests) // DIGEST
        for number, messages in self.messages.items():
            if first <= number < first + count and number <= self._last:
                messages[mate] = batch.message(number - first)
                self._size += len(messages[mate])
                if self._size > _MOST_FETCHED:
                    self._last = number
        self._seen[mate] += count
        if min(self._seen) > self._last:
            raise Fetched

    def start_again(self) -> None:
        self._seen, self._size = [0] * len(self._seen), 0

    def found(self) -> list[list[bytes]]:
        return [messages for number, messages in self.messages.items() if number <= self._last]
