"""What has been answered before. It is kept in `provenance.sqlite`, since no source need ever say it again."""

from __future__ import annotations

import fcntl
import json
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import starmap
from pathlib import Path

from ligase import formats, settings
from ligase.errors import InputError
from ligase.kinds import scans
from ligase.notes import Note
from ligase.store import scratch
from ligase.store.objects import hash_of
from ligase.store.provenance import Fetched, Provenance, moment

ANONYMOUS = Note("anonymous", "")
"""Among a reply's notes, and never shown: its request had no place for credentials."""

_refreshed: tuple[settings.Settings | None, set[str]] = (None, set())


@contextmanager
def opened() -> Iterator[Provenance]:
    folder = settings.current().cache
    if not folder.is_dir():
        scans.cache_at(folder, afresh=True)  # makes the folder, or says why it cannot
    with closing(Provenance(folder)) as provenance:
        yield provenance


def is_worker() -> bool:
    cache = settings.current().cache
    return cache.parent.name == "workers" and (cache / "worker").exists()


def downloads() -> Path:
    """Workers have databases of their own, and share the project's downloads: a cohort is fetched once."""
    cache = settings.current().cache
    return (cache.parents[1] if is_worker() else cache) / "fetched"


def answers(key: str) -> list[Fetched]:
    with opened() as provenance:
        return provenance.fetched([key]).get(key, [])


def files() -> set[str]:
    """The name of every download that is on record."""
    with opened() as provenance:
        return {name for rows in provenance.fetched().values() for row in rows for name in row.files.split()}


def add(row: Fetched, body: bytes | None = None) -> None:
    with opened() as provenance:
        provenance.add_fetched(row, body)


def new_row(key: str, locator: str, kind: str, digest: str, notes: Iterable[Note]) -> Fetched:
    noted = json.dumps(list(notes))
    return Fetched(key, locator, kind, "", moment(time.time()), digest, formats.RULES_VERSION, "", noted, True)


def notes_of(row: Fetched) -> tuple[Note, ...]:
    return tuple(note for note in starmap(Note, json.loads(row.notes)) if note != ANONYMOUS)


def is_anonymous(row: Fetched) -> bool:
    return list(ANONYMOUS) in json.loads(row.notes)


def is_due(key: str) -> bool:
    """Whether `refresh` has yet to ask this again. It asks once, so one pipeline never sees two answers."""
    now = settings.current()
    return now.remote == "refresh" and not (_refreshed[0] is now and key in _refreshed[1])


def mark_asked(key: str) -> None:
    global _refreshed
    if _refreshed[0] is not settings.current():  # a new object whenever anything is configured
        _refreshed = settings.current(), set()
    _refreshed[1].add(key)


def is_intact(path: Path) -> bool:
    """Whether a file that is named by the hash of its bytes is there, and has them. Reads it only if it has changed."""
    try:
        return scans.content_of(path) == hash_of(path.name)
    except InputError:
        return False


@contextmanager
def alone(key: str) -> Iterator[None]:
    """Keeps other threads and processes from fetching the same thing. The kernel drops the lock if its holder dies."""
    folder = downloads() / "partial"
    folder.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(folder / f"{key[:3]}.lock", os.O_RDWR | os.O_CREAT, 0o666)
    try:
        scratch.lock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
