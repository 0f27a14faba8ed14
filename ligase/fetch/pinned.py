"""`lg.remote`: a file from a source that promises to keep it, and a digest that holds the source to that.

The digest is the canonical one, which `ligase hash` prints, so a pin survives whatever leaves the meaning alone. With
no digest stated, the first answer stands in for one. What arrives must parse as its kind: unlike a user's own file, it
never falls back to its bytes.
"""

from __future__ import annotations

import inspect
import re
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from ligase import settings
from ligase.errors import InputError, UsageError
from ligase.fetch import accounts, archives, journal, records, replies, sharing
from ligase.fetch.archives import Source, Wanted
from ligase.fetch.errors import FetchError, Refused, Unreachable, naming
from ligase.fetch.journal import Outcome, Retrieval
from ligase.fetch.progress import Display
from ligase.fetch.requests import Secrets
from ligase.kinds import filenames, loaders, reading, scans
from ligase.kinds.datasets import KINDS, Dataset, loader_of
from ligase.notes import Note
from ligase.store import objects
from ligase.store.provenance import Fetched

if TYPE_CHECKING:
    from ligase.fetch.download import Arrival, Care
    from ligase.fetch.http import Client

Kind = TypeVar("Kind", bound=Dataset)

AT_ONCE = 6
_SORT_MEMORY = 160 << 20
_DECLARED = ("organism", "build", "frame", "samples")
_hashing = threading.Lock()
"""One pass at a time has all the cores, while other downloads go on."""


class Order(NamedTuple):
    source: Source
    kind: str
    digest: str | None
    options: Mapping[str, Any]
    """For the kind's loader."""


class Delivery(NamedTuple):
    dataset: Dataset
    retrieval: Retrieval


def remote(
    locator: str | Sequence[str],
    kind: type[Kind],
    digest: str | None = None,
    *,
    headers: Mapping[str, str | None] | None = None,
    secrets: Secrets = None,
    account: str | None = None,
    **dimensions: Any,
) -> Kind:
    """A file from `sra:`, `ncbi:`, `ensembl:` or an `https:` URL, downloaded once and held to `digest`.

    `dimensions` are those that the kind's loader takes. Paired `Reads` may be given as a list of two URLs. `headers`,
    `secrets` and `account` are as for `query`.
    """
    wanted = order(locator, kind, digest, dimensions, headers, secrets, account)
    [got] = deliver([wanted])
    if isinstance(got, InputError):
        raise got
    assert got
    if digest is None:
        print(
            f"note: {got.retrieval.locator} is held to its first answer. To hold it to that everywhere, add at "
            f'{got.dataset.loaded_at}\n    digest="{got.retrieval.digest}"',
            file=sys.stderr,
        )
    return got.dataset  # type: ignore[return-value]


def order(
    locator: object,
    kind: object,
    digest: object,
    options: Mapping[str, Any],
    headers: Mapping[str, str | None] | None = None,
    secrets: Secrets = None,
    account: str | None = None,
) -> Order:
    """Refuses what can be refused before a download that may take hours."""
    journal.require_open()
    name = getattr(kind, "kind", kind)
    if not isinstance(name, str) or name not in KINDS or not (load := _loader(name)):
        kinds = ", ".join(f"lg.{each}" for each in KINDS if _loader(each))
        raise UsageError(f"lg.remote takes the kind after the locator: one of {kinds}.")
    source = archives.parse(locator, name, headers, secrets, account)
    pin = None if digest is None else str(digest).strip().lower()
    if pin is not None and not re.fullmatch(r"[0-9a-f]{64}", pin):
        raise UsageError(
            f"the digest of {source.locator} is not 64 hex digits. It is what `ligase hash` prints, and no archive's "
            "MD5. Leave it out, and the right one is printed."
        )
    if options:
        takes = [each.name for each in inspect.signature(load).parameters.values() if each.kind is each.KEYWORD_ONLY]
        if stranger := next((each for each in options if each not in takes), None):
            raise UsageError(f"a remote {name} has no {stranger}=. It takes {', '.join(takes) or 'no dimensions'}.")
        loaders.declarations(**{each: options[each] for each in _DECLARED if each in options})
    accounts.claim(
        source.key, source.locator, {value: name for each in source.asked for value, name in each.secrets.items()}
    )
    return Order(source, name, pin, options)


def deliver(orders: Sequence[Order]) -> list[Delivery | InputError | None]:
    """Each order's dataset, or why there is none. None is for one that was not tried, as its server is down."""
    with records.opened() as provenance:
        known = provenance.fetched([each.source.key for each in orders])
    results: list[Delivery | InputError | None] = []
    for each in orders:
        try:
            results.append(None if records.is_due(each.source.key) else _at_hand(each, known.get(each.source.key, [])))
        except InputError as error:
            results.append(error)
    if places := [place for place, result in enumerate(results) if result is None]:
        for place, result in zip(places, _fetch_all([orders[place] for place in places]), strict=True):
            results[place] = result
    for each, result in zip(orders, results, strict=True):
        if isinstance(result, Delivery):
            journal.add(result.retrieval, result.retrieval.digest)
        else:
            accounts.release(each.source.key)
    return results


