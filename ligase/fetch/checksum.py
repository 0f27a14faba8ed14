"""The MD5 of a file that is still being written.

MD5 is slower than a fast network, and cannot be split among cores. So it follows the download at its own pace, from the
page cache, and what is left of it at the end can go on while the file is read as its kind.
"""

from __future__ import annotations

import hashlib
import os
import threading
from concurrent.futures import Future
from pathlib import Path

_PIECE = 1 << 20


class Checksum:
    """It holds the file open, so the file may be renamed. `finish` or `abandon` must be called."""

    def __init__(self, path: Path) -> None:
        self.done = 0
        """How many bytes it has taken in."""
        self._result: Future[str] = Future()
        self._news = threading.Event()
        self._finished = self._abandoned = False
        descriptor = os.open(path, os.O_RDONLY)
        threading.Thread(target=self._follow, args=(descriptor,), name="ligase-md5", daemon=True).start()

    def grown(self) -> None:
        self._news.set()

    def finish(self) -> Future[str]:
        """Say that the file is whole."""
        self._finished = True
        self._news.set()
        return self._result

    def abandon(self) -> None:
        self._abandoned = True
        self._news.set()

    def _follow(self, descriptor: int) -> None:
        md5, buffer = hashlib.md5(usedforsecurity=False), memoryview(bytearray(_PIECE))
        try:
            with open(descriptor, "rb", buffering=0) as file:
                while not self._abandoned:
                    self._news.clear()
                    finished = self._finished  # before the read, or the last bytes could come between the two
                    if count := file.readinto(buffer):
                        md5.update(buffer[:count])
                        self.done += count
                    elif finished:
                        break
                    else:
                        self._news.wait()
            self._result.set_result(md5.hexdigest())
        except OSError as error:
            self._result.set_exception(error)
