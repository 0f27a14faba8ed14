"""The content-addressed store: read-only files and folders, named by the hash of their bytes and a suffix.

An object is renamed into place whole, and no row names it until it has been synced. One that is there is still not
believed: unless its stamp is the one remembered, it is hashed again, and dropped if it is not what its name says.
"""

from __future__ import annotations

import fcntl
import os
import re
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from ligase.errors import InputError
from ligase.store import stamps

_HASH_LENGTH = 64
_FICLONE = 0x40049409


def hash_of(name: str) -> str:
    return name[:_HASH_LENGTH]


def is_named_by_hash(name: str) -> bool:
    """A cache may have been put in a folder that holds other things, and only what passes this is ever deleted."""
    return bool(re.match(rf"[0-9a-f]{{{_HASH_LENGTH}}}", name))


class Objects:
    def __init__(self, cache: str | os.PathLike[str], hasher: Callable[[str], str]) -> None:
        self._folder = os.path.join(cache, "objects")
        self.hash = hasher

    def path(self, name: str) -> str:
        return f"{self._folder}/{name[:2]}/{name}"

    def names(self) -> Iterator[str]:
        for shelf in os.scandir(self._folder) if os.path.isdir(self._folder) else ():
            if shelf.is_dir():
                yield from (name for name in os.listdir(shelf) if name[:2] == shelf.name and is_named_by_hash(name))

    def is_sound(self, name: str) -> bool:
        """Whether the object's bytes have the hash that it is named by. Reads all of it."""
        try:
            return self.hash(self.path(name)) == hash_of(name)
        except (OSError, InputError):
            return False

    def put(self, source: str, name: str) -> str:
        """Move a file or folder in, and return its stamp. A sound object of that name stays, as it may be in use."""
        path, mode = self.path(name), os.lstat(source).st_mode
        if os.path.lexists(path):
            if self.is_sound(name):
                for new in _files(source) if stat.S_ISDIR(mode) else [source]:  # no hash holds a file's mode
                    old, its_mode = path + new.removeprefix(source), os.stat(new).st_mode
                    if its_mode & ~os.stat(old).st_mode & stat.S_IXUSR:
                        _protect(old, its_mode)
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


def copy(source: str, target: str, *, follow: bool = False) -> None:
    """A writable copy of a file or a tree, or a reflink. `follow` copies what a tree's links lead to."""
    _copy(source, target, follow, ())


def copy_times(source: str, target: str) -> None:
    """Tools distrust an index that is older than its file."""
    status = os.stat(source)
    os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))


def _copy(source: str, target: str, follow: bool, above: tuple[tuple[int, ...], ...]) -> None:
    status = os.stat(source)
    if stat.S_ISDIR(status.st_mode):
        os.mkdir(target)
        above = (*above, status[1:3])
        for name in os.listdir(source):
            member = f"{source}/{name}"
            if os.path.islink(member) and not (follow and os.path.exists(member) and os.stat(member)[1:3] not in above):
                os.symlink(os.readlink(member), f"{target}/{name}")
            elif os.path.isfile(member) or os.path.isdir(member):
                _copy(member, f"{target}/{name}", follow, above)
                copy_times(member, f"{target}/{name}")
        return
    mode = 0o777 if status.st_mode & 0o100 else 0o666
    with (
        open(source, "rb", 0) as original,
        open(target, "xb", 0, opener=lambda name, flags: os.open(name, flags, mode)) as made,
    ):
        if sys.platform == "linux":
            with suppress(OSError):
                fcntl.ioctl(made, _FICLONE, original.fileno())
                return
            while os.sendfile(made.fileno(), original.fileno(), None, 1 << 26):
                pass
            return
    import shutil

    shutil.copyfile(source, target)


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