def _fetch_all(orders: Sequence[Order]) -> list[Delivery | InputError | None]:
    from concurrent.futures import ThreadPoolExecutor

    cancel, down = threading.Event(), threading.Event()

    def fetch(each: Order) -> Delivery | InputError | None:
        try:
            return None if down.is_set() else _fetch(each, display, cancel)
        except InputError as error:
            if isinstance(error, Unreachable):
                down.set()
            return error

    with Display() as display:
        if len(orders) == 1:
            return [fetch(orders[0])]
        pool = ThreadPoolExecutor(AT_ONCE, "ligase-fetch")
        try:
            return list(pool.map(fetch, orders))
        finally:
            cancel.set()
            pool.shutdown(wait=False, cancel_futures=True)


def _held(rows: Sequence[Fetched]) -> Fetched | None:
    return next((row for row in rows if row.accepted), None)


def _paths(names: Sequence[str]) -> list[Path]:
    folder = records.downloads()
    return [folder / name for name in names]


def _passes(order: Order, held: Fetched | None, row: Fetched) -> bool:
    if order.digest or not held:
        return order.digest in (None, row.digest)
    return row.digest == held.digest or row.files == held.files  # the same bytes may be read another way


def _at_hand(order: Order, rows: Sequence[Fetched]) -> Delivery | None:
    """From files that are here already, even one that failed its pin: its digest may since have been pasted."""
    held = _held(rows)
    if not (order.digest or held):
        return None
    for row in sorted(rows, key=lambda row: (_passes(order, held, row), row.retrieved), reverse=True):
        paths = _paths(row.files.split())
        if all(map(records.is_intact, paths)):
            dataset, digest = _load(order, paths)
            if _passes(order, held, row := row._replace(digest=digest)):
                return _delivery(order, dataset, row, "replayed")
    return None


def _fetch(order: Order, display: Display, cancel: threading.Event) -> Delivery:
    source = order.source
    with naming(source.locator), records.alone(source.key):
        rows = records.answers(source.key)
        if not _held(rows) and (theirs := sharing.pin(source.key)) and order.digest in (None, theirs.digest):
            records.add(theirs)
            rows.append(theirs)
        if not records.is_due(source.key) and (delivery := _at_hand(order, rows)):  # another has just fetched it
            return delivery
        try:
            names, notes, (dataset, digest) = _obtain(order, display, cancel)
        except FetchError as error:
            if order.digest and rows and all(row.digest != order.digest for row in rows):
                here = f"its pin is {order.digest}, and the copy here has {rows[-1].digest}"
                raise type(error)(f"{here}. In asking for another, {error}") from None
            raise
        row = records.new_row(source.key, source.locator, order.kind, digest, notes)._replace(files=" ".join(names))
        held = _held(rows)
        if held is None and _passes(order, None, row):
            held = sharing.offer_pin(row)
            if held and not order.digest:
                records.add(held)
        records.add(row._replace(accepted=(passes := _passes(order, held, row))))
    if not passes:
        raise FetchError(_mismatch(order, held, digest))
    records.mark_asked(source.key)
    before = next((each for each in reversed([*filter(None, [held]), *rows]) if each.digest == digest), row)
    moved = (Note("remote-bytes-moved", source.locator),) * (before.files != row.files)
    return _delivery(order, dataset, row, "recorded", moved)


def _obtain(
    order: Order, display: Display, cancel: threading.Event, *, patient: bool = False
) -> tuple[list[str], tuple[Note, ...], tuple[Dataset, str]]:
    """Download the files and read them. Those that are not the archive's, or not of their kind, are not kept.

    A first try takes short cuts. If one of them may be to blame for the outcome, a `patient` try takes none.
    """
    from ligase.fetch.download import Care

    arrivals, notes = _download(order.source, display, cancel, Care(patient, bool(order.digest) and not patient))
    names = [each.name for each in arrivals]
    loaded: tuple[Dataset, str] | FetchError
    try:
        loaded = _admit(order, names, cancel)
    except FetchError as error:
        loaded = error
    is_as_pinned = not isinstance(loaded, FetchError) and loaded[1] == order.digest
    sound = all(each.is_sound() and (is_as_pinned or not each.may_be_cut) for each in arrivals)
    if sound and not isinstance(loaded, FetchError):
        return names, notes, loaded
    for path in _paths(sorted(set(names) - records.files())):  # another source may have given the same bytes
        path.unlink(missing_ok=True)
    if sound and isinstance(loaded, FetchError):
        raise loaded
    return _obtain(order, display, cancel, patient=True)


