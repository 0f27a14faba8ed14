"""Sample sheets in nf-core's shape: a row a lane, with paths relative to the sheet. Every bad row is named at once."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from ligase.errors import InputError
from ligase.formats import table
from ligase.formats.files import PathLike
from ligase.kinds import loaders, reading
from ligase.kinds.cohorts import Cohort, whole
from ligase.kinds.datasets import Alignment, Columns, Dataset, Reads, Reference, Variants
from ligase.kinds.location import caller
from ligase.notes import Note

# Each column's spellings, best first, without their case or punctuation.
_SPELLINGS = {
    "sample": ("sample", "sampleid", "samplename"),
    "fastq_1": ("fastq1", "fq1", "fastqr1", "read1", "r1", "fastq"),
    "fastq_2": ("fastq2", "fq2", "fastqr2", "read2", "r2"),
    "bam": ("bam",),
    "cram": ("cram",),
    "vcf": ("vcf",),
}
_KINDS: dict[str, type[Dataset]] = {"fastq_1": Reads, "bam": Alignment, "cram": Alignment, "vcf": Variants}
_NOTHING = ("", "NA", "N/A", "NaN", "nan", "None", "NULL", "-", ".")
# Rows that differ here are not lanes of one sample, whatever they are called.
_IDENTITY = re.compile(r"(patient|subject|individual|donor)(id)?|status|replicate")
_MOST_FAULTS = 20


class _Fault(Exception):
    """What is wrong with a row: the column, if it is in one, and the words."""


def _bare(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _roles(header: list[str]) -> dict[str, int]:
    bare = list(map(_bare, header))
    return {role: bare.index(word) for role, words in _SPELLINGS.items() for word in reversed(words) if word in bare}


def _is_header(cells: list[str]) -> bool:
    roles = _roles(cells)
    return "sample" in roles and not roles.keys().isdisjoint(_KINDS)


def sample_sheet(
    path: PathLike,
    *,
    organism: loaders.Words = None,
    build: str | None = None,
    reference: Reference | PathLike | None = None,
    sheet: str | None = None,
) -> Cohort[Any]:
    """The samples of a table that has the columns `sample,fastq_1,fastq_2`, or `sample` and `bam`, `cram` or `vcf`.

    Its other columns are each sample's `.meta`, and a sample's several rows are its `.lanes`.
    """
    loaders.locate(path)
    name = os.path.expanduser(path)
    rows = table.read(name, sheet=sheet, is_header=_is_header, columns=2)
    reader = _Reader(
        name, rows, loaders.declarations(organism=organism, build=build), loaders.cram_reference(reference)
    )
    faults = []
    for row in rows[1:]:
        try:
            if not (row.cells[0].startswith("#") or row.cells == rows[0].cells):
                reader.add(row)
        except _Fault as fault:
            column, words = fault.args
            place = f", column `{rows[0].cells[reader.roles[column]]}`" if column else ""
            faults.append(f"{name}, row {row.number}{place}: {words}")
            if len(faults) == _MOST_FAULTS:
                faults.append("The rows below were not read.")
                break
    if faults:
        raise InputError("\n  ".join(faults))
    if not reader.lanes:
        raise InputError(f"{name} has a header and no samples.")
    return Cohort({sample: whole(lanes) for sample, lanes in reader.lanes.items()})


class _Reader:
    def __init__(self, name: str, rows: list[table.Row], declared: dict[str, Any], reference: Reference | None):
        if not rows:
            raise InputError(f"cannot read {name} as a sample sheet: it is empty.")
        number, header = rows[0]
        if not _is_header(header):
            raise InputError(
                f"{name}, row {number}: a sample sheet needs the column `sample`, and `fastq_1`, `bam`, `cram` or "
                f"`vcf`. This one has {', '.join(f'`{cell[:40]}`' for cell in header[:12])}."
            )
        folded = [cell.casefold() for cell in header]
        if twice := next((cell for cell in header if cell and folded.count(cell.casefold()) > 1), None):
            raise InputError(f"{name}, row {number}: there are two columns named `{twice}`. Rename or remove one.")
        self.roles = _roles(header)
        filled = {role for role, at in self.roles.items() if any(row.cells[at] not in _NOTHING for row in rows[1:])}
        self.role = next((role for role in _KINDS if role in filled), None) or next(
            r for r in _KINDS if r in self.roles
        )
        self.kind = _KINDS[self.role]
        if self.kind is Reads and ("build" in declared or reference):
            raise InputError(f"{name} lists reads, which lie on no reference yet. Leave out build= and reference=.")
        own = [role for role in self.roles if role == "sample" or _KINDS.get(role, Reads) is self.kind]
        self.others = [(cell, at) for at, cell in enumerate(header) if cell and at not in map(self.roles.get, own)]
        self.identity = [(cell, at) for cell, at in self.others if _IDENTITY.fullmatch(_bare(cell))]
        self.stated: dict[tuple[str, int], tuple[int, str]] = {}
        self.folder, self.cwd = os.path.dirname(name), os.getcwd()
        self.fields = {"declared": declared, "reference": reference, "listed": True, "loaded_at": str(caller())}
        self.ids = {row.cells[self.roles["sample"]] for row in rows[1:]}
        self.size = len(rows) - 1
        self.lanes: dict[str, list[Dataset]] = {}
        self.counted: dict[tuple[str, int, int], int] = {}
        self.owners: dict[str, str] = {}

    def _cell(self, row: table.Row, role: str) -> str:
        cell = row.cells[self.roles[role]] if role in self.roles else ""
        return "" if cell in _NOTHING else cell

    def add(self, row: table.Row) -> None:
        sample = row.cells[self.roles["sample"]]
        if not sample:
            raise _Fault("sample", "the cell is empty. Every row names its sample, even a sample's second row.")
        choices = ("bam", "cram") if self.kind is Alignment else ()
        first = next((role for role in choices if self._cell(row, role)), self.role)
        if not self._cell(row, first):
            raise _Fault(first, f"the cell is empty. Give the path of sample {sample}'s file, or remove the row.")
        roles = [first, "fastq_2"] if self.kind is Reads and self._cell(row, "fastq_2") else [first]
        cells = [os.path.expanduser(self._cell(row, role)) for role in roles]
        shown = [cell if "://" in cell else os.path.join(self.folder, cell) for cell in cells]
        paths = tuple(Path(os.path.join(self.cwd, each)) for each in shown)
        meta = Columns({name: row.cells[at] for name, at in self.others})
        dataset = self.kind.of(
            paths=paths, sample=sample, meta=meta, paired=len(paths) == 2, shown=shown[0], **self.fields
        )
        try:
            facts = reading.read(dataset, self.size).facts
        except InputError as error:
            raise self._culprit(roles, shown, error) from None
        if self.kind is not Reads:
            if sample not in facts.samples and (other := next((s for s in facts.samples if s in self.ids), None)):
                raise _Fault(first, f"{shown[0]} is listed for {sample}, and its header says that it is {other}.")
            dataset = loaders.with_own_sample(dataset)
        for role, path in zip(roles, shown, strict=True):
            file = os.stat(path)  # under any spelling of its path, or through a link
            earlier = self.counted.setdefault((sample, file.st_dev, file.st_ino), row.number)
            if earlier != row.number:
                raise _Fault(role, f"a duplicate of row {earlier}: {path} would be counted twice. Remove one row.")
            owner = self.owners.setdefault(os.path.normpath(path), sample)
            if owner != sample and not dataset.notes:
                dataset = replace(
                    dataset, notes=(Note("file-of-two-samples", f"{path} is listed for {owner} and {sample}"),)
                )
        lanes = self.lanes.setdefault(sample, [])
        if self.kind is Reads and lanes and lanes[0].paired != dataset.paired:
            state = (
                "is not empty, but an earlier row is single-end"
                if dataset.paired
                else "is empty, but an earlier row is paired"
            )
            raise _Fault("fastq_2", f"the cell {state}. The lanes of {sample} must be all paired or all single-end.")
        if self.kind is Reads:  # other kinds' rows are never joined
            self._require_one_origin(row, sample)
        lanes.append(dataset)

    def _require_one_origin(self, row: table.Row, sample: str) -> None:
        for column, at in self.identity:
            if (cell := row.cells[at]) in _NOTHING:
                continue
            earlier, other = self.stated.setdefault((sample, at), (row.number, cell))
            if other.casefold() != cell.casefold():
                raise _Fault(
                    "sample",
                    f"{sample} has `{column}` {cell} here and {other} in row {earlier}, and their reads would be "
                    "pooled. Give each its own sample name or, if they are lanes of one sample, rename that column.",
                )

    def _culprit(self, roles: list[str], shown: list[str], error: InputError) -> _Fault:
        """Which of a row's files could not be read."""
        for role, path in zip(roles, shown, strict=True):
            try:
                reading.read(self.kind.of(paths=(loaders.locate(path),), shown=path, **self.fields))
            except InputError as own:
                relative = "" if os.path.isabs(path) or os.path.exists(path) else " Paths are relative to the sheet."
                return _Fault(role, f"{own}{relative}")
        return _Fault(roles[0], str(error))
