"""Overlaps, with bedtools. It reads BED, GFF and VCF each in its own coordinates, so they may be mixed."""

from typing import Annotated

from ligase.graph.markers import Unrelated
from ligase.graph.recipes import sh
from ligase.graph.steps import step
from ligase.kinds.datasets import Intervals, Variants
from ligase.steps.arguments import one_of

Regions = Annotated[Intervals | Variants, Unrelated("coordinates", "samples")]

_WHOLE = {"overlapping": " -u", "outside": " -v"}
_KEPT = {"shared": "", **_WHOLE}


@step(tool="bedtools")
def bedtools_intersect(a: Intervals, b: Regions, keep: str = "shared", same_strand: bool = False) -> Intervals:
    """The stretches of `a` that are `shared` with `b`, or its whole records `overlapping` or `outside` `b`."""
    one_of("keep", keep, _KEPT)
    one_of("same_strand", same_strand, (True, False))
    return sh(f"bedtools intersect -header{_KEPT[keep]}{' -s' * same_strand} -a {{a}} -b {_readable('b', b)} > {{out}}")


@step(tool=("bedtools", "bcftools"))
def bedtools_intersect_variants(calls: Variants, regions: Regions, keep: str = "overlapping") -> Variants:
    """The records of `calls` that are `overlapping` or `outside` `regions`."""
    one_of("keep", keep, _WHOLE)
    # The header goes round bedtools, which drops it when there are no records.
    return sh(
        "{{ bcftools view -h {calls}; bcftools view {calls}"
        f" | bedtools intersect{_WHOLE[keep]} -a stdin -b {_readable('regions', regions)};"
        " }} | bcftools view -Oz -o {out}"
    )


def _readable(name: str, regions: Intervals | Variants) -> str:
    """bedtools reads no BCF, and a step's body is not told which encoding its variants have."""
    return f"<(bcftools view -G {{{name}}})" if isinstance(regions, Variants) else f"{{{name}}}"
