"""A cohort: one item a sample, in order. `samples` makes one from files' names, and `sheets` from a table."""

from __future__ import annotations

import glob as globbing
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Concatenate, Generic, ParamSpec, TypeVar, overload

from ligase.errors import InputError, NoSuchName
from ligase.kinds import filenames, loaders, reading
from ligase.kinds.datasets import Columns, Dataset, Reads, common
from ligase.kinds.location import caller
from ligase.words import abridge, nearest

Item = TypeVar("Item", covariant=True)
Made = TypeVar("Made")
Rest = ParamSpec("Rest")
Kind = TypeVar("Kind", bound=Dataset)


class Cohort(Generic[Item]):
    """One item a sample, in order. It is indexed by a sample's name or place, and iterates over its items."""

    def __init__(self, items: Mapping[str, Item]) -> None:
        self._by_id = dict(items)
        self._items = list(items.values())

    @property
    def ids(self) -> list[str]:
        return list(self._by_id)

    def map(
        self, step: Callable[Concatenate[Item, Rest], Made], /, *args: Rest.args, **kwargs: Rest.kwargs
    ) -> Cohort[Made]:
        """Call a step on each sample's item, with the same further arguments."""
        return Cohort({sample: step(item, *args, **kwargs) for sample, item in self._by_id.items()})

    def items(self) -> Iterable[tuple[str, Item]]:
        return self._by_id.items()

    @overload
    def __getitem__(self, which: str | int) -> Item: ...
    @overload
    def __getitem__(self, which: slice) -> Cohort[Item]: ...
    def __getitem__(self, which: str | int | slice) -> Item | Cohort[Item]:
        if isinstance(which, slice):
            return Cohort({sample: self._by_id[sample] for sample in self.ids[which]})
        if isinstance(which, int):
            return self._items[which]
        if which not in self._by_id:
            raise NoSuchName(f"there is no sample {which!r} among {abridge(self.ids)}.{nearest(str(which), self.ids)}")
        return self._by_id[which]

    def __contains__(self, which: object) -> bool:
        return which in self._by_id if isinstance(which, str) else which in self._items

    def __iter__(self) -> Iterator[Item]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def __add__(self, others: Iterable[Made]) -> list[Item | Made]:
        return [*self, *others]

    def __repr__(self) -> str:
        return f"<Cohort of {abridge(self.ids)}>"


def whole(lanes: Sequence[Kind]) -> Kind:
    """The sample that these are the lanes of. Its `.meta` has the columns on which they agree."""
    if len(lanes) == 1:
        return lanes[0]
    paths = tuple(path for lane in lanes for path in lane.paths)
    shown = f"{lanes[0].shown} and {len(lanes) - 1} more"
    return replace(lanes[0], paths=paths, parts=tuple(lanes), meta=common([lane.meta for lane in lanes]), shown=shown)


def samples(glob: str | os.PathLike[str], *, paired: bool = False, organism: loaders.Words = None) -> Cohort[Reads]:
    """The FASTQs that a pattern matches, by the samples that they are named for. It may match one mate, or both."""
    pattern = os.fspath(glob)
    expanded = re.sub(r"\{(R?)1,\1(?:2)\}", r"\1[12]", os.path.expanduser(pattern))
    matched = sorted(path for path in globbing.glob(expanded, recursive=True) if not os.path.isdir(path))
    if not matched:
        raise InputError(f"no file matches {pattern}, looking from {os.getcwd()}.")
    found = _units(matched, paired)
    ids = [name.sample for _, name in found]
    claimed: dict[tuple[str, str], list[str]] = {}
    for files, name in found:
        claimed.setdefault((name.sample, name.lane), []).append(files[0])
    if clash := next((" and ".join(paths[:2]) for paths in claimed.values() if len(paths) > 1), None):
        # Files of one name in several folders, as in s1/reads.fastq, go by their folders' names.
        ids = [os.path.basename(os.path.dirname(os.path.abspath(files[0]))) for files, _ in found]
    lanes: dict[str, dict[str, Reads]] = {}
    folder, declared = os.getcwd(), loaders.declarations(organism=organism)
    fields = {"paired": paired, "declared": declared, "listed": True, "loaded_at": str(caller())}
    for sample, (files, name) in zip(ids, found, strict=True):
        if name.lane in lanes.setdefault(sample, {}):
            raise InputError(f"{clash} are named for one sample. Narrow the pattern, or use a sample sheet.")
        paths = tuple(Path(os.path.join(folder, file)) for file in files)
        meta = Columns(lane=name.lane) if name.lane else Reads.meta
        lanes[sample][name.lane] = loaded = Reads.of(paths=paths, sample=sample, meta=meta, shown=files[0], **fields)
        reading.read(loaded, len(found))
    return Cohort({sample: whole(list(each.values())) for sample, each in lanes.items()})


def _units(matched: list[str], paired: bool) -> list[tuple[tuple[str, ...], filenames.Name]]:
    """Each file, or each pair, with what its name says."""
    units, present = {}, set(matched)
    for path in matched:
        name = filenames.parse(os.path.basename(path), paired=paired)
        other = name.other and os.path.join(os.path.dirname(path), name.other)
        if not paired:
            if other in present:
                raise InputError(f"{path} and {other} are named as mates. Pass paired=True, or match only one of them.")
            units[(path,)] = name
        elif not other:
            raise InputError(
                f"{path} does not say which mate it is, by _R1 or _1. Narrow the pattern, or use a sample sheet."
            )
        elif not os.path.exists(other):
            raise InputError(f"{path} has no mate: there is no {other}.")
        else:
            units[(path, other) if name.mate == 1 else (other, path)] = name  # type: ignore[index]
    return list(units.items())
