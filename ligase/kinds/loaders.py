"""Loaders: each makes a dataset of a user's file, with what the user declares of it, or says why it cannot."""

from __future__ import annotations

import json as jsonlib
import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from ligase import settings
from ligase.dimensions.families import OPAQUE
from ligase.dimensions.values import Names, declare
from ligase.errors import InputError, UsageError
from ligase.formats import table as tables
from ligase.formats.files import PathLike, unreadable
from ligase.kinds import filenames, origins, reading, scans
from ligase.kinds.datasets import (
    Alignment,
    Dataset,
    Directory,
    File,
    Intervals,
    Json,
    Reads,
    Reference,
    ResistanceReport,
    Table,
    Variants,
)
from ligase.kinds.location import caller
from ligase.notes import Note, about_sample

Kind = TypeVar("Kind", bound=Dataset)
Words = str | list[str] | tuple[str, ...] | None

_FORMATS = {
    **dict.fromkeys(["bed", "narrowpeak", "broadpeak", "gappedpeak", "bedgraph"], "bed"),
    "gff": "gff",
    "gff3": "gff",
    "gtf": "gtf",
}


def declarations(**stated: object) -> dict[str, Any]:
    return {name: declare(name, value) for name, value in stated.items() if value is not None}


def locate(path: object, *, folder: bool = False) -> Path:
    """The absolute path of a file, or a folder, that exists."""
    if not isinstance(path, str | os.PathLike) or isinstance(path, Dataset):
        raise UsageError(f"a loader takes a file's path, not {path!r}.")
    found = Path(os.path.join(os.getcwd(), os.path.expanduser(path)))
    reading.status(found, os.fspath(path), folder=folder)
    if not os.access(found, os.R_OK):
        raise unreadable(path, PermissionError())
    return found


def load(kind: type[Kind], *paths: PathLike, **fields: Any) -> Kind:
    located = tuple(locate(path, folder=kind is Directory) for path in paths)
    dataset = kind(located, shown=os.fspath(paths[0]), loaded_at=str(caller()), **fields)
    if kind.kind not in OPAQUE:
        reading.read(dataset)
    return dataset


def with_own_sample(dataset: Kind) -> Kind:
    """An alignment or a call set, with the sample that it is of, if it is of just one."""
    facts = reading.read(dataset).facts
    declared: Names | None = dataset.declared.get("samples")
    names = declared.members if declared else [name for name in facts.samples if not about_sample(name)]
    return replace(dataset, sample=dataset.sample or (names[0] if len(names) == 1 else None), paired=bool(facts.paired))


def reference(
    path: PathLike, *, organism: Words = None, build: str | None = None, frame: str | tuple[str, int] | None = None
) -> Reference:
    """A FASTA. `frame` names what it is numbered along, and which base of that is its first: `("K03455", 2085)`."""
    return load(Reference, path, declared=declarations(organism=organism, build=build, frame=frame))


def reads(r1: PathLike, r2: PathLike | None = None, *, organism: Words = None, sample: str | None = None) -> Reads:
    """One FASTQ, or a pair. Without `sample`, the file's name labels the reads, and they match any sample."""
    if sample is not None and not (isinstance(sample, str) and sample):
        raise UsageError(f"sample= takes a name, not {sample!r}.")
    label = sample or filenames.parse(locate(r1).name, paired=r2 is not None).sample
    paths = (r1,) if r2 is None else (r1, r2)
    declared = declarations(organism=organism)
    return load(Reads, *paths, sample=label, listed=bool(sample), paired=r2 is not None, declared=declared)


def cram_reference(given: Reference | PathLike | None) -> Reference | None:
    return given if given is None or isinstance(given, Reference) else reference(given)


