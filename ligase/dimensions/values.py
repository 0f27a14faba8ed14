"""The dimensions, the types of their values, and how a value that a user declares is read.

`build` and `frame` are facets of `reference`: they are declared apart, and are deferred or set aside with it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from ligase.dimensions import namespaces, representation
from ligase.dimensions.families import ASSEMBLED, MOLECULES, OPAQUE, POSITIONED
from ligase.errors import UsageError
from ligase.words import abridge, nearest

ZERO_BASED = "0-based half-open"
ONE_BASED = "1-based closed"
PAIRED = "paired-end"
SINGLE = "single-end"


@dataclass(frozen=True)
class Names:
    """A set of names, such as organisms or samples. The order is kept for messages, and is not compared."""

    members: tuple[str, ...] = field(compare=False)
    keys: frozenset[str]
    columns: bool = field(default=False, compare=False)
    """Whether the order is that of a file's columns, which tools go by."""

    @classmethod
    def exact(cls, members: Iterable[str], *, columns: bool = False) -> Names:
        distinct = tuple(dict.fromkeys(members))
        return cls(distinct, frozenset(distinct), columns)

    @classmethod
    def caseless(cls, members: Iterable[str]) -> Names:
        spellings: dict[str, str] = {}
        for member in members:
            spellings.setdefault(member.strip().casefold(), member.strip())
        return cls(tuple(spellings.values()), frozenset(spellings))

    def without(self, other: Names) -> list[str]:
        fold = str if self.keys.issuperset(self.members) and other.keys.issuperset(other.members) else str.casefold
        return [member for member in self.members if fold(member) not in other.keys]

    def __str__(self) -> str:
        return abridge(self.members)


class Frame(NamedTuple):
    """What a reference is numbered along, and which base of that is its own first."""

    name: str
    start: int = 1

    def __str__(self) -> str:
        return self.name if self.start == 1 else f"{self.name}:{self.start}"


Sequence = tuple[str, int | None, str | None]
"""A contig's name, length and MD5."""


@dataclass(frozen=True, eq=False)
class Genome:
    """The contigs that a dataset holds or lies on. Compared by identity, so that a verdict on two can be remembered."""

    contigs: tuple[Sequence, ...]
    dictionary: bool
    """Whether these were listed in order, by a header or a FASTA. If not, they are only those seen in records."""
    complete: bool = True
    """False while only the first records have been read."""

    @cached_property
    def by_name(self) -> dict[str, Sequence]:
        return {contig[0]: contig for contig in self.contigs}

    @cached_property
    def lengths(self) -> dict[str, int | None]:
        return {name: length for name, length, _ in self.contigs}

    def __str__(self) -> str:
        if len(self.contigs) == 1 and self.contigs[0][1]:
            return f"{self.contigs[0][0]} ({self.contigs[0][1]:,} bp)"
        return abridge(self.by_name, 3)


def _texts(value: object) -> list[str]:
    items: list[Any] = [value] if isinstance(value, str) else list(value) if isinstance(value, Iterable) else [value]
    if not items or not all(isinstance(item, str) and item.strip() for item in items):
        raise ValueError("a name, or a list of at least one name")
    return sorted(items) if isinstance(value, set | frozenset) else items


def _text(value: object) -> str:
    if not isinstance(value, str) or not value.strip():
        raise ValueError("a name")
    return value.strip()


def _frame(value: object) -> Frame:
    name, _, start = value.partition(":") if isinstance(value, str) else (None, None, None)
    if isinstance(value, tuple | list) and len(value) == 2:
        name, start = value[0], str(value[1])
    if not isinstance(name, str) or not name.strip() or (start and not (start.isdecimal() and int(start))):
        raise ValueError('a name, or a name and the first base, such as "K03455" or ("K03455", 2085)')
    return Frame(name.strip(), int(start or 1))


def _one_of(spellings: Mapping[str, str]) -> Callable[[object], str]:
    """A reader of the values that `spellings` has as keys, each beside its other spellings."""
    meaning = {word.lower(): value for value, others in spellings.items() for word in (value, *others.split())}

    def read(value: object) -> str:
        if not isinstance(value, str) or value.strip().lower() not in meaning:
            raise ValueError(" or ".join(f'"{choice}"' for choice in spellings))
        return meaning[value.strip().lower()]

    return read


class Dimension(NamedTuple):
    kinds: frozenset[str]
    """The kinds that have it."""
    read: Callable[[object], Any] | None
    """Turns a declaration into a value, or raises ValueError with what it takes. None: only files can say."""


_PLACED = POSITIONED | OPAQUE | {"Reference"}

DIMENSIONS = {
    "organism": Dimension(_PLACED | {"Reads"} | ASSEMBLED - MOLECULES, lambda value: Names.caseless(_texts(value))),
    # Reads have no positions: those drawn from an alignment to one genome are rightly aligned to another.
    "reference": Dimension(_PLACED, None),
    "build": Dimension(_PLACED, _text),
    "frame": Dimension(_PLACED, _frame),
    "contig_naming": Dimension(_PLACED, _one_of({"UCSC": "chr", "Ensembl": "", "accession": "RefSeq GenBank"})),
    "coordinates": Dimension(POSITIONED, _one_of({ZERO_BASED: "0-based", ONE_BASED: "1-based"})),
    "samples": Dimension(POSITIONED | OPAQUE | {"Reads"}, lambda value: Names.exact(_texts(value))),
    "pairing": Dimension(frozenset({"Reads", "Alignment"}), _one_of({PAIRED: "paired", SINGLE: "single"})),
    "sort_order": Dimension(POSITIONED, _one_of({"coordinate": "", "queryname": "name", "unsorted": ""})),
    "identifier_namespace": Dimension(ASSEMBLED - MOLECULES, lambda value: namespaces.spelt(_text(value))),
    "representation": Dimension(MOLECULES, representation.read),
    "subject": Dimension(ASSEMBLED, _text),
    "release": Dimension(ASSEMBLED, lambda value: _text(str(value) if type(value) is int else value)),
    # Letter case counts here: two objects in a bucket may differ by nothing else.
    "source_set": Dimension(frozenset({"KnowledgeGraph"}), lambda value: Names.exact(_texts(value))),
}
FACETS = {"reference": ("reference", "build", "frame", "contig_naming")}
"""The dimensions that go where another goes, when that one is deferred, converted or unrelated."""


def with_facets(names: Iterable[str]) -> frozenset[str]:
    return frozenset(facet for name in names for facet in FACETS.get(name, (name,)))


def dimension(name: str) -> Dimension:
    if name not in DIMENSIONS:
        raise UsageError(f"{name!r} is not a dimension. They are {', '.join(DIMENSIONS)}.{nearest(name, DIMENSIONS)}")
    return DIMENSIONS[name]


def declare(name: str, value: object) -> Any:
    """The value that a user means by `name=value`."""
    read = dimension(name).read
    if read is None:
        raise UsageError(f"{name}= is read from files and cannot be declared. To name a genome, use build=.")
    try:
        return read(value)
    except ValueError as takes:
        raise UsageError(f"{name}= takes {takes}, not {value!r}.") from None
