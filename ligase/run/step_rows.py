"""A step's row in the shared store: its cache entry, with its provenance record so that no hit can lack one.

What a row says ends up in the names of files: objects, results, a step's inputs, a CRAM's sequences. So each such part
is checked here, as the row comes in, and a row that fails is not there.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from ligase.fetch import secrets
from ligase.formats.facts import Scan
from ligase.notes import WORDING, Note
from ligase.run import credentials
from ligase.run.records import Making, digest_of
from ligase.run.workspace import Details, Entry, Workspace, is_index
from ligase.store.objects import hash_of
from ligase.store.shared import parcels
from ligase.store.shared.shapes import plain, shaped

TABLE = "steps"

_DIGEST = re.compile("[0-9a-f]{64}")
_MD5 = re.compile("[0-9a-fA-F]{32}")
_SUFFIX = re.compile(r"[\w.]*")


class StepRow(NamedTuple):
    entry: Entry
    making: Making | None = None
    """None for an index."""


def look_up(workspace: Workspace, key: str, kinds: Mapping[str, str]) -> StepRow | None:
    """`kinds` is what the step gives, by field."""
    assert workspace.shared
    return workspace.shared.row(TABLE, f"{workspace.version}/{key}", decoder(key, kinds))


def publish(workspace: Workspace, key: str, row: StepRow) -> StepRow | None:
    """Offer a row whose objects are in the store. Gives the one in force, which is `row` itself if it is new there.

    An earlier row stands, unless its objects are lost or corrupt: everyone would then run its step again for ever.
    """
    shared, place, value = workspace.shared, f"{workspace.version}/{key}", _encode(workspace, key, row)
    assert shared
    if shared.create(TABLE, place, value):
        return row
    first = look_up(workspace, key, kinds_in(row.entry))
    if first and all(name in row.entry.objects or shared.has(name) for name in first.entry.objects):
        return first
    return row if shared.replace(TABLE, place, value) else None


def kinds_of(outputs: Iterable[Any]) -> dict[str, str]:
    return {output.field: output.kind for output in outputs}


def kinds_in(entry: Entry) -> dict[str, str]:
    return {field: scan.kind for field, (scan, _) in entry.outputs.items()}


def _encode(workspace: Workspace, key: str, row: StepRow) -> dict[str, Any]:
    outputs = {field: {"objects": names, "scan": scan.to_json()} for field, (scan, names) in row.entry.outputs.items()}
    making = None
    if row.making:
        record, source, details = row.making
        record = record._replace(notes=[(code, value) for code, value in record.notes])
        making = plain(Making(record, source, _portable(details)))
        found = credentials.noted(workspace.cache, key) | credentials.within(making, record.parameters)
        if found or "://" in json.dumps(making):
            making = _without_secrets(making, found)
    return {"outputs": outputs, "notes": plain(row.entry.notes), "making": making}


def decoder(key: str, kinds: Mapping[str, str]) -> Callable[[Any], StepRow]:
    def decode(value: Any) -> StepRow:
        outputs = {field: _output(each) for field, each in value["outputs"].items()}
        _require([(field, scan.kind) for field, (scan, _) in outputs.items()] == list(kinds.items()))
        entry = Entry(outputs, tuple(shaped(Note, note) for note in value["notes"]))
        _require(all(code in WORDING for code, _ in entry.notes))
        if value["making"] is None:
            _require(is_index(key))
            return StepRow(entry)
        record, source, details = shaped(Making, value["making"])
        _require(record.produced[:2] == (key, digest_of(entry)))
        _require(
            source is record.produced.source is None or (source and _DIGEST.fullmatch(record.produced.source or ""))
        )
        _require(all(code in WORDING for code, _ in record.notes))
        for named in (record.parameters, record.tools):
            _require(len({name for name, *_ in named}) == len(named))
        return StepRow(entry, Making(record, source, _portable(details)))

    return decode


def _portable(details: Details | None) -> Details | None:
    """A log stays where it was written. Only that there is one is told."""
    return details and details._replace(log=None if details.log is None else "", error=None)


def _output(value: Any) -> tuple[Scan, tuple[str, ...]]:
    scan, names = checked_scan(value["scan"]), tuple(value["objects"])
    _require(all(map(parcels.is_name, names)) and tuple(map(hash_of, names)) == scan.raw)
    return scan, names


def checked_scan(value: Any) -> Scan:
    scan = Scan.from_json(value)
    _require(0 < len(scan.raw) == len(scan.encodings) <= (2 if scan.kind == "Reads" else 1))
    _require(all(map(_DIGEST.fullmatch, (scan.canonical, scan.layout, *scan.raw))))
    _require(all(code in WORDING for code, _ in scan.notes))
    _require(all(_SUFFIX.fullmatch(encoding.format + encoding.suffix) for encoding in scan.encodings))
    if scan.kind == "Reference":
        _require(all(contig.md5 is None or _MD5.fullmatch(contig.md5) for contig in scan.facts.contigs))
    return scan


def _require(condition: object) -> None:
    if not condition:
        raise ValueError


def _without_secrets(value: Any, found: Mapping[str, str]) -> Any:
    if isinstance(value, str):
        return secrets.scrub_code(value, found)
    if isinstance(value, dict):
        return {name: _without_secrets(item, found) for name, item in value.items()}
    return [_without_secrets(item, found) for item in value] if isinstance(value, list) else value
