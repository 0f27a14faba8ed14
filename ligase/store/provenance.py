"""`provenance.sqlite`: how each result was made. Its tables are in the scripts that `MIGRATIONS` names.

None of this can be worked out again, so nothing here deletes or replaces a row, and a file that cannot be understood
is refused and left as it is. A record is filed under its step key and its output: a rerun that gives the same adds
nothing, and one that differs adds a record. The database keeps a rollback journal, so that at rest it is one file.
"""

from __future__ import annotations

import json
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import apsw

from ligase.store.errors import StoreError, unusable

MIGRATIONS = ("provenance.sql", "runs.sql", "fetched.sql")
"""The script that takes each version to the next, starting from an empty file. Only ever append to this."""
VERSION = len(MIGRATIONS)

_APPLICATION = int.from_bytes(b"Lgse")


class Produced(NamedTuple):
    key: str
    output: str
    step: str
    source: str | None
    template: str | None
    command: str | None
    seed: str | None
    conversion: str | None
    environment: str | None
    engine: str
    platform: str
    python: str
    key_version: int
    rules: int
    started: str
    seconds: float
    cpu_seconds: float
    peak_bytes: int
    cores: int
    attempts: int


class InputRow(NamedTuple):
    parameter: str
    item: int | None
    kind: str
    sample: str | None
    origin: str | None
    made_by: str | None
    content: str | None
    canonical: str | None


class ReferenceRow(NamedTuple):
    parameter: str
    organism: str | None
    build: str | None
    accession: str | None
    checksum: str | None
    fingerprint: str
    sequences: int
    length: int


class OutputRow(NamedTuple):
    field: str
    kind: str
    content: str
    suffix: str
    form: str
    canonical: str
    layout: str
    records: int | None


class Record(NamedTuple):
    """A row of `produced`, and its rows in each `produced_*` table."""

    produced: Produced
    parameters: Sequence[tuple[str, str]]
    tools: Sequence[tuple[str, str, bool]]
    inputs: Sequence[InputRow]
    references: Sequence[ReferenceRow]
    outputs: Sequence[OutputRow]
    notes: Sequence[tuple[str, str]]


class Made(NamedTuple):
    """What a write-up reads of a record."""

    produced: Produced
    parameters: tuple[tuple[str, str], ...]
    tools: tuple[tuple[str, str], ...]
    references: tuple[ReferenceRow, ...]
    files: tuple[tuple[str, str, str], ...]
    """The path, byte hash and canonical digest of each script or other file that the step names."""


class Run(NamedTuple):
    pipeline: str
    started: str
    seconds: float
    engine: str
    jobs: int
    outcome: str
    steps: int
    ran: int | None = None
    cached: int | None = None
    failed: int | None = None


class Fetched(NamedTuple):
    request: str
    locator: str
    kind: str
    sent: str
    retrieved: str
    digest: str
    rules: int
    files: str
    notes: str
    accepted: bool


def moment(seconds: float) -> str:
    """A time since the epoch, as the tables hold it."""
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds)) + f".{int(seconds % 1 * 1000):03}Z"


_NUMBERED = ("inputs", "references", "outputs", "notes")


