"""Sample sheets in nf-core's shape: a row a lane, with paths relative to the sheet. Every bad row is named at once.

A row may name a run or a URL in place of a file. `lg.sample_sheet`, a layer above, supplies the function that fetches.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple
from unicodedata import normalize

from ligase.errors import InputError, LigaseError
from ligase.formats import table
from ligase.formats.files import PathLike
from ligase.kinds import loaders, origins, reading
from ligase.kinds.cohorts import Cohort, whole
from ligase.kinds.datasets import Alignment, Columns, Dataset, Reads, Reference, Variants
from ligase.kinds.location import caller
from ligase.notes import Note
from ligase.words import bare

# Each column's spellings, best first, without their case or punctuation.
_SPELLINGS = {
    "sample": ("sample", "sampleid", "samplename"),
    "fastq_1": ("fastq1", "fq1", "fastqr1", "read1", "r1", "fastq"),
    "fastq_2": ("fastq2", "fq2", "fastqr2", "read2", "r2"),
    "bam": ("bam",),
    "cram": ("cram",),
    "vcf": ("vcf",),
    "run": ("runaccession", "run", "srarun", "sra", "accession"),
    "digest": ("digest",),
}
_KINDS: dict[str, type[Dataset]] = {"fastq_1": Reads, "bam": Alignment, "cram": Alignment, "vcf": Variants}
_LOCATOR = re.compile(r"(sra|ncbi|ensembl):|https?://", re.IGNORECASE)
RUN = re.compile(r"[SED]RR\d{6,}")
_NOTHING = ("", "NA", "N/A", "NaN", "nan", "None", "NULL", "-", ".")
# Rows that differ here are not lanes of one sample, whatever they are called.
_IDENTITY = re.compile(r"(patient|subject|individual|donor)(id)?|status|replicate")
_FAILED_FORMULA = re.compile(r"#(N/A|REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!|SPILL!)")
_MOST_FAULTS = 20


class Remote(NamedTuple):
    locators: list[str]
    digest: str


Fetch = Callable[[str, Mapping[int, Remote], str, Mapping[str, Any]], Mapping[int, Dataset | LigaseError]]
"""From a sheet's name, its rows by number, their kind and its loader's options. Rows after a fault may be left out."""


class _Fault(Exception):
    """What is wrong with a row: the column, if it is in one, and the words."""


def _is_remark(cell: str) -> bool:
    return cell.startswith("#") and not _FAILED_FORMULA.fullmatch(cell)


def _folded(cell: str) -> str:
    return normalize("NFKC", cell).casefold()


def _roles(header: list[str]) -> dict[str, int]:
    names = list(map(bare, header))
    return {role: names.index(word) for role, ways in _SPELLINGS.items() for word in reversed(ways) if word in names}


def _is_header(cells: list[str]) -> bool:
    roles = _roles(cells)
    return "sample" in roles and not roles.keys().isdisjoint([*_KINDS, "run"])


def read(
    path: PathLike, sheet: str | None, declared: dict[str, Any], reference: Reference | None, fetch: Fetch
) -> Cohort[Any]:
    origin = origins.of(loaders.locate(path), os.fspath(path))
    name = os.path.expanduser(path)
    rows = table.read(name, sheet=sheet, is_header=_is_header, columns=2)
    reader = _Reader(name, rows, declared, reference)
    listed = [row for row in rows[1:] if not (_is_remark(row.cells[0]) or row.cells == rows[0].cells)]
    remote = reader.remote_rows(listed)
    # The local rows are tried first, since a slip in one should not wait for a cohort's downloads.
    _add_all(reader, [row for row in listed if row.number not in remote])
    if remote:
        reader = _Reader(name, rows, declared, reference)
        options = {"reference": reference} if reader.kind is Alignment else {}
        reader.take(fetch(name, remote, reader.kind.kind, options))
        _add_all(reader, [row for row in listed if row.number in reader.fetched or row.number not in remote])
    if not reader.lanes:
        raise InputError(f"{name} has a header and no samples.")
    origins.listed(origin, (lane for lanes in reader.lanes.values() for lane in lanes))
    return Cohort({sample: whole(lanes) for sample, lanes in reader.lanes.items()})


def _add_all(reader: _Reader, rows: list[table.Row]) -> None:
    faults = []
    for row in rows:
        try:
            reader.add(row)
        except _Fault as fault:
            column, words = fault.args
            place = f", column `{reader.header[reader.roles[column]]}`" if column else ""
            faults.append(f"{reader.name}, row {row.number}{place}: {words}")
            if len(faults) == _MOST_FAULTS:
                faults.append("The rows below were not read.")
                break
    if faults:
        raise InputError("\n  ".join(faults))


class _Reader:
    def __init__(self, name: str, rows: list[table.Row], declared: dict[str, Any], reference: Reference | None):
        if not rows:
            raise InputError(f"cannot read {name} as a sample sheet: it is empty.")
        number, header = rows[0]
        self.name, self.header, self.roles = name, header, _roles(header)
        # Many a sheet has a `run` that is a sequencer's.
        if "run" in self.roles and not any(RUN.search(row.cells[self.roles["run"]]) for row in rows[1:]):
            del self.roles["run"]
        if "sample" not in self.roles or self.roles.keys().isdisjoint([*_KINDS, "run"]):
            raise InputError(
                f"{name}, row {number}: a sample sheet needs the column `sample`, and `fastq_1`, `bam`, `cram` or "
                f"`vcf`, or else `run_accession`. This one has {', '.join(f'`{cell[:40]}`' for cell in header[:12])}."
            )
        folded = [cell.casefold() for cell in header]
        if twice := next((cell for cell in header if cell and folded.count(cell.casefold()) > 1), None):
            raise InputError(f"{name}, row {number}: there are two columns named `{twice}`. Rename or remove one.")
        self.fetched: Mapping[int, Dataset | LigaseError] = {}
        filled = {role for role, at in self.roles.items() if any(row.cells[at] not in _NOTHING for row in rows[1:])}
        # Beside files, a column of runs only says where they came from.
        choices = [role for role in (*_KINDS, "run") if role in self.roles]
        self.role = next((role for role in choices if role in filled), choices[0])
        self.kind = _KINDS.get(self.role, Reads)
        if self.kind is Reads and ("build" in declared or reference):
            raise InputError(f"{name} lists reads, which lie on no reference yet. Leave out build= and reference=.")
        own = ["sample", *(role for role in _KINDS if _KINDS[role] is self.kind), *["fastq_2"] * (self.kind is Reads)]
        self.others = [(cell, at) for at, cell in enumerate(header) if cell and at not in map(self.roles.get, own)]
        self.identity = [(cell, at) for cell, at in self.others if _IDENTITY.fullmatch(bare(cell))]
        self.stated: dict[tuple[str, int], tuple[int, str]] = {}
        self.folder, self.cwd = os.path.dirname(name), os.getcwd()
        self.fields = {"declared": declared, "reference": reference, "listed": True, "loaded_at": str(caller())}
        self.ids = {row.cells[self.roles["sample"]] for row in rows[1:]}
        self.size = len(rows) - 1
        self.lanes: dict[str, list[Dataset]] = {}
        self.counted: dict[tuple[str, int, int], int] = {}
        self.owners: dict[str, str] = {}
        self.spellings: dict[str, str] = {}

    def _cell(self, row: table.Row, role: str) -> str:
        cell = row.cells[self.roles[role]] if role in self.roles else ""
        return "" if cell in _NOTHING else cell

    def _file_roles(self, row: table.Row) -> list[str]:
        choices = ("bam", "cram") if self.kind is Alignment else ()
        first = next((role for role in choices if self._cell(row, role)), self.role)
        return [first, "fastq_2"] if self.kind is Reads and self._cell(row, "fastq_2") else [first]

    def _locator(self, cell: str) -> str | None:
        """A run needs no scheme here, as only one archive gives reads. A file of that name comes first."""
        if self.kind is Reads and RUN.fullmatch(cell) and not os.path.isfile(os.path.join(self.folder, cell)):
            return f"sra:{cell}"
        return cell if _LOCATOR.match(cell) else f"sra:{cell}" if cell and self.role == "run" else None

    def remote_rows(self, rows: list[table.Row]) -> dict[int, Remote]:
        found = {}
        for row in rows:
            locators = [self._locator(self._cell(row, role)) for role in self._file_roles(row)]
            if all(locators) and row.cells[self.roles["sample"]]:
                found[row.number] = Remote(list(filter(None, locators)), self._cell(row, "digest"))
        return found

    def take(self, fetched: Mapping[int, Dataset | LigaseError]) -> None:
        self.fetched = fetched
        # A pin is no part of `.meta`, or pasting one in would rerun every Python step.
        self.others = [(cell, at) for cell, at in self.others if at != self.roles.get("digest")]

    def _files(self, row: table.Row, roles: list[str]) -> tuple[tuple[Path, ...], list[str], tuple[Note, ...]]:
        """A row's paths, what to call each, and what was noticed in fetching them."""
        if fetched := self.fetched.get(row.number):
            if isinstance(fetched, LigaseError):
                raise _Fault(roles[0], str(fetched))
            return fetched.paths, [fetched.shown] * len(fetched.paths), fetched.notes
        cells = [os.path.expanduser(self._cell(row, role)) for role in roles]
        if len(cells) == 2 and any(map(self._locator, cells)):
            raise _Fault(roles[1], "one mate is a local file and the other is not. Give two paths, or two URLs.")
        shown = [cell if "://" in cell else os.path.join(self.folder, cell) for cell in cells]
        return tuple(Path(os.path.join(self.cwd, each)) for each in shown), shown, ()

    def add(self, row: table.Row) -> None:
        sample = row.cells[self.roles["sample"]]
        if not sample:
            raise _Fault("sample", "the cell is empty. Every row names its sample, even a sample's second row.")
        if _FAILED_FORMULA.fullmatch(sample):
            raise _Fault("sample", f"{sample} is a spreadsheet's failed formula. Put the sample's name there.")
        # An accent is one character as typed, and two as pasted from a Mac's file name.
        sample = self.spellings.setdefault(normalize("NFC", sample), sample)
        first, *_ = roles = self._file_roles(row)
        if not self._cell(row, first):
            raise _Fault(first, f"the cell is empty. Give the path of sample {sample}'s file, or remove the row.")
        paths, shown, notes = self._files(row, roles)
        meta = Columns({name: row.cells[at] for name, at in self.others})
        dataset = self.kind.of(
            paths=paths, sample=sample, meta=meta, paired=len(paths) == 2, shown=shown[0], notes=notes, **self.fields
        )
        try:
            facts = reading.read(dataset, self.size).facts
        except InputError as error:
            raise self._culprit(roles, shown, error) from None
        if self.kind is not Reads:
            if sample not in facts.samples and (other := next((s for s in facts.samples if s in self.ids), None)):
                raise _Fault(first, f"{shown[0]} is listed for {sample}, and its header says that it is {other}.")
            dataset = loaders.with_own_sample(dataset)
        for role, located, path in zip(roles, paths, shown, strict=False):  # a run's one cell may give two files
            file = os.stat(located)  # under any spelling of its path, or through a link
            earlier = self.counted.setdefault((sample, file.st_dev, file.st_ino), row.number)
            if earlier != row.number:
                raise _Fault(role, f"a duplicate of row {earlier}: {path} would be counted twice. Remove one row.")
            owner = self.owners.setdefault(os.path.normpath(located), sample)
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
            rule = f"The lanes of {sample} must be all paired or all single-end."
            if row.number in self.fetched or "fastq_2" not in self.roles:
                raise _Fault(
                    first, f"{shown[0]} is {'' if dataset.paired else 'not '}a pair, unlike an earlier row. {rule}"
                )
            raise _Fault("fastq_2", f"the cell {state}. {rule}")
        if self.kind is Reads:  # other kinds' rows are never joined
            self._require_one_origin(row, sample)
        lanes.append(dataset)

    def _require_one_origin(self, row: table.Row, sample: str) -> None:
        for column, at in self.identity:
            if (cell := row.cells[at]) in _NOTHING:
                continue
            earlier, other = self.stated.setdefault((sample, at), (row.number, cell))
            if _folded(other) != _folded(cell):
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
