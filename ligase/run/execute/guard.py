"""Keeps a step from changing the user's files, without the cost of copying each for every step.

A file is handed over as a link, under a lease: if anything opens it for writing, the kernel holds that call and
signals us. The step is then killed before it has written, and starts again with a copy. It is not failed there and
then, because some programs, such as SQLite, open for writing what they only read.

What no lease can cover is copied from the start, as far as `_ROOM` goes: a folder, whose files can be deleted without
being opened, and a file on a system that has no leases.
"""

from __future__ import annotations

import fcntl
import os
import stat
import sys
from contextlib import suppress

from ligase.run.execute.outputs import content_hash
from ligase.store import objects, stamps

_ROOM = 64 << 20
_LEAST = 16 << 10  # what a file costs to copy, in bytes of a large one, however small it is
_MOST_LEASES = 500  # each takes a descriptor, of the 1,024 that a process usually has


class Guard:
    """For one attempt. The process must handle SIGIO, by killing the step."""

    def __init__(self, store: str) -> None:
        self._store = store
        self._opened: set[str] = set()
        """The sources that something has tried to write to."""
        self._leases: dict[int, str] = {}
        self._copies: list[tuple[str, str, int, str]] = []
        self._room = _ROOM

    def place(self, source: str, name: str) -> None:
        if source.startswith(self._store) or not self._needs_copy(source):  # an object is read-only, and can be remade
            os.symlink(source, name)
            return
        objects.copy(source, name, follow=True)
        objects.copy_times(source, name)  # so that even a write in this very tick moves its stamp
        self._copies.append((source, os.path.abspath(name), os.stat(name).st_ino, stamps.stamp(name).text))

    def release(self) -> bool:
        """Once the step has ended. Says whether it must be laid out and run again."""
        broken = {
            source
            for descriptor, source in self._leases.items()
            if sys.platform == "linux" and fcntl.fcntl(descriptor, fcntl.F_GETLEASE) == fcntl.F_UNLCK
        }
        while self._leases:
            os.close(self._leases.popitem()[0])
        if broken:
            self._opened |= broken
            self._copies, self._room = [], _ROOM
        return bool(broken)

    def altered(self) -> str | None:
        """A source whose copy the step has changed. It is free to delete or replace a copy, as it is a link."""
        for source, copy, inode, stamp in self._copies:
            now = stamps.text_of(copy)
            if (
                now not in (stamp, None)
                and os.stat(copy).st_ino == inode
                and content_hash(copy) != content_hash(source)
            ):
                return source
        return None

    def _needs_copy(self, source: str) -> bool:
        if source in self._opened:
            return True
        status = os.stat(source)
        if stat.S_ISDIR(status.st_mode):
            files = [os.path.join(parent, name) for parent, _, names in os.walk(source) for name in names]
            if self._has_room(source, stamps.stamp(source).size + _LEAST * len(files)):
                return True
            for file in files:
                if os.path.isfile(file):
                    self._lease(file, source)
            return False
        # A step that has opened one input for writing may go on to open them all.
        if not self._opened and self._lease(source, source):
            return False
        if self._has_room(source, status.st_size + _LEAST):
            return True
        if self._opened:
            self._lease(source, source)
        return False

    def _has_room(self, source: str, size: int) -> bool:
        """Takes the room. What cannot be written to needs none."""
        if size > self._room or not os.access(source, os.W_OK):
            return False
        self._room -= size
        return True

    def _lease(self, file: str, source: str) -> bool:
        if sys.platform == "linux" and len(self._leases) < _MOST_LEASES:
            with suppress(OSError):
                descriptor = os.open(file, os.O_RDONLY)
                try:
                    fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
                except OSError:
                    os.close(descriptor)
                    raise
                self._leases[descriptor] = source
                return True
        return False