class Provenance:
    def __init__(self, folder: Path) -> None:
        self._path = folder / "provenance.sqlite"
        with self._faults():
            self._db = apsw.Connection(str(self._path))
            self._db.set_busy_timeout(60_000)
            self._db.transaction_mode = "IMMEDIATE"
            if self._version() < VERSION:
                with self._db:
                    for script in MIGRATIONS[self._version() :]:
                        self._db.execute(Path(__file__).with_name(script).read_text())
                    self._db.pragma("application_id", _APPLICATION)
                    self._db.pragma("user_version", VERSION)

    def add(self, records: Sequence[Record], sources: Mapping[str, str]) -> None:
        """Commit these records together. They are on disk when this returns."""
        rows: dict[str, list[tuple[Any, ...]]] = {name: [] for name in Record._fields[1:]}
        head = f"INSERT INTO produced VALUES (NULL{', ?' * len(Produced._fields)}) ON CONFLICT DO NOTHING"
        with self._faults(), self._db:
            self._insert("INSERT OR IGNORE INTO sources VALUES (?, ?)", list(sources.items()))
            for record in records:
                self._insert(head, [record.produced])
                if self._db.changes():
                    number = self._db.last_insert_rowid()
                    for name, children in zip(rows, record[1:], strict=True):
                        if name in _NUMBERED:
                            rows[name] += [(number, position, *row) for position, row in enumerate(children)]
                        else:
                            rows[name] += [(number, *row) for row in children]
            for name, table in rows.items():
                if table:
                    self._insert(f"INSERT INTO produced_{name} VALUES (?{', ?' * (len(table[0]) - 1)})", table)

    def log(self, run: Run, steps: Sequence[tuple[str | None, ...]]) -> None:
        """Append a run, with the step, label, outcome, key and output of each step that ran or failed in it."""
        with self._faults(), self._db:
            self._insert(f"INSERT INTO runs VALUES (NULL{', ?' * len(Run._fields)})", [run])
            number = self._db.last_insert_rowid()
            rows = [(number, position, *row) for position, row in enumerate(steps)]
            self._insert("INSERT INTO run_steps VALUES (?, ?, ?, ?, ?, ?, ?)", rows)

    def find(self, keys: Collection[str]) -> dict[tuple[str | None, str | None], Made]:
        """The records of these keys, by key and output."""
        heads = self._among(f"SELECT {', '.join(Produced._fields)}, record FROM produced WHERE key", keys)
        numbers = [row[-1] for row in heads]
        parameters = self._children("name, value FROM produced_parameters WHERE", numbers)
        tools = self._children("tool, version FROM produced_tools WHERE", numbers)
        pins = self._children(f"{', '.join(ReferenceRow._fields)} FROM produced_references WHERE", numbers)
        references = {number: tuple(map(ReferenceRow._make, rows)) for number, rows in pins.items()}
        files = self._children("origin, content, canonical FROM produced_inputs WHERE parameter = '' AND", numbers)
        return {
            row[:2]: Made(
                Produced._make(row[:-1]),
                parameters.get(n, ()),
                tools.get(n, ()),
                references.get(n, ()),
                files.get(n, ()),
            )
            for row, n in zip(heads, numbers, strict=True)
        }

    def records(self, keys: Collection[str]) -> dict[tuple[str, str], Record]:
        """The whole records of these keys, as they were added, by key and output."""
        heads = self._among(f"SELECT {', '.join(Produced._fields)}, record FROM produced WHERE key", keys)
        numbers = [row[-1] for row in heads]
        tables = {name: self._children(f"* FROM produced_{name} WHERE", numbers) for name in Record._fields[1:]}
        found = {}
        for *head, number in heads:
            rows = {
                name: [row[2 if name in _NUMBERED else 1 :] for row in table.get(number, ())]
                for name, table in tables.items()
            }
            found[head[0], head[1]] = Record(
                Produced._make(head),
                rows["parameters"],
                [(tool, version, bool(declared)) for tool, version, declared in rows["tools"]],
                list(map(InputRow._make, rows["inputs"])),
                list(map(ReferenceRow._make, rows["references"])),
                list(map(OutputRow._make, rows["outputs"])),
                rows["notes"],
            )
        return found

    def inputs(self, keys: Collection[str]) -> set[str]:
        """The canonical digest of each loaded input that these keys' records name."""
        query = (
            "SELECT DISTINCT canonical FROM produced JOIN produced_inputs USING (record) WHERE made_by IS NULL AND key"
        )
        return {canonical for (canonical,) in self._among(query, keys)}

    def sources(self, digests: Collection[str | None]) -> dict[str, str]:
        return dict(self._among("SELECT digest, text FROM sources WHERE digest", digests))

    def add_fetched(self, row: Fetched, body: bytes | None = None) -> None:
        """Commit an answer, with its body if it is a query's."""
        with self._faults(), self._db:
            self._insert(f"INSERT OR IGNORE INTO fetched VALUES (NULL{', ?' * len(Fetched._fields)})", [row])
            if body is not None:
                self._insert("INSERT OR IGNORE INTO replies VALUES (?, ?)", [(row.digest, body)])

    def fetched(self, requests: Collection[str] | None = None) -> dict[str, list[Fetched]]:
        """The answers to these requests, or to all, in the order that they were added."""
        query = f"SELECT answer, {', '.join(Fetched._fields)} FROM fetched"
        with self._faults():
            rows = self._db.execute(query) if requests is None else self._among(f"{query} WHERE request", requests)
            found: dict[str, list[Fetched]] = {}
            for _, *row in sorted(rows):
                found.setdefault(row[0], []).append(Fetched._make(row))
        return found

    def reply(self, content: str) -> bytes | None:
        with self._faults():
            body: bytes | None = self._db.execute("SELECT body FROM replies WHERE content = ?", [content]).get
        return body

    def _among(self, query: str, values: Collection[object]) -> list[Any]:
        with self._faults():
            return self._db.execute(f"{query} IN (SELECT value FROM json_each(?))", [json.dumps([*values])]).fetchall()

    def _children(self, query: str, numbers: Sequence[int]) -> dict[int, tuple[Any, ...]]:
        found: dict[int, list[Any]] = {}
        for row in self._among(f"SELECT record, {query} record", numbers):
            found.setdefault(row[0], []).append(row[1:])
        return {number: tuple(rows) for number, rows in found.items()}

    def count(self) -> int:
        with self._faults():
            return int(self._db.execute("SELECT count(*) FROM produced").get)

    def check(self) -> None:
        """Read every page, and raise if any is damaged."""
        with self._faults():
            if (verdict := self._db.execute("PRAGMA quick_check(1)").get) != "ok":
                raise apsw.CorruptError(verdict)

    def close(self) -> None:
        self._db.close(True)

    def _insert(self, statement: str, rows: Sequence[tuple[Any, ...]]) -> None:
        try:
            self._db.executemany(statement, rows)
        except UnicodeEncodeError:  # a file's name may be any bytes, and SQLite's text may not
            legible = [[_legible(value) if isinstance(value, str) else value for value in row] for row in rows]
            self._db.executemany(statement.replace("INSERT INTO", "INSERT OR IGNORE INTO"), legible)

    def _version(self) -> int:
        query = "SELECT * FROM pragma_user_version, pragma_application_id, (SELECT count(*) FROM sqlite_schema)"
        version, application, tables = self._db.execute(query).get
        if version > VERSION:
            raise StoreError(
                f"{self._path} was written by a newer Ligase: it is of version {version}, and this release reads up "
                f"to {VERSION}. It has not been touched. Upgrade Ligase, or name another folder with --cache"
            )
        if tables and application != _APPLICATION:
            raise apsw.NotADBError("it is another program's database")
        return int(version)

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except (apsw.CorruptError, apsw.NotADBError) as error:
            raise StoreError(
                f"{self._path} is damaged ({error}). It has not been touched, as its records cannot be made again. "
                "Restore it from a backup, or move it aside to start a new one"
            ) from None
        except apsw.Error as error:
            raise unusable(self._path, error) from None


def _legible(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()
