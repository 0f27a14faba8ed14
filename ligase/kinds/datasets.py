"""The kinds of data that steps take and give.

One class serves a kind in three states. Loaded, it has the user's files. As the view that a step's body is called
with, it has no files, since they may not exist yet. Inside a `write` function it has the staged files.
"""

from __future__ import annotations

import io
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any, ClassVar, Self

from ligase.errors import NoSuchName, StepDefinitionError, UsageError
from ligase.notes import Note

if TYPE_CHECKING:
    from ligase.formats.facts import Facts
    from ligase.formats.listing import Listing


class Columns(dict[str, str]):
    """A sheet's row. A column is found whatever the case of its name."""

    def _spelt(self, name: object) -> str | None:
        return next((own for own in self if own.casefold() == str(name).casefold()), None)

    def __missing__(self, name: str) -> str:
        if (own := self._spelt(name)) is None:
            raise NoSuchName(f"there is no column {name!r} on which the sample's rows agree. It has {list(self)}.")
        return self[own]

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> object:
            raise AttributeError(f"in Python, a sheet's column is .meta[{name!r}], not .meta.{name}")

    def __contains__(self, name: object) -> bool:
        return self._spelt(name) is not None

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self else default  # noqa: SIM401


class _Empty(Columns):
    """Can be a field's default, being hashable."""

    def __hash__(self) -> int:  # type: ignore[override]
        return 0


_NOTHING = _Empty()


def common(rows: Sequence[Mapping[str, str]]) -> Mapping[str, str]:
    """The columns on which these rows agree."""
    shared = rows[0]
    for row in rows:
        if shared and row is not shared and row != shared:
            shared = Columns({name: value for name, value in shared.items() if row.get(name) == value})
    return shared


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Data of any kind. Two datasets are equal when they were loaded from the same files in the same way."""

    kind: ClassVar[str] = "Dataset"
    suffix: ClassVar[str] = ""
    """What a step's `{out}` of this kind ends in, unless its recipe says otherwise."""

    paths: tuple[Path, ...] = ()
    """Absolute. For a sample of several lanes, the files of each lane in turn."""
    sample: str | None = None
    meta: Mapping[str, str] = _NOTHING
    """The sample sheet's other columns."""
    paired: bool = False
    declared: Mapping[str, Any] = _NOTHING
    """The dimensions that its loader was given."""
    format: str | None = None
    """`bed`, `gff` or `gtf`, where the loader was told. For a list, how its file is to be read."""
    heading: str | None = None
    """Of the column that a list's identifiers are expected in."""
    reference: Reference | None = None
    """What a CRAM is decoded against."""
    parts: tuple[Self, ...] = ()
    """Its lanes, if there are several."""
    shown: str = ""
    """What messages call it: the path as the user gave it, or in a step's body the parameter's name."""
    listed: bool = False
    """Whether the user named its sample. One that is guessed from a file's name only labels it, and is not compared."""
    loaded_at: str = ""
    """The user's file and line."""
    whole: Self | None = None
    """What it was split from."""
    notes: tuple[Note, ...] = ()
    known: Facts | None = None
    """In a `write` function, what the engine has already read of a Reference, which spares the step a pass."""

    def __post_init__(self) -> None:
        if isinstance(self.paths, str | PurePath):
            load = f"{loader_of(self.kind)}({str(self.paths)!r})"
            raise UsageError(f"lg.{self.kind} is for a step's annotations. To load a file, write {load}.")

    @classmethod
    def of(cls, **fields: Any) -> Self:
        """The same as calling the class, several times faster: a large pipeline makes one an edge."""
        dataset = object.__new__(cls)
        vars(dataset).update(fields)
        return dataset

    @property
    def path(self) -> Path:
        if self.paired and self.kind == "Reads":
            raise UsageError(f"{self.shown} is a pair of files: use .r1 and .r2, or .paths for both.")
        return self._file(0)

    @property
    def lanes(self) -> tuple[Self, ...]:
        """One dataset for each of the sample's rows in its sheet."""
        return self.parts or (self,)

    def _file(self, index: int) -> Path:
        if not self.paths:
            raise StepDefinitionError(
                f"`{self.shown}` has no file yet: a step's body only describes its work. Write {{{self.shown}}} in a "
                "plain string for lg.sh (not an f-string), or read the file inside the function given to lg.write."
            )
        if self.parts:
            raise UsageError(f"sample {self.sample} has {len(self.parts)} lanes, each with its own files: see .lanes.")
        return self.paths[index]

    @property
    def _identity(self) -> tuple[object, ...]:
        return (self.kind, self.paths, self.sample, self.listed, self.format, self.heading, self.reference, self.parts)

    def __hash__(self) -> int:
        return self.paths[0].__hash__() if self.paths else 0

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, Dataset)
            and (self._identity, self.meta, self.declared) == (other._identity, other.meta, other.declared)
        )

    def __fspath__(self) -> str:
        return str(self.path)

    def __str__(self) -> str:
        return " ".join(map(str, self.paths or (self._file(0),)))

    def __repr__(self) -> str:
        return f"<{self.kind} {self.shown}>"