def _download(
    source: Source, display: Display, cancel: threading.Event, care: Care
) -> tuple[list[Arrival], tuple[Note, ...]]:
    from ligase.fetch.http import Client

    if settings.current().remote == "replay":
        raise FetchError("it is not in the cache, and --remote=replay asks for nothing. Run once without that")
    client = Client(source.interval, cancel)
    files, notes = source.list(client)
    if lacking := [name for each in files for name in each.request.lacking]:
        raise FetchError(f"the secret `{lacking[0]}` has no value. Give it one")
    return [_download_one(source, each, place, client, display, care) for place, each in enumerate(files, 1)], notes


def _download_one(source: Source, wanted: Wanted, place: int, client: Client, display: Display, care: Care) -> Arrival:
    from ligase.fetch.download import download

    # In a worker's own cache, since a lock may not reach from one machine to another.
    parts = settings.current().cache / "fetched" / "partial"
    try:
        with display.meter(wanted.name) as meter:
            placed = wanted._replace(part=f"{source.key}.{place}")
            return download(placed, records.downloads(), parts, client, meter, care)
    except Refused as refusal:
        if refusal.code not in (404, 410):
            raise
        if wanted.otherwise:
            return _download_one(source, wanted.otherwise, place, client, display, care)
        raise FetchError(f"the server has no {wanted.name}. {archives.advice_when_absent(source.locator)}") from None


def _admit(order: Order, names: Sequence[str], cancel: threading.Event) -> tuple[Dataset, str]:
    """Read new files as their kind, while they are forced to disk."""
    from concurrent.futures import ThreadPoolExecutor

    paths = _paths(names)
    with ThreadPoolExecutor(1) as pool:
        synced = pool.submit(objects.sync, map(str, paths))
        try:
            with _hashing:
                loaded = _load(order, paths, cancel)
        except InputError as error:
            synced.exception()
            cause = re.sub(r"\. (Mend it|Check that)[^.]*(\.\w+)?\.$|\.$", "", str(error))
            raise FetchError(
                f"what came is not a sound {order.kind} ({cause}). Check the locator and the kind"
            ) from None
        synced.result()
    if not all(map(records.is_intact, paths)):
        raise FetchError("its file changed as it was saved. Is another run fetching it, on a disk that has no locks?")
    return loaded


def _load(order: Order, paths: Sequence[Path], cancel: threading.Event | None = None) -> tuple[Dataset, str]:
    """The dataset, and its canonical digest."""
    load, locator = _loader(order.kind), order.source.locator
    assert load
    try:
        dataset = load(*paths, **order.options)
        how = dataset.paths, dataset.kind, dataset.format
        reference = dataset.reference and dataset.reference.path
        scan = (scans.recall(*how) or scans.read(*how, reference, cancel=cancel, sort_memory=_SORT_MEMORY)).scan
        if any(note.code == "bytes-fallback" for note in scan.notes):
            reading.parsed(dataset, scan)
    except InputError as error:
        raise InputError(_renamed(str(error), paths, locator)) from None
    notes = tuple(note._replace(value=_renamed(note.value, paths, locator)) for note in dataset.notes)
    if dataset.kind == "Reads" and not dataset.listed:
        dataset = replace(dataset, sample=filenames.parse(order.source.name, paired=dataset.paired).sample)
    # A Json is hashed as bytes, so a pin that `ligase hash` gave holds it to those, and any other to its value.
    by_value = dataset.kind == "Json" and order.digest != scan.canonical
    digest = replies.digest_of_file(dataset.path) if by_value else scan.canonical
    return replace(dataset, shown=locator, notes=notes), digest


def _renamed(text: str, paths: Sequence[Path], locator: str) -> str:
    for name in (" and ".join(map(str, paths)), *map(str, paths)):
        text = text.replace(name, locator)
    return text


def _delivery(order: Order, dataset: Dataset, row: Fetched, outcome: Outcome, more: tuple[Note, ...] = ()) -> Delivery:
    notes, outcome = (*records.notes_of(row), *more), "pinned" if order.digest else outcome
    retrieval = Retrieval(
        row.locator, row.kind, outcome, row.digest, row.retrieved, row.request, "", dataset.paths, notes
    )
    return Delivery(replace(dataset, notes=(*dataset.notes, *notes)), retrieval)


def _mismatch(order: Order, held: Fetched | None, digest: str) -> str:
    expected = f"pinned    {order.digest}" if order.digest or not held else f"first     {held.digest}"
    promise = "its pin says" if order.digest or not held else f"it did on {held.retrieved[:10]}"
    unless = ", unless the pin is from `ligase hash`, and so of its bytes" * (
        order.kind == "Json" and bool(order.digest)
    )
    return (
        f"{order.source.locator} does not mean what {promise}\n  {expected}\n  now       {digest}\n"
        f"  Its content has changed, not only its layout{unless}. If the new content is what you want, give its digest."
    )


def _loader(kind: str) -> Callable[..., Dataset] | None:
    name = loader_of(kind).removeprefix("lg.")
    return None if kind == "Directory" else getattr(import_module("ligase"), name, None)
