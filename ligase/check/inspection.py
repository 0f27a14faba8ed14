"""What a file is about: each dimension with where it came from, or why it is unknown."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from ligase import formats, notes
from ligase.check import inputs
from ligase.dimensions.families import ASSEMBLED, LISTS, OPAQUE
from ligase.dimensions.values import DIMENSIONS, Genome, Names
from ligase.errors import InputError, UsageError
from ligase.formats.encoding import KIND_OF, format_named
from ligase.formats.facts import COLUMN, Column
from ligase.formats.files import PathLike
from ligase.graph.lists import column_of
from ligase.graph.profiles import Gap, Known
from ligase.kinds import lists, loaders, reading
from ligase.kinds.datasets import KINDS, Dataset
from ligase.kinds.reading import Evidence
from ligase.notes import Note
from ligase.units import available_cores, counted

_TABLES = (".tsv", ".csv", ".xlsx", ".xls", ".ods", ".rnk")
# A list is read in full. A larger table is likelier to be a matrix, and is a list only if `kind` says so.
_TRIED_BELOW = 256 << 20


class Reading(NamedTuple):
    """One dimension of a file."""

    value: str | None
    """None where it is unknown."""
    basis: str
    """Where the value came from, or why there is none."""


@dataclass(frozen=True)
class Inspection:
    path: str
    kind: str
    format: str
    dimensions: dict[str, Reading]
    notes: tuple[Note, ...] = ()

    def __getitem__(self, dimension: str) -> Reading:
        return self.dimensions[dimension]

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))

    def __str__(self) -> str:
        rows = [(name, value or "unknown", basis) for name, (value, basis) in self.dimensions.items()]
        names, values = (max((len(row[n]) for row in rows), default=0) for n in (0, 1))
        lines = [f"  {name:{names}}   {value:{values}}   {basis}" for name, value, basis in rows]
        heading = f"{self.path}: {self.kind}" + (f" ({self.format})" if self.format else "")
        return "\n".join([heading, *(lines or ["  it has no dimensions"]), *(f"  note: {note}" for note in self.notes)])


def inspect(
    path: PathLike | Dataset,
    *,
    kind: type[Dataset] | str | None = None,
    reference: PathLike | None = None,
    column: str | None = None,
) -> Inspection:
    """The dimensions of a file, or of a loaded dataset with its declarations. `column` is a list's identifiers'."""
    if isinstance(path, Dataset):
        dataset, evidence = path, inputs.sampled(path)
    else:
        located = loaders.locate(path, folder=os.path.isdir(path))
        likeliest, shown = _kind(located, kind), os.path.expanduser(path)
        if kind is None and likeliest.kind in OPAQUE and (found := _as_list_or_graph(located, shown, column)):
            dataset, evidence = found
        else:
            dataset = _opened(likeliest, located, shown, column)
            evidence = [] if dataset.kind in OPAQUE else [_read(dataset, reference)]
    profile, _ = inputs.profile(dataset, evidence)
    if dataset.kind == "Reads" and not isinstance(path, Dataset):
        profile["pairing"] = Gap("one file does not show whether it has a mate", dataset)
    dimensions = {name: _worded(profile[name]) for name in DIMENSIONS if name in profile}
    named = (notes.about_sample(name) for each in evidence for name in each.facts.samples)
    noticed = (*filter(None, named), *(note for each in evidence for note in each.notes))
    if dataset.kind in LISTS:
        dimensions = {
            "column": _column(dataset, evidence[0].facts.columns, column_of(dataset, evidence[0].facts))
        } | dimensions
    return Inspection(dataset.shown, dataset.kind, _format(dataset), dimensions, noticed)


def _column(dataset: Dataset, columns: Sequence[Column], found: Column | None) -> Reading:
    if dataset.heading is not None:
        lists.named_column(dataset.shown, columns, dataset.heading)
    return (
        Reading(found.name or "(no heading)", "it holds the identifiers")
        if found
        else Reading(None, lists.which_column(columns))
    )


def _kind(path: os.PathLike[str], given: type[Dataset] | str | None) -> type[Dataset]:
    if given is not None:
        name = given if isinstance(given, str) else getattr(given, "kind", repr(given))
        if found := next((each for each in KINDS.values() if each.kind.lower() == name.lower()), None):
            return found
        raise UsageError(f"{name} is not a kind. They are {', '.join(KINDS)}.")
    if os.path.isdir(path):
        return KINDS["Directory"]
    name = os.fspath(path).lower().removesuffix(".gz")
    opaque = "Table" if name.endswith(_TABLES) else "Json" if name.endswith(".json") else "File"
    return KINDS[formats.sniff(path).kind or KIND_OF.get(format_named(name) or "", opaque)]


def _opened(kind: type[Dataset], path: Path, shown: str, column: str | None) -> Dataset:
    if column is None or kind.kind not in LISTS:
        return kind((path,), shown=shown)
    return kind((path,), shown=shown, heading=column, format=COLUMN + column)


def _as_list_or_graph(path: Path, shown: str, column: str | None) -> tuple[Dataset, list[Evidence]] | None:
    """A table cannot say whether its order matters, so it is read as the weaker claim: a set."""
    name = path.name.lower().removesuffix(".gz")
    if not name.endswith((*_TABLES, ".txt", ".json")) or path.is_dir() or path.stat().st_size > _TRIED_BELOW:
        return None
    dataset = _opened(KINDS["KnowledgeGraph" if name.endswith(".json") else "EntitySet"], path, shown, column)
    try:
        evidence = _read(dataset, None)
    except InputError:
        return None
    names = (each.candidate and each.example and " " not in each.example for each in evidence.facts.columns)
    return None if name.endswith(".txt") and not any(names) else (dataset, [evidence])  # a log, or prose


def _read(dataset: Dataset, reference: PathLike | None) -> Evidence:
    """Without the cache, which a look at a file should not leave behind."""
    if dataset.kind in ASSEMBLED:
        scan = formats.scan(dataset.paths, dataset.kind, format=dataset.format)
        return Evidence(reading.parsed(dataset, scan), None, dataset.paths, notes=scan.notes)
    facts = formats.peek([dataset.shown], dataset.kind, reference=reference)
    if dataset.kind in ("Reference", "Intervals"):
        facts = reading.parsed(dataset, formats.scan(dataset.paths, dataset.kind, jobs=available_cores()))
    return Evidence(facts, formats.sniff(dataset.path).format, dataset.paths)


def _format(dataset: Dataset) -> str:
    if dataset.kind in OPAQUE | ASSEMBLED:
        return ""
    encoding = formats.sniff(dataset.paths[0])
    packed = encoding.compression != "none" and encoding.format not in ("bam", "bcf")
    return (encoding.format.upper() if encoding.kind else encoding.format) + (
        f", {encoding.compression}" if packed else ""
    )


def _worded(entry: Known | Gap) -> Reading:
    if isinstance(entry, Gap):
        return Reading(None, entry.reason)
    value = entry.value
    if isinstance(value, Genome) and len(value.contigs) > 1:
        value = f"{counted(len(value.contigs), 'contig')}: {value}"
    elif isinstance(value, Names) and len(value.members) > 7:
        value = f"{len(value.members):,}: {value}"
    return Reading(str(value), entry.basis)
