"""`cache.sqlite`: tables of text by name, all of which can be worked out again.

So nothing here is ever migrated or repaired. A table whose format has moved is emptied, a row that fails its checksum
is not there, and a file that SQLite finds corrupt starts again empty. Writes are held back until `flush`.
"""

from __future__ import annotations

import json
import os
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args
from zlib import crc32

import apsw

from ligase.store.errors import StoreError, unusable

Table = Literal[
    "versions",  # table: the format that its rows were written in
    "files",  # path: its stamp, and the hash of its bytes
    "scans",  # kind and byte hashes: what a full pass gave
    "peeks",  # kind and paths: their stamps, and what their first records gave
    "dictionaries",  # hash: a list of contigs, which a cohort's scans share
    "probes",  # what keys remember between runs, such as tool versions
    "steps",  # key: outputs and notes
    "details",  # key: ingredients, command, time and memory
    "objects",  # name: its stamp when its bytes were last known to be right
    "latest",  # pipeline and node: what became of it in its last run
    "receipts",  # pipeline: the report of a run that would have nothing to do
]
TABLES: tuple[Table, ...] = get_args(Table)
T = TypeVar("T")

_SCHEMA_VERSION = 2
_DAMAGE = (apsw.CorruptError, apsw.NotADBError, apsw.SQLError, UnicodeDecodeError)
# Their rows are checked against a stamp or named by content, so one that another run has since replaced does no harm.
_MIRRORED = ("files", "scans", "peeks")
_SMALL_ROW = 2000
_MOST_HELD = 20_000


