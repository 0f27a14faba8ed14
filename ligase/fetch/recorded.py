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
from ligase.fetch import accounts, archives, journal, records, replies, requests, sharing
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
    account: str | None = None,
    publish: bool = False,
) -> Json:
    """A service's JSON reply, which is recorded the first time and replayed after. `.value` is what it holds.

    With a `body` the request is a POST. `secrets` is `{"name": value}`: each goes where `{name}` stands, or else in the
    URL, and is never written down. `as_of` replays the last record up to that day or moment, in UTC. `timeout` is how
    many seconds the service may stay silent. `account` tells apart requests whose credentials choose the answer.
    `publish` puts a notebook's query in the bundle though no step takes it.
    """
    journal.require_open()
    request, until = requests.build(url, params, body, headers, secrets, account), _until(as_of)
    if isinstance(timeout, bool) or not isinstance(timeout, int | float) or not timeout > 0:
        raise UsageError(f"timeout= takes a number of seconds, not {timeout!r}.")
    accounts.claim(request.key, request.shown, request.secrets)
    try:
        with naming(request.shown):
            row, path, outcome = _answer(request, until, timeout)
    except FetchError:
        accounts.release(request.key)
        raise
    notes = records.notes_of(row)
    retrieval = Retrieval(
        request.shown, QUERY, outcome, row.digest, row.retrieved, row.request, row.sent, (path,), notes
    )
    journal.add(retrieval, until, publish=publish)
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


def _bundled(replay: Replay, request: Request) -> Sequence[Fetched]:
    """The bundle's replies to a request.

    A value that may be a secret counts towards the key, and is blanked in the bundle's copy of the code. The blank
    stands for the author's value, so it gets the reply to the request that reads the same, if there is just one.
    """
    blanks = [value == f"{{{name}}}" for value, name in request.doubtful.items()]
    if request.key in replay.rows or not (blanks and all(blanks)):
        return replay.rows.get(request.key, ())
    alike = [rows for rows in replay.rows.values() if (rows[0].locator, rows[0].sent) == (request.shown, request.sent)]
    return alike[0] if len(alike) == 1 else ()


def _answer(request: Request, until: str, timeout: float) -> tuple[Fetched, Path, Outcome]:
    key, mode = request.key, settings.current().remote
    if _replaying and (until or mode != "refresh"):
        if not (row := _latest(_bundled(_replaying, request), until)):
            names = " or ".join(f"`{name}`" for name in sorted(set(request.doubtful.values())))
            why = f"Its author may have had another {names}" if names else "The pipeline is not the one that made it"
            raise FetchError(
                f"the bundle {_replaying.name} has no reply to this request. {why}. To ask the service instead, add "
                "--remote=refresh"
            )
        return row, _file(row, _replaying.bodies[row.digest].read_bytes()), "replayed"

    def recorded(rows: Sequence[Fetched]) -> Fetched | None:
        """What a service told a stranger is not its answer to one who has since signed in."""
        any_will_do = until or mode == "replay" or not request.secrets
        return _latest([row for row in rows if any_will_do or not records.is_anonymous(row)], until)

    if until or not records.is_due(key):
        rows = records.answers(key)
        if not recorded(rows) or records.is_worker():
            for theirs in sharing.replies(key, rows, until if rows else ""):  # a later one must not displace ours
                records.add(*theirs)
                rows.append(theirs[0])
        if row := recorded(rows):
            return row, _file(row), "replayed"
        if until:
            first = (
                f"The first is of {min(row.retrieved for row in rows)}" if rows else "Without as_of= it is asked now"
            )
            raise FetchError(f"there is no record of it up to {until}. {first}")
        if mode == "replay":
            raise FetchError("it has not been recorded, and --remote=replay asks for nothing. Run once without that")
    with records.alone(key):
        rows = records.answers(key)
        if mode != "refresh" and (row := recorded(rows)):  # another process has just asked
            return row, _file(row), "replayed"
        row, body = sharing.offer_reply(*_ask(request, timeout), first=mode != "refresh" and not rows)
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
        notes += [records.ANONYMOUS] * request.anonymous
        row = records.new_row(request.key, request.shown, QUERY, blake3(body).hexdigest(), notes)
        return row._replace(sent=request.sent), body

    return client.persist(request, attempt)


def file_of(retrieval: Retrieval) -> Path:
    """A reply that was declared earlier, for a bundle."""
    [path] = retrieval.paths
    if not records.is_intact(path):
        raise FetchError(f"the reply of {retrieval.locator} has changed since the pipeline was loaded. Load it again")
    tokens = [each.encode(errors="replace") for each in accounts.credentials() if len(each) >= requests.KEY_LENGTH]
    if tokens and any(map(path.read_bytes().__contains__, tokens)):
        raise FetchError(
            f"the reply of {retrieval.locator} holds a secret that another request is given, and a bundle would "
            "publish it. Log in with another HTTP client"
        )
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
