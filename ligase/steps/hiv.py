"""`resistance`: HIV-1 drug resistance from one sample's variants and alignment."""

from pathlib import Path

from ligase import hivdb
from ligase.graph.steps import step
from ligase.hivdb.codons import Thresholds
from ligase.kinds.datasets import Alignment, Reference, ResistanceReport, Variants


@step(tool="hivdb")
def resistance(
    variants: Variants,
    reference: Reference,
    coverage: Alignment | None = None,
    algorithm: str | Path = hivdb.BUILT_IN,
    mixture: float = Thresholds.mixture,
    depth: int = Thresholds.depth,
    gene_coverage: float = Thresholds.gene_coverage,
    min_quality: int = Thresholds.min_quality,
) -> ResistanceReport:
    """Each drug's score and level. `lg.hivdb.interpret` describes the parameters."""
    return hivdb.interpret(variants, reference, coverage, algorithm, mixture, depth, gene_coverage, min_quality)
