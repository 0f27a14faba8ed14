"""What reading a file tells: its encoding, what it is about, and its digests."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from ligase.notes import Note

COLUMN = "column="
"""Starts the `format` that a list is read with when its identifiers' column is named."""


class Encoding(NamedTuple):
    """How a file is written, as read from its content."""

    format: str
    """`bam`, `sam`, `cram`, `vcf`, `bcf`, `fastq`, `fasta`, `bed`, `gff`, `gtf`; else `empty` or `unknown`."""
    compression: Literal["none", "gzip", "bgzf"]
    kind: str | None
    """The name of the kind that this format holds."""
    suffix: str
    """What such a file is called (`.bam`, `.vcf.gz`); empty where the format is not known."""


class Contig(NamedTuple):
    """An entry of a sequence dictionary."""

    name: str
    length: int | None = None
    md5: str | None = None


class Extent(NamedTuple):
    """How far along one contig the records reach."""

    contig: str
    end: int
    """The last base reached, counted from 1. For alignments and variants, the greatest start."""
    place: int
    """The line that reaches it; in an alignment or a BCF, the record's number."""


class Allele(NamedTuple):
    """A variant's `REF`, which says what the reference holds at a position counted from 1."""

    contig: str
    position: int
    bases: str


class Mismatch(NamedTuple):
    """The first record at which two mates' files disagree. A name is `None` where that file has ended."""

    record: int
    first: str | None
    second: str | None


class Column(NamedTuple):
    """One column of a list. Of a column of measurements only the name is known."""

    name: str
    candidate: bool = False
    """Whether it may be the one that holds the identifiers."""
    example: str = ""
    shape: str | None = None
    """The namespace whose shape all its cells have."""
    why: str | None = None
    """Why that does not settle its namespace."""
    species: str = ""
    """What all its Ensembl identifiers start with, such as `ENSMUS`."""
    blank: int = 0
    repeats: int = 0
    """How many rows repeat an earlier one's cell."""
    repeated: Sequence[str] = ()
    eaten_rows: int = 0
    eaten: Sequence[str] = ()
    """The first of the dates and the rounded numbers that a spreadsheet made of identifiers."""


class Facts(NamedTuple):
    """What a file says about itself, and what its records show."""

    complete: bool = True
    """Whether every record was read. If not, what follows from records holds for the first of them only."""
    contigs: tuple[Contig, ...] = ()
    """The dictionary, in order: `@SQ` lines, `##contig` lines, or a FASTA's sequences."""
    extents: tuple[Extent, ...] = ()
    """The contigs that records lie on, in order of first appearance."""
    samples: tuple[str, ...] = ()
    """A VCF's columns, or the distinct `@RG SM` values, in order."""
    declared_order: str | None = None
    """`@HD SO`, as written."""
    coordinate_break: int | None = None
    """The place (see `Extent.place`) of the first record that is out of coordinate order."""
    name_break: int | None = None
    """Under `SO:queryname`, the record by which both natural and lexical name order have been broken."""
    paired: bool | None = None
    """Whether an alignment holds paired reads; unknown where it has no records."""
    mates: Mismatch | None = None
    alleles: tuple[Allele, ...] = ()
    """A bounded sample of a VCF's `REF` alleles, from its first records."""
    offsets: tuple[tuple[int, int], ...] = ()
    """For `read_bases`: places to resume reading a FASTA, each as the bases and the inflated bytes before it."""
    columns: tuple[Column, ...] = ()
    stated: tuple[tuple[str, str], ...] = ()
    """The dimensions that a list gives on lines above its header."""
    sources: tuple[str, ...] = ()
    """All that a knowledge graph names."""
    unsorted_rows: int = 0
    """How many of a set's last lines are to be sorted for a step: none if they are in order, or cannot be moved."""

    def to_json(self) -> dict[str, Any]:
        """The fields that differ from their defaults, in types that JSON holds."""
        row = {name: value for name, value in self._asdict().items() if value != self._field_defaults[name]}
        if self.contigs:
            row["contigs"] = "\n".join(f"{c.name}\t{c.length or ''}\t{c.md5 or ''}" for c in self.contigs)
        return row

    @classmethod
    def from_json(cls, row: dict[str, Any]) -> "Facts":
        if not row:
            return _NOTHING_KNOWN
        return cls(**{name: _FROM_JSON[name](value) if name in _FROM_JSON else value for name, value in row.items()})


@lru_cache(maxsize=16)
def _dictionary(text: str) -> tuple[Contig, ...]:
    # A cohort's files share one dictionary of thousands of contigs: parse it, and hold it, once.
    lines = (line.rsplit("\t", 2) for line in text.split("\n"))
    return tuple(Contig(name, int(length) if length else None, md5 or None) for name, length, md5 in lines)


_NOTHING_KNOWN = Facts()
_FROM_JSON: dict[str, Callable[[Any], Any]] = {
    "contigs": _dictionary,
    "extents": lambda rows: tuple(map(Extent._make, rows)),
    "samples": tuple,
    "columns": lambda rows: tuple(Column._make(tuple(x) if isinstance(x, list) else x for x in row) for row in rows),
    "stated": lambda rows: tuple(map(tuple, rows)),
    "sources": tuple,
    "mates": Mismatch._make,
    "alleles": lambda rows: tuple(map(Allele._make, rows)),
    "offsets": lambda rows: tuple(map(tuple, rows)),
}


class Scan(NamedTuple):
    """Everything that one full pass over a dataset gives. Digests are 64 hex digits."""

    kind: str
    encodings: tuple[Encoding, ...]
    """One for each file."""
    raw: tuple[str, ...]
    """The BLAKE3 of each file's bytes, as `b3sum` prints it."""
    form: Literal["canonical", "bytes"]
    canonical: str
    layout: str
    records: int | None
    notes: tuple[Note, ...]
    facts: Facts

    def to_json(self) -> dict[str, Any]:
        return {**self._asdict(), "facts": self.facts.to_json()}

    @classmethod
    def from_json(cls, row: dict[str, Any]) -> "Scan":
        return cls(
            row["kind"],
            tuple(map(Encoding._make, row["encodings"])),
            tuple(row["raw"]),
            row["form"],
            row["canonical"],
            row["layout"],
            row["records"],
            tuple(map(Note._make, row["notes"])),
            Facts.from_json(row["facts"]),
        )