def alignment(
    path: PathLike,
    *,
    organism: Words = None,
    build: str | None = None,
    samples: Words = None,
    reference: Reference | PathLike | None = None,
) -> Alignment:
    """A BAM, SAM or CRAM. `reference` is what a CRAM is decoded against."""
    declared = declarations(organism=organism, build=build, samples=samples)
    return with_own_sample(load(Alignment, path, declared=declared, reference=cram_reference(reference)))


def variants(path: PathLike, *, organism: Words = None, build: str | None = None, samples: Words = None) -> Variants:
    """A VCF or a BCF."""
    declared = declarations(organism=organism, build=build, samples=samples)
    return with_own_sample(load(Variants, path, declared=declared))


def intervals(
    path: PathLike, *, format: str | None = None, organism: Words = None, build: str | None = None
) -> Intervals:
    """A BED or one of its peak forms, a GFF3 or a GTF. `format` settles it where neither content nor name does."""
    if format is not None and str(format).lower() not in _FORMATS:
        raise UsageError(f'format= takes "bed", "gff3" or "gtf", not {format!r}.')
    format = format and _FORMATS[format.lower()]
    dataset = load(Intervals, path, format=format, declared=declarations(organism=organism, build=build))
    found = reading.read(dataset).format
    if format and found in _FORMATS and (found == "bed") != (format == "bed"):
        raise InputError(f"{dataset.shown} was loaded with format={format!r}, and its lines are {found.upper()}.")
    return dataset


def table(path: PathLike, *, sheet: str | None = None) -> Table:
    """TSV, CSV or a workbook's sheet. Steps are handed it as clean UTF-8 TSV."""
    source = load(Table, path)

    def clean() -> tuple[int, bytes]:
        first, text = tables.clean(source.shown, tables.contents(source.path), sheet=sheet)
        if not text:
            raise InputError(f"cannot read {source.shown} as a table: it is empty.")
        return first, text

    return cleaned(source, [sheet or ""], clean)


def cleaned(source: Table, how: list[str], clean: Callable[[], tuple[int, bytes]]) -> Table:
    """A table's clean copy. `clean` gives its first row's number and its text; `how` is all that steers that."""
    tables.refuse_if_large(source.shown, source.path.stat().st_size)  # before it is hashed
    origin = origins.of(source.path, source.shown)
    cache = scans.cache_at(settings.current().cache)
    # The clean copy is remembered by the bytes that it was made from, so a large table is parsed once.
    name = "\0".join(["table", str(tables.VERSION), *how, *origin.content])
    first, _, kept = (cache.get("peeks", name) or "").partition(" ")
    copy = Path(kept)
    if not (copy.is_relative_to(settings.current().cache) and copy.is_file() and _intact(copy)):
        number, text = clean()
        first, copy = str(number), scans.keep(text, ".tsv")
        cache.put("peeks", name, f"{first} {copy}")
    notes = () if first == "1" else (Note("table-starts-below", f"{source.shown} is read from row {first}"),)
    origins.copied(origin, copy)
    return replace(source, paths=(copy,), notes=notes)


def _intact(kept: Path) -> bool:
    return scans.scan_of([kept], "Table").raw == (kept.stem,)


def json(path: PathLike) -> Json:
    """A JSON file, which must parse. It is known by its bytes."""
    from ligase.formats.lines import opened

    dataset = load(Json, path)
    try:
        with opened(dataset.path) as file:
            jsonlib.load(file)
    except (ValueError, RecursionError) as error:
        cause = error if dataset.path.stat().st_size else "it is empty"
        raise InputError(f"cannot read {dataset.shown} as Json: {cause}. Mend it, or load it with lg.file.") from None
    return dataset


def resistance_report(path: PathLike) -> ResistanceReport:
    """A report that the HIV-1 resistance step wrote in another pipeline."""
    return load(ResistanceReport, path)


def file(path: PathLike) -> File:
    """Any file, which is known by its bytes."""
    return load(File, path)


def directory(path: PathLike) -> Directory:
    """A folder, which is known by its files' names and bytes."""
    return load(Directory, path)
