"""Disk space for digests that do not fit in memory."""

from __future__ import annotations

import os
from typing import IO

from ligase.errors import LigaseError


class Scratch:
    """A file to append to and read back from any thread. It has no name, so it is gone however the process ends."""

    def __init__(self, folder: os.PathLike[str] | None) -> None:
        self.size = 0
        self._folder = folder
        self._file: IO[bytes] | None = None

    def fileno(self) -> int:
        if self._file is None:
            import tempfile

            self._file = tempfile.TemporaryFile(dir=self._folder, buffering=0)  # noqa: SIM115
        return self._file.fileno()

    def append(self, data: bytes | memoryview) -> None:
        try:
            rest = memoryview(data)
            while rest:
                written = os.pwrite(self.fileno(), rest, self.size)
                rest, self.size = rest[written:], self.size + written
        except OSError as error:
            where = self._folder or "the temporary folder (set TMPDIR to choose another)"
            raise LigaseError(f"cannot write a temporary file to {where}: {error.strerror}.") from None

    def read(self, offset: int, size: int) -> bytes:
        return os.pread(self.fileno(), min(size, self.size - offset), offset) if offset < self.size else b""

    def read_into(self, offset: int, room: memoryview) -> None:
        if os.preadv(self.fileno(), [room], offset) != len(room):
            raise LigaseError("a temporary file was cut short while it was in use.")

    def expect(self, offset: int, size: int) -> None:
        """Have the system start to fetch what will soon be read."""
        if hasattr(os, "posix_fadvise"):
            os.posix_fadvise(self.fileno(), offset, size, os.POSIX_FADV_WILLNEED)

    def clear(self) -> None:
        self.size = 0

    def close(self) -> None:
        if self._file:
            self._file.close()
