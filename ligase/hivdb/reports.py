"""The recipes: from one sample's variants and alignment to its resistance report, or to its table of mutations."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import cast

from ligase.errors import UsageError
from ligase.graph.recipes import Write
from ligase.hivdb import calls, codons, counts, frame, scoring, versions
from ligase.hivdb.codons import Codon, Thresholds
from ligase.hivdb.conditions import Protein
from ligase.hivdb.genes import ANYTHING, GENES, consensus, mutation_name
from ligase.hivdb.rules import Algorithm
from ligase.hivdb.scoring import Result
from ligase.kinds.datasets import Alignment, Reference, ResistanceReport, Table, Variants
from ligase.notes import Note
from ligase.version import build
from ligase.words import abridge

COLUMNS = (
    *("drug", "gene", "class", "status", "score", "level", "interpretation"),
    *("lowest", "highest", "mutations", "unread"),
)
_NAMED = 12


def interpret(
    variants: Variants,
    reference: Reference,
    coverage: Alignment | None = None,
    algorithm: versions.Named = versions.BUILT_IN,
    mixture: float = Thresholds.mixture,
    depth: int = Thresholds.depth,
    gene_coverage: float = Thresholds.gene_coverage,
    min_quality: int = Thresholds.min_quality,
) -> ResistanceReport:
    """The recipe for a resistance report, for a step with `tool="hivdb"` to return. For research use only.

    `coverage` is the alignment that the variants were called from. An amino acid counts if `mixture` of a codon's reads
    carry it. A codon is read if `depth` reads cover it with bases of `min_quality`, and a gene is assessed if
    `gene_coverage` of its scored codons are.
    """
    _require_kinds(variants, reference, coverage)
    limits, rules = Thresholds(mixture, depth, gene_coverage, min_quality), versions.load(algorithm)

    def write(out: Path) -> list[Note]:
        results, notes = _assess(rules, _reader(variants, reference, coverage, limits), limits, coverage is not None)
        _write_rows(out, COLUMNS, (_row(each, rules) for each in results))
        return notes

    name = rules.version if rules.name.upper() == "HIVDB" else f"{rules.name} {rules.version}"
    version = f"{name} (rules {rules.digest[:16]}, read by ligase {build()})"
    return cast(ResistanceReport, Write(write, tools=(("hivdb", version),)))


def frequencies(
    variants: Variants,
    reference: Reference,
    coverage: Alignment | None = None,
    mixture: float = Thresholds.mixture,
    depth: int = Thresholds.depth,
    min_quality: int = Thresholds.min_quality,
) -> Table:
    """The recipe for a table of every difference from consensus B, scored or not, with its share of the reads."""
    _require_kinds(variants, reference, coverage)
    limits = Thresholds(mixture, depth, min_quality=min_quality)

    def write(out: Path) -> None:
        header = "gene", "position", "mutation", "share", "depth", "basis"
        _write_rows(out, header, _mutations(_reader(variants, reference, coverage, limits)))

    return cast(Table, Write(write))


def _require_kinds(variants: object, reference: object, coverage: object) -> None:
    given = {"variants": (variants, Variants), "reference": (reference, Reference), "coverage": (coverage, Alignment)}
    for name, (value, kind) in given.items():
        if not isinstance(value, kind) and (value is not None or name != "coverage"):
            raise UsageError(
                f"`{name}` takes the step's {kind.kind} input, and was given {value!r}. "
                "Outside a step's body, call lg.steps.resistance(variants, reference, alignment)."
            )


def _reader(
    variants: Variants, reference: Reference, coverage: Alignment | None, limits: Thresholds
) -> Callable[[str, int], Codon]:
    contig, genome = frame.genome(reference)
    called = calls.read(variants.path, contig, genome)
    counted = counts.count(coverage.path, contig, reference.path, limits.min_quality) if coverage else None
    return lambda gene, position: codons.read(GENES[gene], position, called, counted, limits)


def _assess(
    rules: Algorithm, codon_at: Callable[[str, int], Codon], limits: Thresholds, aligned: bool
) -> tuple[list[Result], list[Note]]:
    proteins, barely_read = {}, {}
    notes = [] if aligned else [Note("hiv-no-alignment", "")]
    for gene, positions in rules.positions.items():
        length = len(consensus(gene))
        found = {at: codon_at(gene, at) for at in sorted(positions) if at <= length}
        proteins[gene] = Protein(
            consensus(gene),
            {at: frozenset(codon.held) for at, codon in found.items()},
            {at: frozenset(each.disputed) if each.held else ANYTHING for at, each in found.items() if _is_open(each)},
        )
        read = sum(bool(codon.held) for codon in found.values())
        # A VCF alone shows few codons. What it does show is reported, and the range speaks for the rest.
        needed = max(math.ceil(limits.gene_coverage * len(found) - 1e-9) if aligned else 0, 1)
        if read < needed:
            barely_read[gene] = f"{gene} ({read} of {len(found)}; {needed} needed)"
        elif aligned:
            notes += _hedges(gene, found, limits)
    if barely_read:
        depth = f"at a depth of {limits.depth}"
        notes.append(Note("hiv-not-assessed", f"{depth}: {', '.join(barely_read.values())}"))
    results = [scoring.assess(drug, proteins[drug.gene], rules.levels) for drug in rules.drugs.values()]
    return [_withheld(each) if each.gene in barely_read else each for each in results], notes


def _is_open(codon: Codon) -> bool:
    return bool(codon.disputed or not codon.held)


def _withheld(result: Result) -> Result:
    return result._replace(status="not assessed", score=None, interpretation="")


def _hedges(gene: str, found: Mapping[int, Codon], limits: Thresholds) -> Iterator[Note]:
    def listed(positions: list[int]) -> str:
        return f"{len(positions)} of {gene}'s {len(found)} scored codons ({abridge(map(str, positions), _NAMED)})"

    if shallow := [at for at, codon in found.items() if not codon.held]:
        yield Note("hiv-low-depth", f"{listed(shallow)} did not reach a depth of {limits.depth}")
    if unphased := [at for at, codon in found.items() if codon.held and not codon.phased]:
        yield Note("hiv-unphased", listed(unphased))
    disputed = [
        f"{mutation_name(gene, at, letter)} ({share:.0%})"
        for at, codon in found.items()
        for letter, share in sorted(codon.disputed.items())
        if letter != consensus(gene)[at - 1]
    ]
    if disputed:
        yield Note("hiv-disputed", f"{gene} {abridge(disputed, _NAMED)}")


def _row(result: Result, rules: Algorithm) -> Iterator[object]:
    level = result.level if result.status == "assessed" else None
    values = result._asdict() | {"class": rules.drugs[result.drug].family, "level": level}
    return (values[name] for name in COLUMNS)


def _mutations(codon_at: Callable[[str, int], Codon]) -> Iterator[tuple[object, ...]]:
    for gene in GENES:
        for at, usual in enumerate(consensus(gene), 1):
            codon = codon_at(gene, at)
            depth = None if math.isinf(codon.depth) else int(codon.depth)
            for letter, share in sorted((codon.held | codon.disputed).items()):
                basis = "disputed" if letter in codon.disputed else "codons" if codon.phased else "bases"
                if letter != usual:
                    yield gene, at, mutation_name(gene, at, letter), f"{share:.3f}", depth, basis


def _write_rows(out: Path, header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    def cell(value: object) -> str:
        return "" if value is None else ",".join(map(str, value)) if isinstance(value, tuple) else str(value)

    out.write_text("".join("\t".join(map(cell, row)) + "\n" for row in (header, *rows)), encoding="utf-8")
