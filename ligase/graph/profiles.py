"""A profile is what is known of one source: each dimension's value and where it came from, or why there is none.

An output that inherits a value shares the very object, so a value always names the source where it began.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from ligase import notes
from ligase.dimensions import builds, naming
from ligase.dimensions.values import DIMENSIONS, ONE_BASED, PAIRED, SINGLE, ZERO_BASED, Genome, Names
from ligase.formats.facts import Facts
from ligase.graph.nodes import Source

COORDINATES = {"bed": ZERO_BASED, "gff": ONE_BASED, "gff3": ONE_BASED, "gtf": ONE_BASED}


class Known(NamedTuple):
    value: Any
    origin: Source
    basis: str
    """How it is known, such as `declared` or `the header`."""


class Gap(NamedTuple):
    reason: str
    origin: Source
    pending: bool = False
    """Whether there is nothing for the user to do: the run will tell, or there is nothing to tell."""


Profile = dict[str, Known | Gap]
Finding = tuple[Any, str]
"""A value and its basis, or None and the reason why the file has none."""


def value_of(profile: Profile, dimension: str) -> Any:
    entry = profile.get(dimension)
    return entry.value if isinstance(entry, Known) else None


class _Dictionary:
    """Hashes a tuple of contigs by identity: a cohort's files share one, and it has thousands of entries."""

    def __init__(self, contigs: tuple[Any, ...]) -> None:
        self.contigs = contigs

    def __hash__(self) -> int:
        return id(self.contigs)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Dictionary) and self.contigs is other.contigs


_interned = lru_cache(maxsize=64)(Genome)


@lru_cache(maxsize=64)
def _listed(header: _Dictionary) -> Genome:
    # htslib adds a `##contig` line with no length as it meets each contig, so those are in no order of their own.
    return _interned(header.contigs, any(contig.length for contig in header.contigs))


def genome_of(facts: Facts) -> Genome | None:
    """The header's contigs, and any others that records lie on."""
    listed = _listed(_Dictionary(facts.contigs))
    others = tuple((extent.contig, None, None) for extent in facts.extents if extent.contig not in listed.by_name)
    if others:
        return _interned(listed.contigs + others, False, facts.complete or bool(listed.contigs))
    return listed if listed.contigs else None


def _reference(kind: str, facts: Facts, format: str | None) -> Finding:
    genome = genome_of(facts)
    if genome is None:
        return None, "it names no contig"
    return genome, "its sequences" if kind == "Reference" else "the header" if facts.contigs else "the records"


def _build(kind: str, facts: Facts, format: str | None) -> Finding:
    genome = genome_of(facts)
    if build := genome and builds.recognise(genome):
        return build, "its contigs' lengths"
    measured = genome and genome.dictionary
    return None, "its contigs' lengths are no known build's" if measured else "it gives no contig lengths"


def _naming(kind: str, facts: Facts, format: str | None) -> Finding:
    genome = genome_of(facts)
    return (naming.convention(genome), "its contigs' names") if genome else (None, "it names no contig")


def _coordinates(kind: str, facts: Facts, format: str | None) -> Finding:
    if kind != "Intervals":
        return ONE_BASED, "its format"
    return (COORDINATES[format], f"it is {format.upper()}") if format in COORDINATES else (None, "it has no records")


def _samples(kind: str, facts: Facts, format: str | None) -> Finding:
    named = [name for name in facts.samples if not notes.about_sample(name)]
    if named and len(named) == len(facts.samples):
        return Names.exact(
            named, columns=kind == "Variants"
        ), "its columns" if kind == "Variants" else "its read groups"
    return None, "it has files' names for samples" if facts.samples else "it names no sample"


def _pairing(kind: str, facts: Facts, format: str | None) -> Finding:
    return (None, "it has no records") if facts.paired is None else (PAIRED if facts.paired else SINGLE, "the records")


def _sort_order(kind: str, facts: Facts, format: str | None) -> Finding:
    claim = facts.declared_order if facts.declared_order in ("coordinate", "queryname", "unsorted") else None
    broken = facts.name_break if claim == "queryname" else facts.coordinate_break
    if claim != "unsorted" and broken is not None:
        place = f"{'record' if kind == 'Alignment' or format == 'bcf' else 'line'} {broken:,} is out of order"
        return "unsorted", f"the header says {claim}, but {place}" if claim else place
    if claim:
        return claim, "the header"
    return ("coordinate", "the records") if facts.complete else (None, "its first records are in order")


_READERS: dict[str, Callable[[str, Facts, str | None], Finding]] = {
    "reference": _reference,
    "build": _build,
    "contig_naming": _naming,
    "coordinates": _coordinates,
    "samples": _samples,
    "pairing": _pairing,
    "sort_order": _sort_order,
}
LABELS = ("identifier_namespace", "representation", "subject", "release", "source_set")
"""The dimensions that only lists and graphs have."""
DECLARABLE = ("organism", "build", "frame", "samples", *LABELS)
"""The dimensions that a file may not record, and that the user can then supply."""


def shown_by(source: Source, facts: Facts, format: str | None) -> Profile:
    """What a file of a genomic kind shows of itself."""
    kind = source.kind
    if kind == "Reads":
        return {"pairing": Known(PAIRED if source.paired else SINGLE, source, "its number of files")}
    profile: Profile = {}
    for name, read in _READERS.items():
        if kind in DIMENSIONS[name].kinds:
            value, words = read(kind, facts, format)
            profile[name] = Gap(words, source, name not in DECLARABLE) if value is None else Known(value, source, words)
    return profile


def agree(dimension: str, one: Any, other: Any) -> bool:
    """The rule for every dimension whose values must simply be the same."""
    return bool(builds.assembly(one) == builds.assembly(other) if dimension == "build" else one == other)


def with_statements(profile: Profile, source: Source, stated: Mapping[str, Any], basis: str) -> list[str]:
    """Fill the profile's gaps with what the user has stated, and return the statements that the file refutes."""
    refuted = []
    for name, value in stated.items():
        found = profile.get(name)
        if not isinstance(found, Known):
            profile[name] = Known(value, source, basis)
        elif not agree(name, value, found.value) and value != "unsorted":
            refuted.append(name)
    return refuted
