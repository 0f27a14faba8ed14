"""Keeps a step from changing the user's files, without the cost of copying each for every step.

An input is protected in the first of these ways that can be had:

1. A link under a lease, which costs nothing: if anything opens the file for writing, the kernel holds that call and
   signals us, and the step is killed before it has written. A lease does not guard the file's name, but it does keep
   hold of the content, which is rescued if the name is lost.
2. A copy, for a folder and for a file that can have no lease, as far as `_ROOM` goes. A program can tell a shield,
   as when it keeps a lock file in its database's folder, and not all say why they then fail.
3. A link behind a shield: to the step's processes, the input is read-only.
4. A copy, of any size.

A step that runs into a lease or a shield is not failed there and then, because some programs open for writing what
they only read. It starts again with copies, and fails if it changes one.
"""

from __future__ import annotations

import errno
import fcntl
import os
import re
import shutil
import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import cache
from typing import BinaryIO

from ligase.run.execute.outputs import content_hash
from ligase.run.execute.processes import fork
from ligase.store import objects, stamps

Shield = Callable[[Collection[str]], None]

_ROOM = 64 << 20
_LEAST = 16 << 10  # what a file costs to copy, in bytes of a large one, however small it is
_MOST_LEASES = 500  # each takes a descriptor, of the 1,024 that a process usually has
_REFUSALS = (errno.EROFS, errno.EACCES, errno.EPERM, errno.EBUSY, errno.EXDEV)
_IN_OTHER_WORDS = r"read-?only|write?able|write (access|permission)|(not|to) (create|write|lock|open database)"
_LACKS_PRIVILEGE = r"\bs(et)?uid\b|no[ _]new[ _]priv"  # behind a shield, a setuid program gains nothing
_SEARCHED = 1 << 16


class Guard:
    """For one attempt. The process must handle SIGIO, by killing the step."""

    def __init__(self, store: str, spare: str, refuge: str, stand_ins: Collection[str]) -> None:
        """`spare` is a folder of no importance, on which to try the shields. What is rescued goes under `refuge`.

        `stand_ins` are the objects that are another machine's copies of the user's files, and must behave as those do.
        """
        self._store, self._spare, self._refuge, self._stand_ins = store, spare, refuge, stand_ins
        self._room = _ROOM
        self.rescued: dict[str, str] = {}
        """For each source that was deleted or replaced, where its content is now."""
        self._opened: set[str] = set()
        """The sources that something has tried to write to."""
        self._leases: dict[int, str] = {}
        self._shielded: dict[str, list[str]] = {}
        """For each source, its real paths."""
        self._copies: list[tuple[str, str, int, str]] = []

    @property
    def shields(self) -> bool:
        return bool(self._shielded)

    def place(self, source: str, name: str) -> None:
        is_object = source.startswith(self._store) and source not in self._stand_ins  # read-only, and can be remade
        if is_object or not self._needs_copy(source):
            os.symlink(source, name)
            return
        objects.copy(source, name, follow=True)
        objects.copy_times(source, name)  # so that even a write in this very tick moves its stamp
        self._copies.append((source, os.path.abspath(name), os.stat(name).st_ino, stamps.stamp(name).text))

    def enter_child(self, log: str) -> None:
        """In the step's process, before it does anything else. If it cannot be shielded, it ends as a refusal would."""
        try:
            if paths := {path for paths in self._shielded.values() for path in paths}:
                shield = _shield(self._spare)
                assert shield
                shield(paths)
        except OSError:
            with open(log, "a") as file:
                file.write(os.strerror(errno.EROFS))
            os._exit(1)

    def release(self) -> None:
        """Once the step has ended."""
        while self._leases:
            descriptor, source = self._leases.popitem()
            if sys.platform == "linux" and fcntl.fcntl(descriptor, fcntl.F_GETLEASE) == fcntl.F_UNLCK:
                self._opened.add(source)
            with open(descriptor, "rb", 0) as file:
                if not (_leads_to(source, descriptor) or source in self._stand_ins):
                    self._rescue(source, file)

    def must_repeat(self, log: str | None) -> bool:
        """Whether the step must be laid out and run again. `log` is given if it failed."""
        if log and self._shielded and _tells_of_refusal(log):
            self._opened.update(self._shielded)
        if not self._opened or self._opened <= {source for source, *_ in self._copies}:
            return False
        self._copies, self._shielded, self._room = [], {}, _ROOM
        return True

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
        if source in self._stand_ins:
            self._shielded[source] = []  # by its mode
        # A step that has opened one input for writing may go on to open them all, and each lease would stop it again.
        if not self._opened and self._lease(source):
            return False
        if not (paths := list(_writable(source))):
            return False
        if self._has_room(source) or not _shield(self._spare):
            return True
        self._shielded[source] = paths
        return False

    def _has_room(self, source: str) -> bool:
        """Takes the room."""
        files = sum(len(names) for _, _, names in os.walk(source)) or 1
        if (size := _LEAST * files) > self._room or (size := size + stamps.stamp(source).size) > self._room:
            return False
        self._room -= size
        return True

    def _rescue(self, source: str, content: BinaryIO) -> None:
        """Not back in its place, since it may be the user who has deleted or replaced it."""
        target = f"{self._refuge}/{os.urandom(4).hex()}/{os.path.basename(source)}"
        with suppress(OSError):
            os.makedirs(self._refuge, exist_ok=True)
            os.mkdir(os.path.dirname(target), 0o700)
            with open(target, "xb") as file:
                shutil.copyfileobj(content, file)
            if not os.path.isfile(source) or content_hash(source) != content_hash(target):
                self.rescued[source] = target
                return
        objects.remove(os.path.dirname(target))

    def _lease(self, source: str) -> bool:
        if sys.platform == "linux" and len(self._leases) < _MOST_LEASES:
            with suppress(OSError):
                descriptor = os.open(source, os.O_RDONLY)
                try:
                    fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
                except OSError:
                    os.close(descriptor)
                    raise
                self._leases[descriptor] = source
                return True
        return False


