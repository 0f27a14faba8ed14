"""Stamps: what `stat` says of a file, which stands in for its content until it changes.

A stamp is inode, size, mtime and ctime. No program can set a ctime back, so an edit that keeps the size and restores
the mtime still moves the stamp. The one edit that would not is one made in the same tick of the file system's clock.
"""

from __future__ import annotations

import os
import stat
import time
from collections.abc import Iterator
from typing import NamedTuple

from blake3 import blake3

_TICK_NS = 20_000_000  # twice the slowest kernel tick
_COARSE_TICK_NS = 2_000_000_000  # where times are whole seconds, or FAT's two


class Stamp(NamedTuple):
    text: str
    size: int
    changed_ns: int


def stamp(path: str | os.PathLike[str]) -> Stamp:
    """The stamp of a file, or of a folder and all that it holds. Raises `OSError`."""
    status = os.stat(path)
    if not stat.S_ISDIR(status.st_mode):
        return Stamp(_text(status), status.st_size, status.st_ctime_ns)
    digest, size, changed = blake3(), 0, status.st_ctime_ns
    for name, member in _members(os.fspath(path), frozenset({(status.st_dev, status.st_ino)})):
        changed = max(changed, member.st_ctime_ns)
        size += 0 if stat.S_ISDIR(member.st_mode) else member.st_size
        digest.update(os.fsencode(f"{name[len(os.fspath(path)) :]}\0{_text(member)}\0"))
    return Stamp(digest.hexdigest(16), size, changed)


def text_of(path: str | os.PathLike[str]) -> str | None:
    """A stamp's text, or `None` for a file that is not there."""
    try:
        return stamp(path).text
    except (FileNotFoundError, NotADirectoryError):
        return None


def settle(taken: Stamp) -> bool:
    """Whether any edit from now on would move this stamp. Waits out a short tick to make it so."""
    tick = _TICK_NS if taken.changed_ns % 1_000_000_000 else _COARSE_TICK_NS
    left = taken.changed_ns + tick - time.time_ns()
    if 0 < left <= _TICK_NS:
        time.sleep(left / 1e9)
    return left <= _TICK_NS


def _text(status: os.stat_result) -> str:
    return f"{status.st_ino}:{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def _members(folder: str, above: frozenset[tuple[int, int]]) -> Iterator[tuple[str, os.stat_result]]:
    for name in sorted(os.listdir(folder)):
        path = os.path.join(folder, name)
        status = os.stat(path) if os.path.exists(path) else os.lstat(path)
        yield path, status
        if stat.S_ISDIR(status.st_mode) and (status.st_dev, status.st_ino) not in above:
            yield from _members(path, above | {(status.st_dev, status.st_ino)})
