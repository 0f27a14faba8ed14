"""Opens a user's file, with errors that name it, and hashes its bytes as they go by."""

from __future__ import annotations

import os
import stat
from collections.abc import Callable, Iterable
from io import FileIO
from typing import BinaryIO, Self, cast

from blake3 import blake3

from ligase._fast.blocks import uninitialised
from ligase.errors import InputError

PathLike = str | os.PathLike[str]
STDIN = "-"


class Copy(os.PathLike[str]):
    """A file that stands in for a pipe, and goes by the pipe's name."""

    def __init__(self, path: str, name: str) -> None:
        self._path, self.shown = path, name

    def __fspath__(self) -> str:
        return self._path


def name_of(path: PathLike) -> str:
    return path.shown if isinstance(path, Copy) else "standard input" if path == STDIN else os.fspath(path)


def files_named(paths: Iterable[PathLike]) -> str:
    """As they were given."""
    return " ".join(os.fspath(path) for path in paths)


def unreadable(path: PathLike, error: OSError) -> InputError:
    causes = {
        FileNotFoundError: "there is no such file. Check the path",
        IsADirectoryError: "it is a folder. Name a file in it",
        PermissionError: "permission is denied. Check the file's mode and its folder's",
    }
    cause = causes.get(type(error), error.strerror)
    if isinstance(error, FileNotFoundError) and os.path.islink(path):
        cause = f"it is a link to {os.readlink(path)}, which does not exist"
    return InputError(f"cannot read {os.fspath(path)}: {cause}.")


class Opened:
    """A file or a pipe being read once from its start. `watch` is told of each read, and may raise to stop it."""

    def __init__(self, path: PathLike, hashing: bool = False, watch: Callable[[int], object] = bool) -> None:
        # Only the text `-` is standard input: a Path is always a file.
        self.name = name_of(path)
        try:
            self.file = FileIO(0, closefd=False) if path == STDIN else FileIO(path)
        except OSError as error:
            raise unreadable(path, error) from None
        self.regular = stat.S_ISREG(os.fstat(self.file.fileno()).st_mode) and self.file.tell() == 0
        self.watch = watch
        # What has gone by in a pipe cannot be read again, should it turn out not to parse.
        self._hash = blake3() if hashing or not self.regular else None
        self._hashed = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.file.close()

    def readinto(self, buffer: memoryview, /) -> int:
        try:
            count = self.file.readinto(buffer) or 0
        except OSError as error:
            raise unreadable(self.name, error) from None
        if self._hash:
            self._hash.update(buffer[:count])
            self._hashed += count
        self.watch(count)
        return count

    def raw_digest(self) -> str:
        """The hash of all the file's bytes, reading whichever have not been hashed."""
        self._hash = self._hash or blake3()
        if self.regular:
            self.file.seek(self._hashed)
        buffer = memoryview(uninitialised(1 << 18))
        while self.readinto(buffer):
            pass
        return self._hash.hexdigest()


def open_plain(path: PathLike) -> BinaryIO:
    """Open a file for reading, through gzip if that is how it starts."""
    with Opened(path) as opened:
        packed = opened.file.read(2) == b"\x1f\x8b"
    if not packed:
        return open(path, "rb")
    from isal import igzip

    return cast(BinaryIO, igzip.IGzipFile(os.fspath(path)))  # type: ignore[no-untyped-call]
