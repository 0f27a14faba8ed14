"""Compares a cache with the shared store, to send what that lacks, or to see that it lacks nothing."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

from ligase import settings
from ligase.fetch import sharing
from ligase.fetch.journal import QUERY
from ligase.run import step_rows, worker_caches
from ligase.run.records import Making, digest_of
from ligase.run.step_rows import StepRow
from ligase.run.upkeep import Amount
from ligase.run.worker_caches import Swept
from ligase.run.workspace import Workspace, is_index
from ligase.store.provenance import Fetched, Provenance
from ligase.store.shared import Shared, at, backends, rows

Verdict = Literal["published", "present", "diverged", "incomplete", "unsent"]

_SETTLED = ("published", "present")
_THREADS = 8
_BATCH = 500


class Pushed(NamedTuple):
    url: str
    published: int
    """Steps that it lacked, or whose objects it had lost."""
    present: int
    incomplete: int
    """Those that cannot be sent, as an object or the provenance is no longer here."""
    diverged: list[str]
    """Steps for which it keeps another result."""
    pins: int
    sent: Amount
    faults: list[str]
    trouble: str | None
    """Why not everything could be sent."""


class SharedStatus(NamedTuple):
    url: str | None
    backends: dict[str, bool]
    """Which kinds of store this installation can use."""
    trouble: str | None = None
    steps: int | None = None
    objects: Amount | None = None


def status(url: str | None) -> SharedStatus:
    url = url and backends.checked(url)
    known = SharedStatus(url, {"folder": True} | dict.fromkeys(backends.BUCKETS, backends.has_buckets()))
    if not url:
        return known
    if "://" in url and not backends.has_buckets():
        return known._replace(trouble=f"it needs {backends.INSTALL}")
    with closing(at(url)) as shared:
        steps = shared.ask(lambda store: sum(1 for _ in store.sizes(rows.prefix(step_rows.TABLE))))
        sizes = shared.ask(lambda store: list(store.sizes("objects")))
    objects = None if sizes is None else Amount(len(sizes), sum(sizes))
    return known._replace(trouble=shared.trouble(), steps=steps, objects=objects)


def push(project: Path, cache: Path, shared: Shared) -> Pushed:
    """From a cache, and from its workers' caches. A step that several of them know counts once."""
    verdicts: dict[str, Verdict] = {}
    diverged: dict[str, str] = {}
    pins = 0
    with _threads(shared) as pool:
        for folder in filter(_has_run, [cache, *worker_caches.within(cache)]) if shared.is_up() else ():
            with _opened(project, folder) as (workspace, provenance):
                keys = [key for key in workspace.cache.rows("steps") if verdicts.get(key) not in _SETTLED]
                pins += sharing.push(provenance)
                for key, row, verdict in _judged(pool, _push, workspace, provenance, keys):
                    verdicts[key] = verdict
                    if row.making and verdict == "diverged":
                        diverged[key] = row.making.record.produced.step
    counts = Counter(verdict for key, verdict in verdicts.items() if not is_index(key))
    sent = Amount(shared.counts["sent"], shared.counts["bytes sent"])
    tallied = counts["published"], counts["present"], counts["incomplete"]
    return Pushed(shared.url, *tallied, [*diverged.values()], pins, sent, [*shared.faults.values()], shared.trouble())


def sweep_workers(project: Path, cache: Path, shared: Shared | None, *, dry_run: bool) -> Swept:
    """Delete the caches of workers that have ended, if `push` would send nothing from them."""
    if not shared:
        return worker_caches.sweep(cache, partial(_is_empty, project), dry_run=dry_run)
    safe: set[str] = set()
    answers: set[Fetched] = set()

    def is_published(folder: Path) -> bool:
        if not _has_run(folder):
            return True
        with _opened(project, folder) as (workspace, provenance):
            keys = [key for key in workspace.cache.rows("steps") if key not in safe]
            verdicts = {key: verdict for key, _, verdict in _judged(pool, _compare, workspace, provenance, keys)}
            fetched = {row for rows in provenance.fetched().values() for row in rows}
        safe.update(key for key, verdict in verdicts.items() if verdict in _SETTLED)
        answers.update(filter(_is_shared, fetched - answers))
        return "unsent" not in verdicts.values() and fetched <= answers and not shared.trouble()

    with _threads(shared) as pool:
        return worker_caches.sweep(cache, is_published, dry_run=dry_run)


