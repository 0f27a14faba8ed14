"""A run's folder under `tmp/`, and how runs and `gc` keep out of each other's way.

Every lock is one that the kernel drops when its holder dies, so there is never one to clear.

- A run holds a lock on its folder's `pins` file. A folder whose lock is free is a dead run's, and is swept away.
- Before a run relies on an object it appends the name to `pins`, sharing the store's lock while it writes. `gc` holds
  that lock alone while it reads the pins and deletes. So a pinned object that is there, stays.
- A run claims a key by locking one byte of `claims`. That only saves two runs from doing the same work.
"""

from __future__ import annotations

import errno
import fcntl
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ligase.store.objects import remove

_PREFIX = "run-"
_NAME_BYTES = 6


class Pins:
    """Any process of a run may open its pins."""

    def __init__(self, cache: str | Path, folder: str) -> None:
        self._store = _open(os.path.join(cache, "lock"))
        self._file = _open(os.path.join(folder, "pins"), os.O_APPEND)

    def add(self, names: Iterable[str]) -> None:
        lock(self._store, fcntl.LOCK_SH)
        try:
            os.write(self._file, "".join(f"{name}\n" for name in names).encode())
        finally:
            lock(self._store, fcntl.LOCK_UN)

    def close(self) -> None:
        os.close(self._store)
        os.close(self._file)


class Scratch:
    """One run's folder."""

    def __init__(self, cache: Path) -> None:
        self.folder = os.path.join(cache, "tmp", _PREFIX + os.urandom(_NAME_BYTES).hex())
        with exclusive(cache):
            sweep(cache)
            os.makedirs(self.folder)
            self._alive = _open(os.path.join(self.folder, "pins"))
            lock(self._alive, fcntl.LOCK_EX)
        self.pins = Pins(cache, self.folder)
        self._claims = _open(os.path.join(cache, "claims"))

    def claim(self, key: str) -> bool:
        """False while another run is working on this key."""
        return try_lock(self._claims, 1, int(key[:15], 16))

    def release(self, key: str) -> None:
        with suppress(OSError):
            fcntl.lockf(self._claims, fcntl.LOCK_UN, 1, int(key[:15], 16))

    def close(self) -> None:
        os.close(self._claims)
        self.pins.close()
        os.close(self._alive)
        remove(self.folder)


@contextmanager
def exclusive(cache: Path) -> Iterator[None]:
    """While this is held no run starts, and none pins an object."""
    descriptor = _open(os.path.join(cache, "lock"))
    try:
        lock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        lock(descriptor, fcntl.LOCK_UN)
        os.close(descriptor)


def pinned(cache: Path) -> set[str]:
    """What the runs in progress rely on."""
    names: set[str] = set()
    for folder, alive in _runs(cache):
        with suppress(FileNotFoundError):
            names.update(Path(folder, "pins").read_text().split() if alive else ())
    return names


def sweep(cache: Path) -> None:
    """Remove what dead runs have left. Hold `exclusive`."""
    for folder, alive in _runs(cache):
        if not alive:
            remove(folder)


def running(cache: Path) -> int:
    return sum(alive for _, alive in _runs(cache))


def lock(descriptor: int, operation: int) -> None:
    """`flock`, on the file systems that have it. Some parallel ones are mounted without."""
    try:
        fcntl.flock(descriptor, operation)
    except OSError as error:
        if error.errno not in (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP):
            raise


def try_lock(descriptor: int, length: int = 0, start: int = 0) -> bool:
    """False if another process has these bytes. The lock is the kernel's, so one that dies leaves none to clear."""
    try:
        fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB, length, start)
    except OSError as error:
        return error.errno not in (errno.EACCES, errno.EAGAIN)  # else the file system has no locks
    return True


def _runs(cache: Path) -> Iterator[tuple[str, bool]]:
    for folder in (cache / "tmp").glob(_PREFIX + "[0-9a-f]" * 2 * _NAME_BYTES):
        try:
            with open(folder / "pins") as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            alive = False
        except OSError as error:
            alive = not isinstance(error, FileNotFoundError)
        yield str(folder), alive


def _open(path: str, flags: int = 0) -> int:
    return os.open(path, os.O_RDWR | os.O_CREAT | flags, 0o666)