def _leads_to(path: str, descriptor: int) -> bool:
    try:
        return os.path.samestat(os.stat(path), os.fstat(descriptor))
    except OSError:
        return False


def _writable(source: str) -> Iterator[str]:
    """The real paths to shield: the source, and what its links and mounts lead to, if anything there can be changed."""
    tops = [os.path.realpath(source)]
    for top in tops:
        can_change = os.access(top, os.W_OK)
        folders = [top] if os.path.isdir(top) else []
        for folder in folders:
            for entry in os.scandir(folder):
                if entry.is_symlink() or (entry.is_dir() and os.path.ismount(entry)):
                    real = os.path.realpath(entry)
                    if (os.path.isfile(real) or os.path.isdir(real)) and real not in tops:
                        tops.append(real)
                    continue
                can_change = can_change or os.access(entry, os.W_OK)
                folders += [entry.path] if entry.is_dir() else []
        if can_change:
            yield top


@cache
def _shield(spare: str) -> Shield | None:
    """The first that this process is allowed to raise."""
    if sys.platform != "linux":
        return None
    from ligase.run.execute import shield

    for candidate in (shield.mounts, shield.landlock):
        if not (child := fork()):
            try:
                candidate([os.path.realpath(spare)])
                os._exit(0)
            finally:
                os._exit(1)
        if not os.waitpid(child, 0)[1]:
            return candidate
    return None


def _tells_of_refusal(log: str) -> bool:
    try:
        with open(log, "rb") as file:
            file.seek(max(0, os.path.getsize(log) - _SEARCHED))
            said = file.read().decode(errors="replace").lower()
    except FileNotFoundError:
        return False
    errors = (re.escape(os.strerror(number).lower()) for number in _REFUSALS)
    return bool(re.search("|".join([_IN_OTHER_WORDS, _LACKS_PRIVILEGE, *errors]), said))
