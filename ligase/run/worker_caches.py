"""The caches that workers leave in a project's. One is deleted whole, once the shared store has all that it holds.

A worker locks its cache's file `worker`, names itself in it, and empties it as it ends.
"""

from __future__ import annotations

import os
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

from ligase.store import objects, stamps
from ligase.store.scratch import try_lock

WORKERS = "workers"
"""The folder, in a cache, that holds its workers' caches."""

_NOTE = "worker"
_SILENCE = 7 * 86_400


class Swept(NamedTuple):
    deleted: int = 0
    bytes: int = 0
    in_use: int = 0
    needed: int = 0
    """Those that may hold the only copy of something."""


def within(cache: Path) -> list[Path]:
    return sorted(note.parent for note in cache.glob(f"{WORKERS}/*/{_NOTE}"))


def open_note(folder: Path) -> IO[str]:
    return (folder / _NOTE).open("a+")


def holder(note: IO[str]) -> str:
    note.seek(0)
    return note.read()


def sign(note: IO[str], name: str) -> None:
    note.truncate(0)
    note.write(f"worker {name} (process {os.getpid()} on {socket.gethostname()})")
    note.flush()


def sign_off(note: IO[str]) -> None:
    with suppress(OSError):
        note.truncate(0)


def sweep(cache: Path, is_published: Callable[[Path], bool], *, dry_run: bool) -> Swept:
    sizes, in_use, needed = [], 0, 0
    for folder in within(cache):
        try:
            with open_note(folder) as note:
                if not try_lock(note.fileno()) or _may_be_running_elsewhere(note, folder):
                    in_use += 1
                    continue
                if any(folder.glob("rescued/*")) or not is_published(folder):
                    needed += 1
                    continue
                sizes.append(stamps.stamp(folder).size)
                # The note goes last: its lock keeps a new worker out, and by it a sweep that was cut off is resumed.
                for path in () if dry_run else sorted(folder.iterdir(), key=lambda path: path.name == _NOTE):
                    objects.remove(str(path))
        except PermissionError:  # another user's
            in_use += 1
            continue
        if not dry_run:
            with suppress(OSError):  # only now, as NFS keeps a file that is open
                folder.rmdir()
    return Swept(len(sizes), sum(sizes), in_use, needed)


def _may_be_running_elsewhere(note: IO[str], folder: Path) -> bool:
    """On some parallel file systems a lock is seen only on its own machine."""
    if not (text := holder(note)) or text.endswith(f" on {socket.gethostname()})"):
        return False
    return time.time() - max(path.lstat().st_mtime for path in folder.iterdir()) < _SILENCE
