"""Ready-made steps. They are defined as a user's are, and are checked, keyed and recorded in the same way.

A step is admitted to `LIBRARY` only if each of its tools has a version probe and a curated citation, and its row says
which dimensions each output has and how that is hashed. One test runs every row with the real tools, and holds it to
all four.
"""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from ligase.graph.steps import Step
from ligase.steps.aligning import bwa_index, bwa_mem, minimap2
from ligase.steps.alignments import samtools_markdup, samtools_merge, samtools_sort
from ligase.steps.hiv import resistance
from ligase.steps.intervals import bedtools_intersect, bedtools_intersect_variants
from ligase.steps.reads import Trimmed, fastp, seqtk_sample
from ligase.steps.variants import (
    bcftools_call,
    bcftools_call_jointly,
    bcftools_concat,
    bcftools_consensus,
    bcftools_filter,
    bcftools_merge,
)

__all__ = [
    "LIBRARY",
    "Trimmed",
    "bcftools_call",
    "bcftools_call_jointly",
    "bcftools_concat",
    "bcftools_consensus",
    "bcftools_filter",
    "bcftools_merge",
    "bedtools_intersect",
    "bedtools_intersect_variants",
    "bwa_index",
    "bwa_mem",
    "fastp",
    "minimap2",
    "resistance",
    "samtools_markdup",
    "samtools_merge",
    "samtools_sort",
    "seqtk_sample",
]


class Product(NamedTuple):
    """What a step promises of one output."""

    dimensions: tuple[str, ...]
    """Those that the checker knows before the step runs, wherever it knows them of the inputs."""
    form: Literal["canonical", "bytes"] = "canonical"


class Admitted(NamedTuple):
    step: Step[..., Any]
    outputs: Mapping[str, Product]
    """By field, as the step's own are."""


_PLACED = ("organism", "reference", "samples")
_READS = Product(("organism", "samples", "pairing"))
_ALIGNED = Product((*_PLACED, "pairing", "sort_order"))
_CALLED = Product((*_PLACED, "sort_order"))

LIBRARY = (
    Admitted(fastp, {"reads": _READS, "report": Product(("organism", "samples"), "bytes")}),
    Admitted(seqtk_sample, {"": _READS}),
    Admitted(minimap2, {"": _ALIGNED}),
    Admitted(bwa_index, {"": Product(("organism", "reference"), "bytes")}),
    Admitted(bwa_mem, {"": _ALIGNED}),
    Admitted(samtools_sort, {"": _ALIGNED}),
    Admitted(samtools_merge, {"": _ALIGNED}),
    Admitted(samtools_markdup, {"": _ALIGNED}),
    Admitted(bcftools_call, {"": _CALLED}),
    Admitted(bcftools_call_jointly, {"": _CALLED}),
    Admitted(bcftools_filter, {"": Product(_PLACED)}),
    Admitted(bcftools_merge, {"": _CALLED}),
    Admitted(bcftools_concat, {"": _CALLED}),
    Admitted(bcftools_consensus, {"": Product(("organism",))}),
    Admitted(bedtools_intersect, {"": Product(("organism", "reference"))}),
    Admitted(bedtools_intersect_variants, {"": Product(_PLACED)}),
    Admitted(resistance, {"": Product(("organism", "samples"))}),
)
