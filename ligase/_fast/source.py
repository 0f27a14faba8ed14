"""A file's bytes, inflated if need be, in pieces that several threads can take in turn.

Taking a piece is serial. For BGZF it only reads, and returns the inflating as work to do outside the lock; plain gzip
has no blocks, so there the inflating is the serial part. Nothing seeks, so a pipe reads as a file does.
"""

from __future__ import annotations

import io
from collections.abc import Callable
from typing import TYPE_CHECKING, BinaryIO, Literal, Protocol, cast

from ligase._fast import blocks

if TYPE_CHECKING:
    from isal.isal_zlib import _GzipReader

Compression = Literal["none", "gzip", "bgzf"]

BLOCK = 1 << 16
"""The most that a BGZF block holds, packed or not, and so the least room that a piece may be given."""

Piece = Callable[[], int]
"""Finishes filling the room that it was taken into, and returns how many bytes are there."""


class Malformed(Exception):
    """Content that will not parse. The message says where and why."""


class Readable(Protocol):
    def readinto(self, buffer: memoryview, /) -> int | None: ...


class Source:
    """`held` is what has been inflated and not yet used. Headers are read from it, and records start with the rest."""

    def __init__(self, file: Readable) -> None:
        self.held = bytearray()
        self.ended = False
        self.closed_by_empty_block = False
        self.gunzipped = 0  # bytes that came out of plain gzip
        self._file = file
        self._drained = False
        self._unread = memoryview(b"")
        self._offset = 0  # of `_unread` in the file
        self._appetite = BLOCK
        self._top_up(BLOCK)
        # Gzip is taken for BGZF until a member turns out not to be a block.
        self.compression: Compression = "bgzf" if bytes(self._unread[:2]) == b"\x1f\x8b" else "none"
        self._gzip: _GzipReader | None = None

    def take(self, room: memoryview) -> Piece:
        """Start on the next piece. `ended` is set once there is no other."""
        if self.compression == "bgzf":
            return self._take_blocks(room)
        return self._take_gzip(room) if self.compression == "gzip" else self._take_plain(room)

    def hold(self, size: int) -> bool:
        """Inflate until `held` has `size` bytes. False if the file ends first."""
        while len(self.held) < size and not self.ended:
            room = memoryview(blocks.uninitialised(min(max(size - len(self.held), BLOCK), 16 * BLOCK)))
            self.held += room[: self.take(room)()]
        return len(self.held) >= size

    def read(self, size: int) -> bytes:
        """Use up the next `size` bytes, or fewer at the end of the file."""
        self.hold(size)
        with memoryview(self.held) as held:
            data = bytes(held[:size])
        del self.held[:size]
        return data

    def _read_into(self, room: memoryview) -> int:
        filled = min(len(self._unread), len(room))
        room[:filled] = self._unread[:filled]
        self._unread = self._unread[filled:]
        while filled < len(room) and not self._drained:
            count = self._file.readinto(room[filled:]) or 0
            self._drained = not count
            filled += count
        return filled

    def _top_up(self, size: int) -> None:
        if len(self._unread) < size and not self._drained:
            room = memoryview(blocks.uninitialised(size))
            filled = self._read_into(room)
            self._unread = room[:filled]

    def _take_plain(self, room: memoryview) -> Piece:
        filled = self._read_into(room)
        self.ended = self._drained and not self._unread
        return lambda: filled

    def _take_blocks(self, room: memoryview) -> Piece:
        self._top_up(self._appetite)
        size, inflated, foreign, empty_last = blocks.measure(self._unread, len(room))
        if not size and foreign:  # plain gzip, from the start or joined on after BGZF
            self.compression = "gzip"
            return self._take_gzip(room)
        if not size and self._unread:
            if self._drained:
                raise Malformed(f"the file ends inside the compressed block at byte {self._offset:,}")
            self._appetite += BLOCK
            return self._take_blocks(room)
        packed, offset = self._unread[:size], self._offset
        self._unread, self._offset = self._unread[size:], offset + size
        # Read about what a piece needs: whatever is left over has to be copied.
        self._appetite = BLOCK + min(len(room), size * len(room) // max(inflated, 1))
        self.ended = self._drained and not self._unread
        if size:
            self.closed_by_empty_block = empty_last

        def inflate() -> int:
            done, filled = blocks.inflate(packed, room)
            if done < size:
                raise Malformed(f"the compressed block at byte {offset + done:,} is damaged")
            return filled

        return inflate

    def _take_gzip(self, room: memoryview) -> Piece:
        from isal import isal_zlib

        # The reader beneath isal's file object. Unlike its decompressor it reads every member and notices a file that
        # was cut short; unlike the file object it inflates in place, and no further than it is asked to.
        self._gzip = self._gzip or isal_zlib._GzipReader(cast(BinaryIO, _Rest(self._read_into)), BLOCK)
        filled = 0
        try:
            while filled < len(room) and (count := self._gzip.readinto(room[filled:])):
                filled += count
        except EOFError:
            raise Malformed(
                "the gzip data ends early: the file was cut short, or has something stuck on its end"
            ) from None
        except (OSError, isal_zlib.error) as error:  # type: ignore[misc]  # its stub is of an instance
            raise Malformed(f"the gzip data is damaged ({error})") from None
        self.gunzipped += filled
        self.ended = filled < len(room)
        if self.ended:
            self._gzip = None  # it refers back to this source
        return lambda: filled


class _Rest(io.RawIOBase):
    """What is left of a file, as the file object that isal needs."""

    def __init__(self, read_into: Callable[[memoryview], int]) -> None:
        self.readinto = read_into  # type: ignore[assignment, method-assign]
