"""The files that a run's steps need on one worker.

One that the worker can see is used where it lies. Any other is fetched once for all the worker's deputies, and kept,
with what their steps make, until the run ends or the disk runs short.
"""

from __future__ import annotations

import fcntl
import os
import shutil
import stat
import time
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple

from ligase.kinds.scans import byte_hash
from ligase.run.execute.cluster.order import Cargo
from ligase.run.execute.cluster.transit import Transit
from ligase.store import stamps
from ligase.store.errors import Refused, StoreError
from ligase.store.objects import Objects, hash_of, remove
from ligase.store.scratch import lock
from ligase.store.shared import Shared

_AT_ONCE = 8
_PATIENCE = 35.0
_KEPT_FREE = 0.25
_AMPLE = 200 << 30


class Held(NamedTuple):
    path: str
    stamp: str


class Holdings:
    def __init__(self, cache: str, shared: Shared | None, secret: bytes) -> None:
        self._cache, self._shared, self._secret = cache, shared, secret
        self._objects = Objects(cache, byte_hash)
        self._in_place: dict[tuple[str, str], str] = {}
        self._used: set[str] = set()
        for folder in ("sound", "arriving"):
            os.makedirs(f"{cache}/{folder}", exist_ok=True)
        self._uses = os.open(f"{cache}/uses", os.O_RDWR | os.O_CREAT, 0o600)

    def gather(self, cargo: Mapping[str, Cargo], enclosed: Mapping[str, bytes]) -> dict[str, Held]:
        """By the path that each has where the run is. What cannot be had is left out. All is kept until `let_go`."""
        held = {path: Held(path, stamp) for path, each in cargo.items() if (stamp := self._seen(path, each))}
        rest = {path: each for path, each in cargo.items() if path not in held}
        self._use(each.name for each in rest.values())
        self._make_room()
        held |= {path: found for path, each in rest.items() if (found := self._kept(each))}
        if absent := [path for path in rest if path not in held]:
            with ThreadPoolExecutor(_AT_ONCE) as threads:
                arrivals = threads.map(lambda path: self._get(rest[path], enclosed), absent)
                held |= {path: found for path, found in zip(absent, arrivals, strict=True) if found}
        return held

    def publish(self, names: list[str]) -> None:
        """Put what a step has made in the shared store."""
        assert self._shared
        self._use(names)
        for name in names:
            self._vouch(name)
            send(self._shared, name, self._objects.path(name))

    def let_go(self) -> None:
        self._used.clear()
        with suppress(OSError):
            fcntl.lockf(self._uses, fcntl.LOCK_UN)

    def _seen(self, path: str, cargo: Cargo) -> str | None:
        with suppress(OSError):
            if (now := stamps.text_of(path)) == cargo.stamp or now is None:
                return now
            # Some file systems number their inodes afresh on each machine. With no store, that is worth a reading.
            if not (self._shared or cargo.by_hand or (path, now) in self._in_place):
                self._in_place[path, now] = byte_hash(path)
            return now if self._in_place.get((path, now)) == hash_of(cargo.name) else None
        return None

    def _kept(self, cargo: Cargo) -> Held | None:
        path = self._objects.path(cargo.name)
        with suppress(OSError):
            status = os.stat(path)
            if os.readlink(f"{self._cache}/sound/{cargo.name}") == (stamp := stamps.text_of(path)):
                if cargo.executable and not status.st_mode & stat.S_IXUSR:
                    os.chmod(path, 0o555)
                    return Held(path, self._vouch(cargo.name))
                return Held(path, stamp)
        return None

    def _get(self, cargo: Cargo, enclosed: Mapping[str, bytes]) -> Held | None:
        name, partial = cargo.name, f"{self._cache}/arriving/{cargo.name}"
        with open(f"{partial}.lock", "w") as turn:
            lock(turn.fileno(), fcntl.LOCK_EX)
            if found := self._kept(cargo):  # another deputy has just got it
                return found
            if name in enclosed:
                with open(partial, "wb") as file:
                    file.write(enclosed[name])
                self._objects.put(partial, name)
            elif not (self._objects.is_sound(name) or (not cargo.by_hand and self._fetch(cargo, partial))):
                return None
            self._vouch(name)
            return self._kept(cargo)

    def _fetch(self, cargo: Cargo, partial: str) -> bool:
        if not (shared := self._shared):
            return False
        if cargo.sealed:
            return _patiently(shared, lambda: Transit(shared, self._secret).fetch(cargo, self._objects, partial))
        return _patiently(shared, lambda: bool(shared.fetch(cargo.name, self._objects, os.path.dirname(partial))))

    def _vouch(self, name: str) -> str:
        """Note the stamp of an object whose bytes have just been hashed."""
        stamp, note = stamps.stamp(self._objects.path(name)).text, f"{self._cache}/sound/{name}"
        remove(note)
        with suppress(FileExistsError):
            os.symlink(stamp, note)
        return stamp

    def _use(self, names: Iterable[str]) -> None:
        for name in names:
            self._used.add(name)
            with suppress(OSError):
                fcntl.lockf(self._uses, fcntl.LOCK_SH, 1, _byte(name))

    def _make_room(self) -> None:
        """Delete the oldest of what no step is using. The store has all of it."""
        if self._has_room():
            return
        notes = {}
        for note in os.scandir(f"{self._cache}/sound"):
            with suppress(FileNotFoundError):
                notes[note.name] = note.stat(follow_symlinks=False).st_mtime
        for name in sorted(notes.keys() - self._used, key=notes.__getitem__):
            with suppress(OSError):
                fcntl.lockf(self._uses, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, _byte(name))
                remove(f"{self._cache}/sound/{name}")
                remove(self._objects.path(name))
                fcntl.lockf(self._uses, fcntl.LOCK_UN, 1, _byte(name))
            if self._has_room():
                return

    def _has_room(self) -> bool:
        disk = shutil.disk_usage(self._cache)
        return disk.free > min(_KEPT_FREE * disk.total, _AMPLE)


def send(shared: Shared, name: str, path: str) -> None:
    insist(shared, lambda: shared.send(name, path))


def insist(shared: Shared, request: Callable[[], bool]) -> None:
    if not _patiently(shared, request):
        raise StoreError(shared.trouble())


_down_since: dict[Shared, float] = {}


def _patiently(shared: Shared, request: Callable[[], bool]) -> bool:
    """Here the store is no mere cache, and hours of work may be waiting for it. So a short outage is sat out, once."""
    while True:
        was_up = shared.is_up()
        if (done := request()) or (was_up and not shared.outage):
            _down_since.pop(shared, None)
            return done
        waited = time.monotonic() - _down_since.setdefault(shared, time.monotonic())
        if isinstance(shared.outage, Refused) or waited > _PATIENCE:
            raise StoreError(shared.trouble())
        time.sleep(0.2)


def _byte(name: str) -> int:
    return int(name[:15], 16)