class Cache:
    """One connection, which threads may share. With no folder it lives in memory."""

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder
        self.was_damaged = False
        self._lock = threading.RLock()
        self._held: dict[Table, dict[str, str | None]] = {table: {} for table in TABLES}
        self._mirrors: dict[Table, dict[str, str]] = {}
        self._asked: Counter[Table] = Counter()
        self._versions: dict[Table, str] = {}
        self._path = os.path.join(folder, "cache.sqlite") if folder else ":memory:"
        try:
            if folder:
                make_folder(folder)
            self._db = apsw.Connection(self._path)
        except (OSError, apsw.Error) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            raise StoreError(f"cannot keep a cache in {folder}: {cause}. Name another folder with --cache") from None
        self._db.set_busy_timeout(60_000)
        self._db.transaction_mode = "IMMEDIATE"
        self._guarded(self._lay_out)
        self._inode = os.stat(self._path).st_ino if folder else 0

    def is_current(self) -> bool:
        """False once this is closed, or the file is deleted or replaced, as it may be between runs in a notebook."""
        try:
            return not self.folder or os.stat(self._path).st_ino == self._inode
        except OSError:
            return False

    def require(self, versions: Mapping[Table, object]) -> None:
        """Empty each of these tables whose rows were written under another version."""
        self._versions |= {table: str(version) for table, version in versions.items()}
        if any(self.get("versions", table) != self._versions[table] for table in versions):
            self.flush()
            self._guarded(self._renew, versions)

    def get(self, table: Table, name: str) -> str | None:
        held = self._held[table]
        with self._lock:
            if name in held:
                return held[name]
            if table in _MIRRORED and name in self._mirror(table):
                return self._mirrors[table][name]
            return self._select(f"SELECT name, value, sum FROM {table} WHERE name = ?", _bytes(name)).get(name)

    def get_many(self, table: Table, names: Iterable[str]) -> dict[str, str]:
        """The rows that exist, in one query. The names are ASCII."""
        self.flush()
        query = f"SELECT name, t.value, sum FROM json_each(?) j JOIN {table} t ON name = CAST(j.value AS BLOB)"
        return self._select(query, json.dumps(sorted(names)))

    def rows(self, table: Table, prefix: str = "") -> dict[str, str]:
        self.flush()
        start = _bytes(prefix)
        return self._select(
            f"SELECT name, value, sum FROM {table} WHERE name >= ? AND name < ?", start, start + b"\xff"
        )

    def put(self, table: Table, name: str, value: str | None) -> None:
        """Set a row, or with `None` delete it."""
        with self._lock:
            self._held[table][name] = value
            if table in self._mirrors:
                self._mirrors[table].pop(name, None)
            if len(self._held[table]) > _MOST_HELD:
                self.flush()

    def flush(self) -> None:
        """Commit what is held back. If that fails it is lost, so that no later commit can bring it in unawares."""
        with self._lock:
            if any(self._held.values()):
                try:
                    self._guarded(self._write)
                finally:
                    for rows in self._held.values():
                        rows.clear()

    @contextmanager
    def batch(self) -> Iterator[None]:
        """Commit these writes together, or raise. No other thread can flush them and meet the fault in our place."""
        with self._lock:
            yield
            self.flush()

    def check(self) -> None:
        """Read every page, and start again if any is damaged."""
        if self._guarded(lambda: self._db.pragma("quick_check")) != "ok":
            self._guarded(self._reset)

    def shrink(self) -> None:
        self.flush()
        with suppress(StoreError):  # it needs free space, and only saves space
            self._guarded(self._db.execute, "VACUUM")

    def close(self) -> None:
        with suppress(StoreError):  # all that is still held back is what was noticed in passing
            self.flush()
        self._db.close(True)
        self._inode = -1

    def _mirror(self, table: Table) -> dict[str, str]:
        """A table's small rows, all read at once when enough have been asked for singly to pay for that."""
        if table not in self._mirrors:
            self._asked[table] += 1
            asked = self._asked[table]
            if asked < 32 or asked & (asked - 1) or self._most_rows(table) > 100 * asked:
                return {}
            rows = self._select(f"SELECT name, value, sum FROM {table} WHERE length(value) < {_SMALL_ROW}")
            self._mirrors[table] = {name: value for name, value in rows.items() if name not in self._held[table]}
        return self._mirrors[table]

    def _most_rows(self, table: Table) -> int:
        return int(self._guarded(self._fetch, f"SELECT coalesce(max(rowid), 0) FROM {table}", ())[0][0])

    def _select(self, query: str, *values: str | bytes) -> dict[str, str]:
        return {
            name.decode(errors="surrogatepass"): value.decode(errors="surrogatepass")
            for name, value, checksum in self._guarded(self._fetch, query, values)
            if type(name) is type(value) is bytes and crc32(value, crc32(name)) == checksum
        }

    def _fetch(self, query: str, values: tuple[str | bytes, ...]) -> list[Any]:
        return self._db.execute(query, values).fetchall()

    def _renew(self, tables: Iterable[Table]) -> None:
        with self._db:  # asked again under the lock, or a run that starts beside another could empty its tables
            for table in tables:
                name, version = _bytes(table), _bytes(self._versions[table])
                row = (name, version, crc32(version, crc32(name)))
                if self._fetch("SELECT * FROM versions WHERE name = ?", (name,)) != [row]:
                    self._db.execute(f"DELETE FROM {table}; INSERT OR REPLACE INTO versions VALUES (?, ?, ?)", row)
                    self._mirrors.pop(table, None)

    def _write(self) -> None:
        with self._db:
            for table, rows in self._held.items():
                kept = [(_bytes(name), _bytes(value)) for name, value in rows.items() if value is not None]
                gone = [(_bytes(name),) for name, value in rows.items() if value is None]
                if kept:
                    summed = [(name, value, crc32(value, crc32(name))) for name, value in kept]
                    self._db.executemany(f"INSERT OR REPLACE INTO {table} VALUES (?, ?, ?)", summed)
                if gone:
                    self._db.executemany(f"DELETE FROM {table} WHERE name = ?", gone)

    def _guarded(self, action: Callable[..., T], *arguments: object) -> T:
        with self._lock:
            try:
                try:
                    return action(*arguments)
                except _DAMAGE:
                    self._reset()
                    return action(*arguments)
            except apsw.Error as error:
                raise unusable(self._path, error) from None

    def _lay_out(self) -> None:
        self._db.pragma("synchronous", "NORMAL")
        if self._db.pragma("user_version") == _SCHEMA_VERSION:
            return
        # Changing the journal takes a lock that SQLite does not wait for. Whoever holds it is making the same change.
        with suppress(apsw.BusyError):
            self._db.pragma("journal_mode", "WAL")
        with self._db:
            if self._db.pragma("user_version") != _SCHEMA_VERSION:
                for table in TABLES:
                    self._db.execute(f"DROP TABLE IF EXISTS {table}")
                    self._db.execute(f"CREATE TABLE {table} (name BLOB PRIMARY KEY, value BLOB, sum INT)")
                self._db.pragma("user_version", _SCHEMA_VERSION)

    def _reset(self) -> None:
        # In place and under SQLite's own locks, where deleting the file would strand another run that has it open.
        self.was_damaged = True
        self._db.config(apsw.SQLITE_DBCONFIG_RESET_DATABASE, 1)
        self._db.execute("VACUUM")
        self._db.config(apsw.SQLITE_DBCONFIG_RESET_DATABASE, 0)
        self._lay_out()
        self._held["versions"].update({str(table): version for table, version in self._versions.items()})


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")  # a file's name may be any bytes


def make_folder(folder: Path) -> None:
    if not folder.is_dir():
        folder.mkdir(parents=True, exist_ok=True)
        (folder / ".gitignore").write_text("*\n")
