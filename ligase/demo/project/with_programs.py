"""The steps, as shell commands."""

from typing import Annotated

import ligase as lg
from ligase import Alignment, Reads, Reference, Variants

Sorted = Annotated[Alignment, lg.Requires(sort_order="coordinate")]


@lg.step(tool=("minimap2", "samtools"))
def align(reads: Reads, ref: Reference, threads: int) -> Alignment:
    return lg.sh(
        r"minimap2 -t {threads} -ax sr -R '@RG\tID:{reads.sample}\tSM:{reads.sample}' {ref} {reads}"
        " | samtools sort -o {out}"
    )


@lg.step(tool="bcftools")
def call(aln: Sorted, ref: Reference, min_qual: int) -> Variants:
    return lg.sh(
        "bcftools mpileup -Ou -f {ref} {aln} | bcftools call --ploidy 1 -mv -Ou"
        " | bcftools view -i 'QUAL>={min_qual}' -Oz -o {out}"
    )
