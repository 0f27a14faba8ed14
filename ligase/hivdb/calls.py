"""What a VCF says of each base and codon: which alleles the caller credits, and in what share of the reads."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ligase.errors import InputError
from ligase.hivdb import indels
from ligase.hivdb.genes import CODE, GENES, UNKNOWN, Gene

if TYPE_CHECKING:
    from pysam import VariantRecord

Shares = dict[str, float]


@dataclass
class Calls:
    genome: str
    changes: dict[int, Shares] = field(default_factory=lambda: defaultdict(dict))
    """The bases other than the reference's, by place from 0."""
    depths: dict[int, float] = field(default_factory=dict)
    """Of each place that has a record. Infinite where the record gives none."""
    gaps: dict[tuple[str, int], Shares] = field(default_factory=lambda: defaultdict(dict))
    """What the insertions and deletions put at a gene's position. X where they break the frame."""
    differing: dict[int, float] = field(default_factory=dict)
    """The share of a place's reads that differ from the reference, whether or not a record names their base."""

    def bases(self, at: int) -> Shares:
        changes = self.changes.get(at, {})
        return {self.genome[at]: max(1 - sum(changes.values()), 0), **changes}

    def credits(self, at: int, triplet: str) -> bool:
        return all(base in self.bases(at + offset) for offset, base in enumerate(triplet))

    def at_most(self, at: int) -> Shares:
        """For each amino acid, the largest share that any phasing of the codon's bases could give it."""
        shares = [self.bases(at + offset) for offset in range(3)]
        spellings: dict[str, list[tuple[str, ...]]] = defaultdict(list)
        for bases in product(*shares):
            spellings[CODE.get("".join(bases), UNKNOWN)].append(bases)
        return {
            letter: min(
                sum(min(map(dict.__getitem__, shares, bases)) for bases in triplets),
                *(sum(shares[n][base] for base in {bases[n] for bases in triplets}) for n in range(3)),
            )
            for letter, triplets in spellings.items()
        }

    def unnamed(self, at: int) -> Shares:
        """The amino acids that a codon may have in reads whose base was counted and, by a consensus caller, dropped."""
        named = [self.bases(place) for place in range(at, at + 3)]
        may: Shares = {}
        for offset, place in enumerate(range(at, at + 3)):
            if (share := self.differing.get(place, 0) - sum(self.changes.get(place, {}).values())) > 0:
                for bases in product(*named[:offset], set("ACGT") - set(named[offset]), *named[offset + 1 :]):
                    letter = CODE.get("".join(bases), UNKNOWN)
                    may[letter] = max(may.get(letter, 0), share)
        return may

    def at_least(self, at: int) -> Shares:
        """For each amino acid, the share that it has in every phasing."""
        least: Shares = defaultdict(float)
        shares = [self.bases(at + offset) for offset in range(3)]
        for bases in product(*shares):
            least[CODE.get("".join(bases), UNKNOWN)] += max(sum(map(dict.__getitem__, shares, bases)) - 2, 0)
        return least


def read(path: Path, contig: str, genome: str) -> Calls:
    """A record that failed a filter credits nothing."""
    import pysam

    calls = Calls(genome)
    start, end = min(gene.start for gene in GENES.values()), max(gene.end for gene in GENES.values())
    quiet = pysam.set_verbosity(0)  # or it complains that there is no index
    try:
        with pysam.VariantFile(str(path)) as records:
            if len(records.header.samples) > 1:
                raise InputError(f"{path} holds {len(records.header.samples)} samples. Pass one sample's variants.")
            for record in records:
                passed = set(record.filter) <= {"PASS"}
                if passed and record.contig == contig and start < record.stop and record.start < end:
                    _add(calls, record)
    except (OSError, ValueError, TypeError) as fault:
        raise InputError(f"cannot read the variants {path}: {fault}. Mend it, or call them again.") from None
    finally:
        pysam.set_verbosity(quiet)
    return calls


