"""The buckets of digests that a sort has put on disk."""

from __future__ import annotations

import os
from collections.abc import Iterator
from itertools import chain
from threading import Lock, get_ident
from typing import NamedTuple

from ligase._fast.digests import Deck
from ligase._fast.scratch import Scratch

BUCKETS = 256
PART = 2 << 20
"""The most bytes that are written, or read back, at once."""


class _Part(NamedTuple):
    file: Scratch
    offset: int
    size: int


class Spill:
    def __init__(self, folder: os.PathLike[str] | None) -> None:
        self._parts: list[list[_Part]] = [[] for _ in range(BUCKETS)]
        self._folder = folder
        self._files: dict[int, Scratch] = {}

    def write(self, deck: Deck, bucket: int) -> None:
        """For any thread. Each has a file of its own, as writes to one file take turns."""
        file, parts = self._files.setdefault(get_ident(), Scratch(self._folder)), []
        for data in deck.gather(bucket, PART):
            parts.append(_Part(file, file.size, len(data)))
            file.append(data)
        self._parts[bucket] += parts

    def read(self, bucket: int) -> Iterator[bytes]:
        return (file.read(offset, size) for file, offset, size in self._parts[bucket])

    def expect(self, bucket: int) -> None:
        for file, offset, size in self._parts[bucket] if bucket < BUCKETS else ():
            file.expect(offset, size)

    def sizes(self) -> list[int]:
        return [sum(part.size for part in parts) for parts in self._parts]

    def read_into(self, buckets: range, room: memoryview) -> int:
        at = 0
        for file, offset, size in chain(*self._parts[buckets.start : buckets.stop]):
            file.read_into(offset, room[at : (at := at + size)])
        return at

    def close(self) -> None:
        for file in list(self._files.values()):
            file.close()


class Emptying:
    """A full deck's way to disk, which any number of threads may share."""

    def __init__(self, deck: Deck, spill: Spill) -> None:
        self.has_begun = False
        self._deck, self._spill = deck, spill
        self._locks = [Lock() for _ in range(BUCKETS)]
        self._unwritten = set(range(BUCKETS))

    def help(self) -> None:
        """Write the buckets that no other thread is at."""
        self.has_begun = True
        for bucket in list(self._unwritten):
            if not self._locks[bucket].locked():
                self._write(bucket)

    def finish(self) -> None:
        """Wait for the others, write any bucket that they failed to, and clear the deck."""
        self.help()
        for bucket in list(self._unwritten):
            self._write(bucket)
        self._deck.clear()

    def abandon(self) -> None:
        """Stop the others, so that the files can be closed."""
        for bucket, lock in enumerate(self._locks):
            with lock:
                self._unwritten.discard(bucket)

    def _write(self, bucket: int) -> None:
        with self._locks[bucket]:
            if bucket in self._unwritten:
                self._spill.write(self._deck, bucket)
                self._unwritten.remove(bucket)
