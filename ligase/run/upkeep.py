"""Looks after a cache: says what it holds, checks that, and deletes what is not needed.

An object is *reached* if a pipeline needs it as that is now written, or needed it when it last ran and the pipeline's
file is still there. Provenance and derived inputs are never deleted, nor is what a run in progress has pinned.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Literal, NamedTuple

from ligase.run import credentials, history
from ligase.run.worker_caches import WORKERS
from ligase.run.workspace import Workspace, is_index
from ligase.store import objects, scratch, stamps
from ligase.store.errors import StoreError
from ligase.store.objects import hash_of
from ligase.store.provenance import Provenance

Role = Literal["unreached", "intermediate", "output"]
ROLES: tuple[Role, ...] = ("unreached", "intermediate", "output")
"""In the order that they are given up."""


class Amount(NamedTuple):
    objects: int = 0
    bytes: int = 0


class Held(NamedTuple):
    name: str
    role: Role
    bytes: int
    stored_ns: int


class StoreStatus(NamedTuple):
    cache: Path
    outputs: Amount
    intermediates: Amount
    unreached: Amount
    other_bytes: int
    """Databases, logs and derived inputs."""
    steps: int
    records: int
    running: int
    pipelines: list[str]


class Verified(NamedTuple):
    checked: Amount
    damaged: list[str]
    """Objects whose bytes were not what their names say. They have been deleted."""
    faults: list[str]
    """What is wrong with a database."""


class Collected(NamedTuple):
    deleted: Amount
    kept: Amount
    in_use: int
    """How many objects were spared for a run in progress."""
    dry_run: bool
    names: list[str]


def status(workspace: Workspace) -> StoreStatus:
    folder = workspace.folder
    held = _held(workspace, _reached(workspace, {}))
    unreached, intermediates, outputs = (_amount(each for each in held if each.role == role) for role in ROLES)
    others = [path for path in folder.iterdir() if path.name not in ("objects", "tmp", WORKERS)]
    paths = {
        os.path.relpath(folder / path) for _, path, _ in history.everything(workspace.cache) if (folder / path).exists()
    }
    with closing(Provenance(folder)) as provenance:
        records = provenance.count()
    steps = sum(not is_index(key) for key in workspace.cache.rows("steps"))
    other_bytes = sum(map(_size, others))
    return StoreStatus(
        folder, outputs, intermediates, unreached, other_bytes, steps, records, scratch.running(folder), sorted(paths)
    )


def verify(workspace: Workspace, jobs: int) -> Verified:
    from concurrent.futures import ThreadPoolExecutor

    faults = []
    workspace.cache.check()
    if workspace.cache.was_damaged:
        faults.append("cache.sqlite was damaged, and has been started again")
    try:
        with closing(Provenance(workspace.folder)) as provenance:
            provenance.check()
    except StoreError as error:
        faults.append(str(error))
    held, store = _held(workspace, {}), workspace.objects
    pool = ThreadPoolExecutor(jobs)
    try:
        sound = list(pool.map(store.is_sound, [each.name for each in held]))
    finally:
        pool.shutdown(cancel_futures=True)
    damaged = [
        each.name for each, ok in zip(held, sound, strict=True) if not ok and os.path.lexists(store.path(each.name))
    ]
    for name in damaged:
        objects.remove(store.path(name))
    return Verified(_amount(held), damaged, faults)


def collect(
    workspace: Workspace,
    current: Mapping[str, bool],
    *,
    intermediates: bool = False,
    max_size: int | None = None,
    dry_run: bool = False,
) -> Collected:
    """`current` has the keys of a pipeline as it is now written, and whether each is one of its outputs."""
    folder = workspace.folder
    with scratch.exclusive(folder):
        reached = _reached(workspace, current)
        held = sorted(_held(workspace, reached), key=lambda each: (ROLES.index(each.role), each.stored_ns))
        pinned, left = scratch.pinned(folder), sum(each.bytes for each in held)
        doomed, spared = [], 0
        for each in held:
            too_much = each.role == "unreached" if max_size is None else left > max_size
            if too_much or (intermediates and each.role != "output"):
                if each.name in pinned:
                    spared += 1
                else:
                    doomed.append(each)
                    left -= each.bytes
        if not dry_run:
            for each in doomed:
                objects.remove(workspace.objects.path(each.name))
            scratch.sweep(folder)
            # A run in progress has rows and logs that its history does not name yet.
            if not scratch.running(folder):
                _forget(workspace, reached, {each.name for each in held} - {each.name for each in doomed})
    return Collected(
        _amount(doomed), Amount(len(held) - len(doomed), left), spared, dry_run, [each.name for each in doomed]
    )


def _reached(workspace: Workspace, current: Mapping[str, bool]) -> dict[str, bool]:
    keys = dict(current)
    for _, pipeline, past in history.everything(workspace.cache):
        if past.key and (workspace.folder / pipeline).exists():
            keys[past.key] = keys.get(past.key, False) or bool(past.final)
    # An index is reached while the file that it was made from is.
    files = (row.split(" ") for path, row in workspace.cache.rows("files").items() if os.path.exists(path))
    contents = {content for _, content in files} | {hash_of(name) for name in _roles(workspace, keys)}
    return keys | {key: False for key in workspace.cache.rows("steps") if key.partition("-")[2] in contents}


def _roles(workspace: Workspace, reached: Mapping[str, bool]) -> dict[str, Role]:
    roles: dict[str, Role] = {}
    workspace.prefetch(reached)
    for key, final in sorted(reached.items(), key=lambda pair: pair[1]):
        if entry := workspace.entry(key):
            roles |= dict.fromkeys(entry.objects, "output" if final else "intermediate")
    return roles


def _held(workspace: Workspace, reached: Mapping[str, bool]) -> list[Held]:
    roles, held = _roles(workspace, reached), []
    for name in workspace.objects.names():
        with suppress(FileNotFoundError):
            stamp = stamps.stamp(workspace.objects.path(name))
            held.append(Held(name, roles.get(name, "unreached"), stamp.size, stamp.changed_ns))
    return held


def _forget(workspace: Workspace, reached: Mapping[str, bool], kept: set[str]) -> None:
    """Drop the rows and logs that nothing leads to any more."""
    cache, told = workspace.cache, set(reached)
    for name, pipeline, past in history.everything(cache):
        if (workspace.folder / pipeline).exists():
            told |= {past.before, f"{past.failed}.failed"}
        else:
            cache.put("latest", name, None)
    for key in cache.rows("steps").keys() - reached.keys():
        if (entry := workspace.entry(key)) and kept.issuperset(entry.objects):
            told.add(key)
        else:
            cache.put("steps", key, None)
    for name in cache.rows("details"):
        if name.removesuffix(credentials.SUFFIX) not in told:
            cache.put("details", name, None)
    for name in cache.rows("objects").keys() - kept:
        cache.put("objects", name, None)
    for log in workspace.log_path("").glob("*.log"):
        if log.stem not in told and objects.is_named_by_hash(log.stem.rpartition("-")[2]):
            objects.remove(str(log))
    cache.shrink()


def _amount(held: Iterable[Held]) -> Amount:
    sizes = [each.bytes for each in held]
    return Amount(len(sizes), sum(sizes))


def _size(path: Path) -> int:
    try:
        return stamps.stamp(path).size
    except FileNotFoundError:
        return 0
