"""Compares a cache with the shared store, and sends what that lacks."""

from __future__ import annotations

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from ligase.fetch import sharing
from ligase.run import step_rows
from ligase.run.records import Making, digest_of
from ligase.run.step_rows import StepRow
from ligase.run.upkeep import WORKERS, Amount
from ligase.run.workspace import Workspace
from ligase.store.provenance import Provenance
from ligase.store.shared import Shared, at, backends, rows

_THREADS = 8
_BATCH = 500


class Pushed(NamedTuple):
    url: str
    published: int
    """Steps and indexes that it lacked, or whose objects it had lost."""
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
        return known._replace(trouble=f"it needs obstore: {backends.INSTALL}")
    with closing(at(url)) as shared:
        steps = shared.ask(lambda store: sum(1 for _ in store.sizes(rows.prefix(step_rows.TABLE))))
        sizes = shared.ask(lambda store: list(store.sizes("objects")))
    objects = None if sizes is None else Amount(len(sizes), sum(sizes))
    return known._replace(trouble=shared.trouble(), steps=steps, objects=objects)


def push(project: Path, cache: Path, shared: Shared) -> Pushed:
    """From a cache, and from its workers' caches."""
    counts: Counter[str] = Counter()
    diverged: list[str] = []
    folders = [file.parent for pattern in ("", f"{WORKERS}/*/") for file in cache.glob(f"{pattern}cache.sqlite")]
    pool = ThreadPoolExecutor(_THREADS)
    try:
        for folder in folders if shared.is_up() else ():
            workspace = Workspace(project, folder)
            keys = list(workspace.cache.rows("steps"))
            with closing(Provenance(folder)) as provenance:
                counts["pins"] += sharing.push(provenance)
                for start in range(0, len(keys), _BATCH):
                    held = _rows(workspace, provenance, keys[start : start + _BATCH])
                    verdicts = pool.map(_push, [workspace] * len(held), held, held.values())
                    for row, verdict in zip(held.values(), verdicts, strict=True):
                        counts[verdict] += 1
                        diverged += [row.making.record.produced.step] if row.making and verdict == "diverged" else []
    finally:
        shared.cancel.set()
        pool.shutdown(cancel_futures=True)
        shared.close()
    sent = Amount(shared.counts["sent"], shared.counts["bytes sent"])
    tallied = counts["published"], counts["present"], counts["incomplete"]
    return Pushed(shared.url, *tallied, diverged, counts["pins"], sent, [*shared.faults.values()], shared.trouble())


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


def _push(workspace: Workspace, key: str, row: StepRow) -> str:
    shared, names = workspace.shared, row.entry.objects
    assert shared
    first = step_rows.look_up(workspace, key, step_rows.kinds_in(row.entry))
    if not (first and all(map(shared.has, first.entry.objects))):
        here = workspace.find(names)
        if not (row.making or "-" in key) or not all(name in here or shared.has(name) for name in names):
            return "incomplete"
        if not all(shared.send(name, workspace.objects.path(name)) for name in here):
            return "unsent"
        if not (first := step_rows.publish(workspace, key, row)):
            return "unsent"
        if first.entry == row.entry:
            return "published"
    return "present" if digest_of(first.entry) == digest_of(row.entry) else "diverged"
