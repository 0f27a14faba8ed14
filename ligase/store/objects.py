"""The content-addressed store: read-only files and folders, named by the hash of their bytes and a suffix.

An object is renamed into place whole, and no row names it until it has been synced. One that is there is still not
believed: unless its stamp is the one remembered, it is hashed again, and dropped if it is not what its name says.
"""

from __future__ import annotations

import os
import stat
from collections.abc import Callable, Iterable, Iterator

from ligase.store import stamps

_HASH_LENGTH = 64


def hash_of(name: str) -> str:
    return name[:_HASH_LENGTH]


class Objects:
    def __init__(self, cache: str | os.PathLike[str], hasher: Callable[[str], str]) -> None:
        self._folder = os.path.join(cache, "objects")
        self._hasher = hasher

    def path(self, name: str) -> str:
        return f"{self._folder}/{name[:2]}/{name}"

    def names(self) -> Iterator[str]:
        for shelf in os.scandir(self._folder) if os.path.isdir(self._folder) else ():
            if shelf.is_dir():
                yield from (name for name in os.listdir(shelf) if name.startswith(shelf.name))

    def is_sound(self, name: str) -> bool:
        """Whether the object's bytes have the hash that it is named by. Reads all of it."""
        try:
            return self._hasher(self.path(name)) == hash_of(name)
        except OSError:
            return False

    def put(self, source: str, name: str) -> str:
        """Move a file or folder in, and return its stamp. A sound object of that name stays, as it may be in use."""
        path, mode = self.path(name), os.lstat(source).st_mode
        if os.path.lexists(path):
            if self.is_sound(name):
                if mode & ~os.stat(path).st_mode & stat.S_IXUSR:
                    _protect(path, mode)
                return stamps.stamp(path).text
            remove(path)
        if stat.S_ISDIR(mode):
            for member in _files(source):
                _protect(member, os.stat(member).st_mode)
        else:
            _protect(source, mode)
        try:
            os.rename(source, path)
        except FileNotFoundError:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            return self.put(source, name)
        except OSError:
            if not self.is_sound(name):  # else another step has just stored the same folder
                raise
        return stamps.stamp(path).text


def sync(paths: Iterable[str]) -> None:
    """Force files, and all the files of folders, to disk."""
    files = [file for path in paths for file in (_files(path) if os.path.isdir(path) else [path])]
    # Starting every write before waiting for any lets the file system commit them together.
    for action in (_start_writing, os.fsync) if len(files) > 1 and hasattr(os, "posix_fadvise") else (os.fsync,):
        for file in files:
            descriptor = os.open(file, os.O_RDONLY)
            try:
                action(descriptor)
            finally:
                os.close(descriptor)


def remove(path: str) -> bool:
    """Delete a file or a tree, whatever its permissions, as far as that can be done. Follows no link."""
    try:
        os.unlink(path)
    except FileNotFoundError:
        pass
    except OSError:
        try:
            if not stat.S_ISDIR(os.lstat(path).st_mode):  # a link that cannot be deleted must not be followed
                return False
            if not os.access(path, os.R_OK | os.W_OK | os.X_OK):
                os.chmod(path, 0o700)
            empty(path)
            os.rmdir(path)
        except OSError:
            return False
    return True


def empty(folder: str) -> bool:
    removed = [remove(f"{folder}/{name}") for name in os.listdir(folder)]
    return all(removed)


def _start_writing(descriptor: int) -> None:
    os.posix_fadvise(descriptor, 0, 1 << 16, os.POSIX_FADV_DONTNEED)


def _protect(path: str, mode: int) -> None:
    os.chmod(path, (stat.S_IMODE(mode) | stat.S_IRUSR) & 0o555)


def _files(folder: str) -> Iterator[str]:
    for parent, _, names in os.walk(folder):
        yield from (path for name in names if not os.path.islink(path := os.path.join(parent, name)))
