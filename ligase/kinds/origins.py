"""The files that loaders have read once and for all: a table that was cleaned, a sheet, intervals that were split.

Any other input is read when the pipeline runs, so an edit to it is seen. An edit to one of these is not, and in a
notebook it may well come between the loading and the run.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from pathlib import Path
from typing import NamedTuple

from ligase.kinds import scans
from ligase.kinds.datasets import Dataset


class Origin(NamedTuple):
    path: Path
    shown: str
    content: tuple[str, ...]
    """The hash of its bytes, as they were."""


# Not a field of the datasets: equal ones share their nodes, so a node may hold one from an earlier loading.
_origins: dict[Hashable, Origin] = {}


def of(path: Path, shown: str) -> Origin:
    """A file as it is now. Take this before reading it."""
    return Origin(path, shown, scans.scan_of([path], "File").raw)


def copied(origin: Origin, copy: Path) -> None:
    """Note a file that was written from another, and stands in for it."""
    _origins[copy, origin.shown] = origin


def listed(origin: Origin, lanes: Iterable[Dataset]) -> None:
    """Note the rows of a sheet."""
    _origins.update(dict.fromkeys(lanes, origin))


def edited(datasets: Iterable[Dataset]) -> Origin | None:
    """A file that these were made from, and that now says something else. One that is gone contradicts nothing."""
    if not _origins:
        return None
    lanes = (lane for dataset in datasets for lane in dataset.lanes)
    found = (_origins.get(lane) or _origins.get((lane.paths[0], (lane.whole or lane).shown)) for lane in lanes)
    for origin in dict.fromkeys(filter(None, found)):
        if origin.path.is_file() and of(origin.path, origin.shown) != origin:
            return origin
    return None
