"""Decides what one codon holds, from the caller's alleles and the alignment's reads.

| the evidence | the codon holds |
| --- | --- |
| `depth` reads carry it whole | the amino acids in `mixture` of them, counting only bases that the caller credits |
| each base is that deep, but fewer reads carry it whole | whatever some phasing of the caller's alleles could give |
| it is shallower | nothing known |
| there is no alignment | as for unphased bases, where the VCF has a deep record; elsewhere nothing known |

Insertions and deletions are taken from the reads, since callers pass over them at high depth. What only one of the two
sources shows is disputed: it is not scored, and is not ruled out either.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import NamedTuple

from ligase.errors import UsageError
from ligase.hivdb import indels
from ligase.hivdb.calls import Calls, Shares
from ligase.hivdb.counts import Counts, Tally
from ligase.hivdb.genes import CODE, DELETION, INSERTION, UNKNOWN, Gene, consensus

_GAPS = (INSERTION, DELETION)
_TAKES = {
    "mixture": (Real, 1e-6, 1, "a share above 0 and up to 1, such as 0.15 for 15%"),
    "depth": (Integral, 1, 10**9, "a whole number of reads, 1 or more"),
    "gene_coverage": (Real, 0, 1, "a share from 0 to 1, such as 0.8 for 80%"),
    "min_quality": (Integral, 0, 93, "a Phred score from 0 to 93"),
}


@dataclass(frozen=True)
class Thresholds:
    mixture: float = 0.15
    depth: int = 100
    gene_coverage: float = 0.8
    min_quality: int = 20

    def __post_init__(self) -> None:
        for each in fields(self):
            kind, least, most, takes = _TAKES[each.name]
            value = getattr(self, each.name)
            if isinstance(value, bool) or not isinstance(value, kind) or not least <= float(value) <= most:
                raise UsageError(f"{each.name}= takes {takes}, not {value!r}.")

    def reaching(self, shares: Mapping[str, float]) -> Shares:
        return {letter: share for letter, share in shares.items() if share >= self.mixture - 1e-9}

    def holding(self, shares: Mapping[str, float]) -> Shares:
        """The commonest, too: a codon holds something, however high the threshold."""
        most = max(shares.values(), default=0)
        return self.reaching(shares) | {letter: share for letter, share in shares.items() if share == most > 0}


class Codon(NamedTuple):
    held: Shares
    """Empty if it was not read."""
    disputed: Shares
    depth: float
    phased: bool


def read(gene: Gene, position: int, calls: Calls, counts: Counts | None, limits: Thresholds) -> Codon:
    at = gene.base_of(position)
    called_gaps = limits.reaching(calls.gaps.get((gene.name, position), {}))
    if counts is None:
        depths = [calls.depths[place] for place in range(at, at + 3) if place in calls.depths]
        varies = called_gaps or any(place in calls.changes for place in range(at, at + 3))
        depth = min(depths, default=float("inf")) if len(depths) == 3 or varies else 0
        held = limits.holding(calls.at_most(at)) | called_gaps
        if depth < limits.depth or UNKNOWN in held:
            return Codon({}, {}, depth, False)
        return Codon(held, _besides(held, limits.reaching(calls.unnamed(at))), depth, False)

    depth = counts.genes[gene.name].depth(position)
    if depth < limits.depth:
        return Codon({}, {}, depth, False)
    tally, gaps = counts.genes[gene.name].tally(position), {}
    if gene.name == "RT" and position in indels.LOOP:
        crossing = counts.loop.tally(position)
        if crossing.total >= limits.depth:
            tally = crossing
        elif 4 * crossing.total >= limits.depth:  # too few for substitutions, and still the fairer count of a gap
            gaps = {letter: share for letter, share in _shares(crossing).items() if letter in _GAPS}
    seen = _shares(tally)
    credited = _shares(tally, {triplet for triplet in tally.triplets if calls.credits(at, triplet)})
    gaps = limits.reaching({letter: max(gaps.get(letter, 0), seen.get(letter, 0)) for letter in _GAPS})
    called_gaps.pop(UNKNOWN, None)

    if tally.total >= limits.depth:
        # If the caller credits none of what most reads carry, what it does credit is error, and must not be scored.
        held = {letter: share for letter, share in limits.holding(credited).items() if letter in limits.holding(seen)}
        usual = consensus(gene.name)[position - 1]
        held = held | gaps or {usual: seen.get(usual, 0)}
        # Near a gap, the caller's bases come from reads that the aligner laid off the codons.
        called = {} if tally.gapped.total() > limits.mixture / 2 * tally.total else limits.reaching(calls.at_least(at))
        doubts = {letter: share for letter, share in called.items() if seen.get(letter, 0) < limits.mixture / 2}
        return Codon(held, _besides(held, doubts | limits.holding(seen) | called_gaps), tally.total, True)
    held = limits.holding(calls.at_most(at)) | called_gaps | gaps
    doubts = _besides(held, limits.reaching(calls.unnamed(at)) | limits.reaching(seen))
    return Codon({}, {}, depth, False) if UNKNOWN in held else Codon(held, doubts, depth, False)


def _besides(held: Shares, doubts: Shares) -> Shares:
    return {letter: share for letter, share in doubts.items() if letter not in held}


def _shares(tally: Tally, credited: set[str] | None = None) -> Shares:
    """By amino acid: two spellings of one, each below the threshold, may reach it together."""
    reads: Counter[str] = Counter()
    for triplet in tally.triplets if credited is None else credited:
        reads[CODE[triplet]] += tally.triplets[triplet]
    for letters, count in tally.gapped.items():
        reads.update(dict.fromkeys(letters, count))
    total = tally.total
    return {letter: count / total for letter, count in reads.items()}
