"""A project's cache as one run, or one look at it, sees it: entries by key, and the objects that are really there."""

from __future__ import annotations

import json
import os
import threading
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ligase import formats, settings
from ligase.formats.facts import Scan
from ligase.kinds import scans
from ligase.notes import Note
from ligase.run.keys import KEY_VERSION
from ligase.run.report import Tally
from ligase.store import objects, stamps
from ligase.store.objects import Objects
from ligase.store.scratch import Pins, Scratch

if TYPE_CHECKING:
    from ligase.store.shared import Shared

_ROW_VERSION = 1


class Entry(NamedTuple):
    """What the cache holds for a key."""

    outputs: Mapping[str, tuple[Scan, tuple[str, ...]]]
    """For each field, its scan and its objects' names."""
    notes: tuple[Note, ...] = ()
    """Those that a Python step returned."""

    @property
    def objects(self) -> list[str]:
        return [name for _, names in self.outputs.values() for name in names]

    @property
    def all_notes(self) -> tuple[Note, ...]:
        return tuple(dict.fromkeys([*self.notes, *(note for scan, _ in self.outputs.values() for note in scan.notes)]))


class Details(NamedTuple):
    """How a key's last attempt went."""

    ingredients: dict[str, Any]
    command: str
    started: float
    seconds: float
    cpu_seconds: float
    peak_bytes: int
    attempts: int
    log: str | None
    """None if it printed nothing, and empty if the log is in another cache."""
    error: str | None


def is_index(key: str) -> bool:
    """An index's key is its recipe and its file's hash, joined by a hyphen. A step's is one hash."""
    return "-" in key


class Workspace:
    def __init__(self, project: Path, folder: Path) -> None:
        self.project, self.folder = project, folder
        self.cache = scans.cache_at(folder, afresh=True)
        self.version = f"{formats.RULES_VERSION}.{KEY_VERSION}.{_ROW_VERSION}"
        self.cache.require(dict.fromkeys(("steps", "details", "probes", "receipts"), self.version))
        self.objects = Objects(folder, scans.byte_hash)
        self.pins: Pins | None = None
        """Set during a run, which relies on what it finds, and drops what is damaged."""
        self.damaged: list[str] = []
        self.steps_elsewhere = False
        """Whether steps run on machines that take their inputs from the shared store, so that none is fetched here."""
        self.gone: set[str] = set()
        """Objects that the shared store was asked for, and could not give."""
        self.learnt: dict[str, Entry] = {}
        """Entries from the shared store, which the cache takes only once their provenance is in."""
        self.tally = Tally()
        self._store = settings.current().store
        self._fetched: dict[str, str] = {}
        self._sound: dict[str, str] = {}
        self._arriving: dict[str, threading.Lock] = {}
        self._lock = threading.Lock()

    @cached_property
    def shared(self) -> Shared | None:
        if not self._store:
            return None
        from ligase.store import shared

        return shared.at(self._store)

    def recall(self, key: str) -> str | None:
        return self.cache.get("probes", key)

    def remember(self, key: str, value: str) -> None:
        self.cache.put("probes", key, value)

    def prefetch(self, keys: Iterable[str]) -> None:
        """Read in one query the entries that are likely to be asked for."""
        self._fetched = self.cache.get_many("steps", keys)

    def entry(self, key: str) -> Entry | None:
        if key in self.learnt:
            return self.learnt[key]
        text = self._fetched.pop(key, None) or self.cache.get("steps", key)
        if text is None:
            return None
        rows, notes = json.loads(text)
        outputs = {}
        for field, row, names in rows:
            if (scan := scans.decode(self.cache, row)) is None:
                return None
            outputs[field] = scan, tuple(names)
        return Entry(outputs, tuple(Note(*note) for note in notes) if notes else ())

    def put(self, key: str, entry: Entry) -> None:
        rows = [(field, scans.encode(self.cache, scan), names) for field, (scan, names) in entry.outputs.items()]
        self.cache.put("steps", key, json.dumps([rows, entry.notes], separators=(",", ":")))
        self._fetched.pop(key, None)
        self.learnt.pop(key, None)

    def details(self, key: str, *, failed: bool = False) -> Details | None:
        text = self.cache.get("details", f"{key}.failed" if failed else key)
        return Details(*json.loads(text)) if text else None

    def put_details(self, key: str, details: Details) -> None:
        self.cache.put("details", f"{key}.failed" if details.error else key, json.dumps(details, separators=(",", ":")))

    def log_path(self, name: str) -> Path:
        return self.folder / "logs" / name

    def trust(self, name: str, stamp: str) -> None:
        """Note the stamp of an object whose bytes have just been hashed."""
        self._sound[name] = stamp
        self.cache.put("objects", name, stamp)

    def find(self, names: Sequence[str]) -> dict[str, str]:
        """The stamps of those of these objects that are there and sound. During a run, `gc` then leaves them be."""
        with self._lock:
            if self.pins and names:
                self.pins.add(names)
            if len(unknown := [name for name in names if name not in self._sound]) > 8:
                self._sound |= self.cache.get_many("objects", unknown)
            return {name: stamp for name in names if (stamp := self._stamp_if_sound(name))}

    def within_reach(self, names: Sequence[str]) -> dict[str, str]:
        """As `find`, for a step. One that runs elsewhere may have an object that is not here, whose stamp is empty."""
        afar = {name: "" for name in names if name not in self.gone} if self.steps_elsewhere else {}
        return afar | self.find(names)

    def has(self, names: Sequence[str]) -> bool:
        return self.find(names).keys() >= set(names)

    def paths(self, names: Sequence[str], fetching: bool = False) -> tuple[Path, ...]:
        """Where these objects are, if they are all there and sound."""
        if fetching and self.shared and not self.has(names):
            with closing(Scratch(self.folder)) as scratch:
                self.bring(names, scratch.folder)
        return tuple(Path(self.objects.path(name)) for name in names) if self.has(names) else ()

    def bring(self, names: Sequence[str], scratch: str) -> bool:
        """Fetch those of these objects that are not here. Whether all now are. Thread-safe."""
        assert self.shared
        for name in names:
            with self._arriving.setdefault(name, threading.Lock()):
                if self.has([name]) or name in self.gone:
                    continue
                if stamp := self.shared.fetch(name, self.objects, scratch):
                    self.trust(name, stamp)
                else:
                    self.gone.add(name)
        return self.has(names)

    def name_of(self, pipeline: str) -> str:
        """A pipeline's path from the cache: a project may move with its cache, and several projects may share one."""
        return os.path.relpath(self.project / pipeline, self.folder)

    def drop_receipts(self) -> None:
        for name in self.cache.rows("receipts"):
            self.cache.put("receipts", name, None)

    def _stamp_if_sound(self, name: str) -> str | None:
        path = self.objects.path(name)
        stamp = stamps.text_of(path)
        if stamp is None or stamp == (self._sound.get(name) or self.cache.get("objects", name)):
            return stamp
        if self.objects.is_sound(name):
            self.trust(name, stamp)
            return stamp
        if self.pins and os.path.lexists(path):
            self.damaged.append(name)
            objects.remove(path)
        return None