def _has_run(folder: Path) -> bool:
    return any(folder.glob("*.sqlite"))


def _is_empty(project: Path, folder: Path) -> bool:
    """As is the cache of a worker that was refused at its start."""
    if not _has_run(folder):
        return True
    with _opened(project, folder) as (workspace, provenance):
        return not (workspace.cache.rows("steps") or provenance.count() or provenance.fetched())


def _is_shared(answer: Fetched) -> bool:
    if answer.kind != QUERY:
        return not answer.accepted or bool(sharing.pin(answer.request))
    return any(row.digest == answer.digest for row, _ in sharing.replies(answer.request, (), answer.retrieved))


@contextmanager
def _opened(project: Path, folder: Path) -> Iterator[tuple[Workspace, Provenance]]:
    """A thousand workers' caches would be too many open files."""
    workspace = Workspace(project, folder)
    with closing(Provenance(folder)) as provenance:
        try:
            yield workspace, provenance
        finally:
            if folder != settings.current().cache:
                workspace.cache.close()


@contextmanager
def _threads(shared: Shared) -> Iterator[ThreadPoolExecutor]:
    pool = ThreadPoolExecutor(_THREADS)
    try:
        yield pool
    finally:
        shared.cancel.set()
        pool.shutdown(cancel_futures=True)
        shared.close()


def _judged(
    pool: ThreadPoolExecutor,
    judge: Callable[[Workspace, str, StepRow], Verdict],
    workspace: Workspace,
    provenance: Provenance,
    keys: list[str],
) -> Iterator[tuple[str, StepRow, Verdict]]:
    for start in range(0, len(keys), _BATCH):
        held = _rows(workspace, provenance, keys[start : start + _BATCH])
        yield from zip(held, held.values(), pool.map(partial(judge, workspace), held, held.values()), strict=True)


def _rows(workspace: Workspace, provenance: Provenance, keys: list[str]) -> dict[str, StepRow]:
    records = provenance.records(keys)
    sources = provenance.sources({record.produced.source for record in records.values()})
    held = {}
    for key in keys:
        if entry := workspace.entry(key):
            record = records.get((key, digest_of(entry)))
            making = record and Making(record, sources.get(record.produced.source or ""), workspace.details(key))
            held[key] = StepRow(entry, making)
    return held


def _compare(workspace: Workspace, key: str, row: StepRow) -> Verdict:
    shared, names = workspace.shared, row.entry.objects
    assert shared
    first = step_rows.look_up(workspace, key, step_rows.kinds_in(row.entry))
    if first and all(map(shared.has, first.entry.objects)):
        return _agreement(first, row)
    here = workspace.find(names)
    whole = (row.making or is_index(key)) and all(name in here or shared.has(name) for name in names)
    return "unsent" if whole else "incomplete"


def _push(workspace: Workspace, key: str, row: StepRow) -> Verdict:
    assert workspace.shared
    if (verdict := _compare(workspace, key, row)) != "unsent":
        return verdict
    sent = (workspace.shared.send(name, workspace.objects.path(name)) for name in workspace.find(row.entry.objects))
    if not (all(sent) and (first := step_rows.publish(workspace, key, row))):
        return "unsent"
    return "published" if first.entry == row.entry else _agreement(first, row)


def _agreement(first: StepRow, row: StepRow) -> Verdict:
    return "present" if digest_of(first.entry) == digest_of(row.entry) else "diverged"