def _add(calls: Calls, record: VariantRecord) -> None:
    ref, *alts = (allele.upper() for allele in record.alleles or ())
    at = record.start
    if calls.genome[at : at + len(ref)] != ref:
        raise ValueError(f"REF at {record.pos} is {ref}, which is not what the reference has there")
    fields = {**record.info, **(record.samples[0] if record.samples else {})}
    depth, shares = _evidence(fields, len(alts))
    if len(ref) == 1 and all(len(alt) == 1 or alt.startswith("<") for alt in alts):
        strands = _numbers(fields, "DP4")
        counted = sum(share for alt, share in zip(alts, shares, strict=True) if alt != "*")
        differing = max(counted, sum(strands[2:]) / (sum(strands) or 1))
        calls.differing[at] = max(calls.differing.get(at, 0), differing)
    for alt, share in zip(alts, shares, strict=True):
        if not share or alt.strip("ACGT"):  # such as <*>
            continue
        if len(alt) == len(ref):
            for place, (old, new) in enumerate(zip(ref, alt, strict=True), at):
                if old != new:
                    calls.changes[place][new] = min(calls.changes[place].get(new, 0) + share, 1)
        else:
            for gene in GENES.values():
                for position, letter in _gap(calls.genome, gene, at, ref, alt):
                    held = calls.gaps[gene.name, position]
                    held[letter] = held.get(letter, 0) + share
    for place in range(at, at + len(ref)):
        calls.depths[place] = max(calls.depths.get(place, 0), depth)


def _numbers(fields: Mapping[str, Any], *names: str) -> list[float]:
    values = [fields.get(name) for name in names]
    flat: list[Any] = [each for value in values for each in (value if isinstance(value, tuple) else [value])]
    return flat if all(isinstance(each, int | float) for each in flat) else []


def _evidence(fields: Mapping[str, Any], alts: int) -> tuple[float, Sequence[float]]:
    """The depth, and each ALT's share: from allele depths, else a frequency, else the genotype."""
    numbers = partial(_numbers, fields)
    strands = numbers("DP4") if alts == 1 else []
    for counts in (numbers("AD"), numbers("RO", "AO"), numbers("RD", "AD"), numbers("REF_DP", "ALT_DP")):
        if len(counts) == alts + 1:
            return sum(counts), [count / (sum(counts) or 1) for count in counts[1:]]
    # `bcftools mpileup` without `-a AD`. Its ALTs are every base that any read has, and are no genotype.
    if (pileup := numbers("I16")) and len(weights := numbers("QS")) == alts + 1:
        return sum(pileup[:4]), [weight / (sum(weights) or 1) for weight in weights[1:]]
    depth = sum(strands or numbers("DP") or [math.inf])
    if len(strands) == 4 and depth:
        return depth, [sum(strands[2:]) / depth]
    if len(frequencies := numbers("AF")) == alts:
        return depth, [round(each, 6) for each in frequencies]  # they are kept in 32 bits
    called = [allele for allele in fields.get("GT", ()) if allele is not None]
    if "GT" in fields and not called and not alts:
        return 0, []
    called = called or list(range(1, alts + 1))
    return depth, [called.count(number) / len(called) for number in range(1, alts + 1)]


def _gap(genome: str, gene: Gene, at: int, ref: str, alt: str) -> Iterator[tuple[int, str]]:
    first, last = (at - gene.start) // 3 + 1, (at + len(ref) - 1 - gene.start) // 3 + 1
    if first < 1 or last > gene.codons:
        return
    bases = genome[gene.base_of(first) : at] + alt + genome[at + len(ref) : gene.base_of(last + 1)]
    held = {} if len(bases) % 3 else indels.place(gene.name, first, last - first + 1, bases)
    for position, letters in (held or dict.fromkeys(range(first, last + 1), UNKNOWN)).items():
        yield from ((position, letter) for letter in letters)
