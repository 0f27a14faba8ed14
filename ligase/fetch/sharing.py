"""Pins and replies in the shared store, so that a lab, and the workers of one run, hold to one answer.

A source has one row, its first answer. Its bytes are not copied there, as the source has them. A query has a numbered
series of rows, which only grows, and each names its body among the objects. What the cache has comes first, so a warm
run asks the store nothing, and a colleague's `refresh` changes nobody else's results. Workers are the exception: they
must agree, whatever their caches hold, so they take the store's latest.
"""

from __future__ import annotations

import datetime
import tempfile
from collections.abc import Callable, Collection, Iterator
from itertools import count, takewhile
from typing import Any

from ligase import settings
from ligase.fetch import records
from ligase.fetch.journal import QUERY
from ligase.kinds import scans
from ligase.notes import WORDING
from ligase.store import shared
from ligase.store.objects import Objects
from ligase.store.provenance import Fetched, Provenance
from ligase.store.shared.parcels import is_name
from ligase.store.shared.shapes import shaped

_PINS, _REPLIES = "pins", "replies"


def pin(key: str) -> Fetched | None:
    store = shared.current()
    return store.row(_PINS, key, _decoder(key)) if store else None


def offer_pin(row: Fetched) -> Fetched | None:
    """The first answer that anyone has had from this source, which may be this one."""
    store = shared.current()
    return store.publish(_PINS, row.request, _value(row), _decoder(row.request)) if store else None


def replies(key: str, held: Collection[Fetched], until: str) -> Iterator[tuple[Fetched, bytes]]:
    """The store's other answers to a request, up to a time."""
    if store := shared.current():
        for row in _series(store, key):
            if row not in held and row.retrieved[: len(until)] <= until and (body := _body(store, row)) is not None:
                yield row, body


def offer_reply(row: Fetched, body: bytes, *, first: bool) -> tuple[Fetched, bytes]:
    """Add a reply to its series. If it was meant to be the `first`, and another has come since, gives that instead."""
    store = shared.current()
    if store and _send(store, row, body):
        if first:
            winner = store.publish(_REPLIES, f"{row.request}-0", _value(row), _decoder(row.request))
            if winner in (None, row):
                return row, body
            if winner and (theirs := _body(store, winner)) is not None:
                return winner, theirs
        _append(store, row, len(_series(store, row.request)))
    return row, body


def push(provenance: Provenance) -> int:
    """Offer every pin and reply that the cache has. Returns how many."""
    if not (store := shared.current()):
        return 0
    offered = 0
    for key, rows in provenance.fetched().items():
        if rows[0].kind != QUERY:
            offered += sum(bool(offer_pin(row)) for row in [row for row in rows if row.accepted][:1])
            continue
        there = _series(store, key)
        for row in rows:
            if _send(store, row, provenance.reply(row.digest) or b""):
                offered += row in there or _append(store, row, len(there))
    return offered


def _series(store: shared.Shared, key: str) -> list[Fetched]:
    rows = (store.row(_REPLIES, f"{key}-{number}", _decoder(key)) for number in count())
    return [row for row in takewhile(bool, rows) if row]


def _append(store: shared.Shared, row: Fetched, start: int) -> bool:
    for number in count(start):
        placed = store.publish(_REPLIES, f"{row.request}-{number}", _value(row), _decoder(row.request))
        if placed in (None, row):
            break
    return placed is not None


def _send(store: shared.Shared, row: Fetched, body: bytes) -> bool:
    path = scans.keep(body, ".json")
    return path.stem == row.digest and store.send(path.name, str(path))


def _body(store: shared.Shared, row: Fetched) -> bytes | None:
    with tempfile.TemporaryDirectory(dir=settings.current().cache) as folder:
        into, name = Objects(folder, scans.byte_hash), f"{row.digest}.json"
        if store.fetch(name, into, folder) is None:
            return None
        with open(into.path(name), "rb") as file:
            return file.read()


def _value(row: Fetched) -> dict[str, Any]:
    return row._asdict() | {"accepted": True}


def _decoder(key: str) -> Callable[[Any], Fetched]:
    def decode(value: Any) -> Fetched:
        row = shaped(Fetched, value)
        datetime.datetime.fromisoformat(row.retrieved)
        names = [row.digest, *row.files.split()]  # they become paths
        known = all(code in WORDING and isinstance(text, str) for code, text in records.notes_of(row))
        if not (row.request == key and known and all(map(is_name, names))):
            raise ValueError(key)
        return row

    return decode
