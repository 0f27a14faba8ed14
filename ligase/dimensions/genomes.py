"""The rule for `reference` and `contig_naming`: whether two lists of contigs can be used together.

Contigs are matched by name, then by stem. The first of these that holds is the verdict:

1. Matched contigs differ in length: different builds. This comes first because no renaming would mend it.
2. A contig is matched only by its stem, or none is matched at all: contig naming.
3. Matched contigs differ in MD5: different sequences.
4. A contig is missing from a side that must have it.
5. Two dictionaries list the matched contigs in different orders.
"""

from __future__ import annotations

from collections.abc import Iterable
from enum import Enum
from functools import lru_cache
from typing import NamedTuple

from ligase.dimensions import builds
from ligase.dimensions.naming import CHROMOSOMAL, MITOCHONDRION, by_stem, convention, stem
from ligase.dimensions.values import Genome, Sequence
from ligase.words import abridge


class Relation(Enum):
    """How the first genome must stand to the second."""

    IDENTICAL = "two references"
    CONTAINED = "data, and a reference"
    OVERLAPPING = "intervals or other data, and a complete dictionary"
    COMPATIBLE = "two files that may each cover a part of the genome"


class Verdict(NamedTuple):
    cause: str
    """`length`, `mitochondrion`, `naming`, `disjoint`, `sequence`, `missing`, `extra` or `order`."""
    first: str
    second: str
    """What each side holds."""


def matches(first: Genome, second: Genome) -> list[tuple[Sequence, Sequence]]:
    """The contigs that are the same by name or by stem, in the first's order."""
    pairs = []
    for contig in first.contigs:
        name = contig[0]
        if name not in second.by_name:
            name = by_stem(second).get(stem(name), "")
            # A dictionary that lists both names, as hg19 does chrM and chrMT, means two contigs by them.
            if not name or (first.dictionary and name in first.by_name):
                continue
        pairs.append((contig, second.by_name[name]))
    return pairs


def differ(one: Sequence, other: Sequence, field: int) -> bool:
    """Whether both contigs have a length (field 1) or an MD5 (field 2), and not the same."""
    return bool(one[field] and other[field]) and str(one[field]).lower() != str(other[field]).lower()


def _sized(contig: Sequence) -> str:
    known = builds.MITOCHONDRIA.get(contig[1] or 0) if stem(contig[0]) == MITOCHONDRION else None
    return f"{contig[0]} is {contig[1]:,} bp" + (f" ({known})" if known else "")


def _listed(names: Iterable[str]) -> str:
    return abridge(names, 3)


@lru_cache(maxsize=1024)
def compare(first: Genome, second: Genome, relation: Relation, ordered: bool = True) -> Verdict | None:
    """Why the two cannot be used together. `ordered` is false where the order of either means nothing."""
    pairs = matches(first, second)
    if unequal := [pair for pair in pairs if differ(*pair, 1)]:
        one, other = min(unequal, key=lambda pair: (stem(pair[0][0]) == MITOCHONDRION, stem(pair[0][0]) != "1"))
        renamed = any(a[0] != b[0] and stem(a[0]) != MITOCHONDRION for a, b in pairs)
        if stem(one[0]) != MITOCHONDRION or not renamed:
            return Verdict("mitochondrion" if stem(one[0]) == MITOCHONDRION else "length", _sized(one), _sized(other))
    if aliased := [(one[0], other[0]) for one, other in pairs if one[0] != other[0]]:
        aliased.sort(key=lambda names: stem(names[0]) == MITOCHONDRION)
        return Verdict("naming", _listed(one for one, _ in aliased), _listed(other for _, other in aliased))
    if not pairs and _should_meet(first, second, relation):
        return Verdict("disjoint", str(first), str(second))
    for one, other in pairs:
        if differ(one, other, 2):
            return Verdict("sequence", f"{one[0]} has MD5 {one[2]}", f"{other[0]} has MD5 {other[2]}")
    if relation in (Relation.IDENTICAL, Relation.CONTAINED) and (missing := absent(first, second)):
        return Verdict("missing", f"has {_listed(missing)}", "does not")
    if relation is Relation.IDENTICAL and (extra := absent(second, first)):
        return Verdict("extra", "does not", f"has {_listed(extra)}")
    if ordered and first.dictionary and second.dictionary:
        theirs = (name for name in second.by_name if name in first.by_name)
        for (one, _), name in zip(pairs, theirs, strict=False):
            if one[0] != name:
                return Verdict("order", f"{one[0]} before {name}", f"{name} before {one[0]}")
    return None


def _should_meet(first: Genome, second: Genome, relation: Relation) -> bool:
    """Whether sharing no contig is a fault. A file of chr1 and a file of chr2 share none, and are fine."""
    alike = convention(first) == convention(second)
    if not (first.complete and second.complete):
        return not alike and {convention(first), convention(second)} == set(CHROMOSOMAL)
    return relation is not Relation.COMPATIBLE or not (alike and convention(first) in CHROMOSOMAL)


@lru_cache(maxsize=256)
def absent(first: Genome, second: Genome) -> tuple[str, ...]:
    """The first's contigs that the second lacks."""
    return tuple(name for name in first.by_name if name not in second.by_name)


def unite(genomes: list[Genome]) -> Genome:
    """What the output of a step lies on, if these are what its inputs lie on."""
    # Records name contigs that a dictionary may lack, and tools pass over those.
    listed = [genome for genome in genomes if genome.dictionary] or genomes
    largest = max(listed, key=lambda genome: len(genome.contigs))
    if all(genome is largest or not absent(genome, largest) for genome in listed):
        return largest
    merged = {contig[0]: contig for genome in listed for contig in genome.contigs}
    return Genome(tuple(merged.values()), dictionary=False, complete=all(genome.complete for genome in listed))


@lru_cache(maxsize=256)
def refine(written: Genome, predicted: Genome) -> Genome | None:
    """What a written file lies on, given what it was predicted to. None if the file shows the prediction wrong.

    A BAM seldom records MD5s, nor a BED lengths. Keeping the predicted ones tells a consensus from its reference.
    """
    pairs = [(contig, predicted.by_name[contig[0]]) for contig in written.contigs if contig[0] in predicted.by_name]
    if not pairs or any(differ(*pair, 1) or differ(*pair, 2) for pair in pairs):
        return None
    if len(pairs) == len(written.contigs) and not written.dictionary and predicted.dictionary:
        return predicted
    known = {own[0]: (own[0], own[1] or other[1], own[2] or other[2]) for own, other in pairs}
    contigs = tuple(known.get(contig[0], contig) for contig in written.contigs)
    same = (contigs, written.dictionary) == (predicted.contigs, predicted.dictionary)
    return predicted if same else Genome(contigs, written.dictionary, written.complete)