class ContigName(str):
    """A contig's name, which also knows its length."""

    length: int

    @property
    def name(self) -> str:
        return str(self)


class Reference(Dataset):
    """Sequences that positions are counted along: FASTA."""

    kind = "Reference"
    suffix = ".fa"

    @property
    def contigs(self) -> tuple[ContigName, ...]:
        """The sequences' names in order, to scatter a step over."""
        from ligase.kinds.scatter import contigs_of

        return contigs_of(self)


class Reads(Dataset):
    """Unaligned reads, single or paired: FASTQ."""

    kind = "Reads"
    suffix = ".fastq"

    @property
    def r1(self) -> Path:
        return self._file(0)

    @property
    def r2(self) -> Path:
        if not self.paired:
            raise UsageError(f"{self.shown} is single-end, so it has no .r2. Ask .paired first.")
        return self._file(1)


class Alignment(Dataset):
    """Reads placed on a reference: BAM, SAM or CRAM."""

    kind = "Alignment"
    suffix = ".bam"


class Variants(Dataset):
    """Differences from a reference: VCF or BCF."""

    kind = "Variants"
    suffix = ".vcf.gz"


class Intervals(Dataset):
    """Stretches of a reference: BED and its peak forms, GFF3 or GTF."""

    kind = "Intervals"
    suffix = ".bed"

    def split(self, n: int) -> list[Intervals]:
        """At most `n` runs of consecutive records that cover about as many bases each, to scatter a step over."""
        from ligase.kinds.scatter import split

        return split(self, n)


class Listed(Dataset):
    """A table with an identifier in each row. What is here reads the file, so it is for `write` functions."""

    suffix = ".tsv"

    @cached_property
    def listing(self) -> Listing:
        """The whole table as clean text, however it was written."""
        from ligase.formats import lists, table

        return lists.parse(self.kind, self.shown, table.contents(self.path), self.format)

    @cached_property
    def column(self) -> str:
        """The heading of the identifiers' column."""
        from ligase.formats import listing, lists

        header = self.listing.header
        possible = listing.candidates(self.listing, lists.FAMILIES[self.kind])
        place = listing.choose(header, possible, self.heading, empty=not self.listing.body)
        if place is None:
            raise UsageError(f"which column of {self.shown} holds the identifiers? It has {', '.join(header)}.")
        return header[place]

    def identifiers(self) -> list[str]:
        """In the order of the rows, which for a set in a step is sorted. Blanks, such as `NA`, are left out."""
        from ligase.formats.listing import MISSING

        (cells,) = self.listing.cells(self.listing.header.index(self.column))
        blanks = frozenset(MISSING)
        return [cell for cell in cells.decode().split("\n") if cell not in blanks]

    def rows(self) -> Iterator[dict[str, str]]:
        """Each row's cells, by heading."""
        for line in io.BytesIO(self.listing.body):
            yield dict(zip(self.listing.header, line[:-1].decode().split("\t"), strict=True))


class EntitySet(Listed):
    """Genes, transcripts or proteins, in no order."""

    kind = "EntitySet"


class RankedList(Listed):
    """Genes, transcripts or proteins, whose rank is their row."""

    kind = "RankedList"


class MoleculeSet(Listed):
    """Compounds, in no order."""

    kind = "MoleculeSet"


class MoleculeRanking(Listed):
    """Compounds, whose rank is their row."""

    kind = "MoleculeRanking"


class KnowledgeGraph(Dataset):
    """Nodes and edges, with the sources that they came from: JSON."""

    kind = "KnowledgeGraph"
    suffix = ".json"


class Table(Dataset):
    """Rows in order. A user's table reaches steps as UTF-8 TSV."""

    kind = "Table"
    suffix = ".tsv"


class ResistanceReport(Dataset):
    """One sample's score and level for each HIV-1 drug: TSV, with its rows in any order."""

    kind = "ResistanceReport"
    suffix = ".tsv"


class Json(Dataset):
    """Any JSON document."""

    kind = "Json"
    suffix = ".json"

    @property
    def value(self) -> Any:
        """What it holds, parsed afresh."""
        import json

        from ligase.formats.lines import opened

        with opened(self.path) as file:
            return json.load(file)


class File(Dataset):
    """Any file, known by its bytes."""

    kind = "File"


class Directory(Dataset):
    """A folder, known by its files' names and bytes."""

    kind = "Directory"


def loader_of(kind: str) -> str:
    """What a user writes to load a kind: `lg.entity_set`."""
    return "lg" + "".join(f"_{letter.lower()}" if letter.isupper() else letter for letter in kind).replace("_", ".", 1)


KINDS: dict[str, type[Dataset]] = {
    kind.kind: kind
    for kind in (
        *(Reference, Reads, Alignment, Variants, Intervals, ResistanceReport, Table, Json, File, Directory),
        *(EntitySet, RankedList, MoleculeSet, MoleculeRanking, KnowledgeGraph),
    )
}
