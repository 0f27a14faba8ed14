"""A shared store in a folder, as on NFS or Lustre. It takes no lock: a file is linked or renamed into place whole.

What is made inside takes its group and permissions from the store's own folder, not from whoever makes it. Otherwise
the first person to use a lab's store would shut the others out of it.
"""

from __future__ import annotations

import errno
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from ligase.store.errors import Refused, Unreachable
from ligase.store.shared.backends import CHUNK, SMALL

_REFUSALS = (errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOSPC, errno.EDQUOT, errno.ENOTDIR)
_NO_LINKS = (errno.EPERM, errno.EOPNOTSUPP, errno.ENOSYS)


class Folder:
    def __init__(self, root: str) -> None:
        self._root = root
        self._was_there = False

    def probe(self) -> None:
        """A folder that is yet to be made is an empty store, if the one above it is there."""
        with self._faults():
            if self._was_there or os.path.lexists(self._root):
                os.scandir(self._root).close()
                self._was_there = True
            elif not os.path.isdir(above := os.path.dirname(self._root)):
                raise Unreachable(f"there is no folder {above}. Mount it or make it")

    def read(self, path: str) -> bytes | None:
        chunks = self.stream(path)
        return None if chunks is None else b"".join(chunks)

    def stream(self, path: str) -> Iterator[bytes] | None:
        with self._faults():
            try:
                return self._chunks(open(f"{self._root}/{path}", "rb", 0))
            except FileNotFoundError:
                self._require_root()
                return None

    def size(self, path: str) -> int | None:
        with self._faults():
            try:
                return os.stat(f"{self._root}/{path}").st_size
            except FileNotFoundError:
                self._require_root()
                return None

    def create(self, path: str, data: bytes) -> bool:
        target = f"{self._root}/{path}"
        with self._faults(), self._staged(target, [data]) as partial:
            try:
                os.link(partial, target)
            except FileExistsError:
                return os.stat(partial).st_nlink > 1  # NFS may repeat a request that had succeeded
            except OSError as error:
                if error.errno not in _NO_LINKS:
                    raise
                if os.path.lexists(target):
                    return False
                os.rename(partial, target)  # two may both win, which costs only work
        return True

    def write(self, path: str, chunks: Iterable[bytes], size: int) -> None:
        target = f"{self._root}/{path}"
        with self._faults(), self._staged(target, chunks) as partial:
            os.rename(partial, target)

    def delete(self, path: str) -> None:
        with self._faults(), suppress(FileNotFoundError):
            os.unlink(f"{self._root}/{path}")

    def sizes(self, prefix: str) -> Iterator[int]:
        for parent, _, names in os.walk(f"{self._root}/{prefix}"):
            with self._faults():
                yield from (os.stat(f"{parent}/{name}").st_size for name in names if not name.startswith("."))

    def _chunks(self, file: BinaryIO) -> Iterator[bytes]:
        with file, self._faults():
            while chunk := file.read(CHUNK):
                yield chunk

    @contextmanager
    def _staged(self, target: str, chunks: Iterable[bytes]) -> Iterator[str]:
        folder = os.path.dirname(target)
        partial = f"{folder}/.partial-{os.urandom(8).hex()}"
        self._make(folder)
        try:
            with open(partial, "xb") as file:
                file.writelines(chunks)
                self._open_up(partial, 0o444)
                # A small file that a crash leaves empty is refused on reading, and costs little to send again.
                if file.tell() > SMALL:
                    file.flush()
                    os.fsync(file.fileno())
            yield partial
        finally:
            with suppress(OSError):
                os.unlink(partial)

    def _make(self, folder: str) -> None:
        if os.path.isdir(folder):
            return
        if folder == self._root:
            self._require_root()
        else:
            self._make(os.path.dirname(folder))
        with suppress(FileExistsError):
            os.mkdir(folder)
            # Not sticky: a row or an object that one person wrote is written again by another.
            self._open_up(folder, stat.S_ISGID | 0o777)
        self._was_there = True

    def _open_up(self, path: str, bits: int) -> None:
        """Give a path the root's group, and those of these permissions that the root has."""
        root = os.stat(self._root)
        if not root.st_mode & stat.S_ISGID and root.st_gid != os.getegid():
            with suppress(OSError):  # we may be let in without being of its group
                os.chown(path, -1, root.st_gid)
        with suppress(OSError):  # not every file system has permissions
            os.chmod(path, root.st_mode & bits)

    def _require_root(self) -> None:
        if self._was_there and not os.path.isdir(self._root):
            raise Unreachable("its folder has gone")

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise (Refused if error.errno in _REFUSALS else Unreachable)(error.strerror or str(error)) from None
