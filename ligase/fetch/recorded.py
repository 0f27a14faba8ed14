"""`lg.query`: a live service promises nothing of tomorrow, so its reply is kept, and replayed from then on."""

from __future__ import annotations

import datetime
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from blake3 import blake3

from ligase import settings
from ligase.errors import UsageError
from ligase.fetch import archives, journal, records, replies, requests, sharing
from ligase.fetch.errors import FetchError, naming
from ligase.fetch.journal import QUERY, Outcome, Retrieval
from ligase.fetch.requests import Request, Secrets
from ligase.kinds import scans
from ligase.kinds.datasets import Json
from ligase.kinds.location import caller
from ligase.store.errors import StoreError
from ligase.store.provenance import Fetched


class Replay(NamedTuple):
    """Replies that stand in for the cache's. They come from a stranger, so they are never added to it."""

    name: str
    rows: Mapping[str, Sequence[Fetched]]
    """By request, oldest first."""
    bodies: Mapping[str, Path]


_replaying: Replay | None = None


def replay_from(replay: Replay | None) -> None:
    global _replaying
    _replaying = replay


def query(
    url: str,
    params: Mapping[str, object] | None = None,
    body: object = None,
    headers: Mapping[str, str | None] | None = None,
    secrets: Secrets = None,
    *,
    as_of: str | datetime.date | None = None,
    timeout: float = 300,
) -> Json:
    """A service's JSON reply, which is recorded the first time and replayed after. `.value` is what it holds.

    With a `body` the request is a POST. `secrets` is `{"name": value}`: each goes where `{name}` stands, or else in the
    URL, and is never written down. `as_of` replays the last record up to that day or moment, in UTC. `timeout` is how
    many seconds the service may stay silent.
    """
    request, until = requests.build(url, params, body, headers, secrets), _until(as_of)
    if isinstance(timeout, bool) or not isinstance(timeout, int | float) or not timeout > 0:
        raise UsageError(f"timeout= takes a number of seconds, not {timeout!r}.")
    with naming(request.shown):
        row, path, outcome = _answer(request, until, timeout)
    notes = records.notes_of(row)
    retrieval = Retrieval(
        request.shown, QUERY, outcome, row.digest, row.retrieved, row.request, row.sent, (path,), notes
    )
    journal.add(retrieval, until)
    return Json((path,), shown=request.shown, loaded_at=str(caller()), notes=notes)


def _until(as_of: object) -> str:
    """What the time of a record may start with, at the latest."""
    if as_of is None:
        return ""
    with suppress(ValueError):
        when = datetime.datetime.fromisoformat(str(as_of))
        if re.fullmatch(r"\d{4}-\d\d-\d\d", str(as_of)):
            return str(as_of)
        utc = when.astimezone(datetime.UTC) if when.tzinfo else when
        return utc.replace(tzinfo=None).isoformat(timespec="milliseconds" if "." in str(as_of) else "seconds")
    raise UsageError(f'as_of= takes a day or a moment, such as "2026-10-22" or "2026-10-22T09:30:00Z", not {as_of!r}.')


def _latest(rows: Sequence[Fetched], until: str) -> Fetched | None:
    early = (row for row in reversed(rows) if row.retrieved[: len(until)] <= until)
    return max(early, key=lambda row: row.retrieved, default=None)


def _answer(request: Request, until: str, timeout: float) -> tuple[Fetched, Path, Outcome]:
    key, mode = request.key, settings.current().remote
    if _replaying and (until or mode != "refresh"):
        if not (row := _latest(_replaying.rows.get(key, ()), until)):
            raise FetchError(
                f"the bundle {_replaying.name} has no reply to this request, so the pipeline is not the one that made "
                "it. To ask the service instead, add --remote=refresh"
            )
        return row, _file(row, _replaying.bodies[row.digest].read_bytes()), "replayed"
    if until or not records.is_due(key):
        rows = records.answers(key)
        if not _latest(rows, until) or records.is_worker():
            for theirs in sharing.replies(key, rows, until if rows else ""):  # a later one must not displace ours
                records.add(*theirs)
                rows.append(theirs[0])
        if row := _latest(rows, until):
            return row, _file(row), "replayed"
        if until:
            first = (
                f"The first is of {min(row.retrieved for row in rows)}" if rows else "Without as_of= it is asked now"
            )
            raise FetchError(f"there is no record of it up to {until}. {first}")
        if mode == "replay":
            raise FetchError("it has not been recorded, and --remote=replay asks for nothing. Run once without that")
    with records.alone(key):
        if mode != "refresh" and (row := _latest(records.answers(key), "")):  # another process has just asked
            return row, _file(row), "replayed"
        row, body = sharing.offer_reply(*_ask(request, timeout), first=mode != "refresh")
        records.add(row, body)
    records.mark_asked(key)
    return row, _file(row, body), "recorded"


def _ask(request: Request, timeout: float) -> tuple[Fetched, bytes]:
    from ligase.fetch import http

    if request.lacking:
        raise FetchError(f"it has not been recorded, and the secret `{request.lacking[0]}` has no value. Give it one")
    client = http.Client(archives.interval_for(request), timeout=timeout)

    def attempt() -> tuple[Fetched, bytes]:
        reply = client.read(request, replies.MOST_BYTES, {"accept": "application/json"})
        try:
            body, notes = replies.canonical(reply, request.echoes)
        except replies.Unusable as error:
            raise http.complaint(str(error), reply, request, "It has not been recorded") from None
        row = records.new_row(request.key, request.shown, QUERY, blake3(body).hexdigest(), notes)
        return row._replace(sent=request.sent), body

    return client.persist(request, attempt)


def file_of(retrieval: Retrieval) -> Path:
    """A reply that was declared earlier, for a bundle."""
    [path] = retrieval.paths
    if not records.is_intact(path):
        raise FetchError(f"the reply of {retrieval.locator} has changed since the pipeline was loaded. Load it again")
    return path


def _file(row: Fetched, body: bytes | None = None) -> Path:
    """The reply as steps are handed it: a copy, which is made again if it is lost."""
    path = settings.current().cache / "derived" / f"{row.digest}.json"
    if body is None:
        if records.is_intact(path):
            return path
        with records.opened() as provenance:
            body = provenance.reply(row.digest) or b""
    if blake3(body).hexdigest() != row.digest:
        raise StoreError(
            f"the recorded reply of {row.locator} is damaged. Restore provenance.sqlite from a backup, or ask again "
            "with --remote=refresh"
        )
    return scans.keep(body, ".json")
