"""From reads to allele depths, with minimap2, samtools and bcftools."""

from typing import Annotated

import ligase as lg
from ligase import Alignment, Reads, Reference, Variants

Sorted = Annotated[Alignment, lg.Requires(sort_order="coordinate")]


@lg.step(tool=("minimap2", "samtools"))
def align(reads: Reads, ref: Reference, threads: int) -> Alignment:
    """With short seeds and a mild mismatch penalty: `-ax sr` alone loses the reads that carry the most mutations.

    `-s 80` asks for 40 matching bases, or primer dimers would give a water control depth.
    """
    return lg.sh(
        r"minimap2 -t {threads} -ax sr -k 11 -w 5 -B 4 -s 80 -R '@RG\tID:{reads.sample}\tSM:{reads.sample}'"
        " {ref} {reads} | samtools sort -o {out}"
    )


@lg.step(tool="bcftools")
def allele_depths(aln: Sorted, ref: Reference, min_freq: float) -> Variants:
    """The sites where `min_freq` of the reads differ. There is no caller: a consensus would drop a 45% mutation.

    The depth cap is lifted, since it keeps the first reads and not a fair sample. BAQ and pairing are not held against
    a read, since divergence from HXB2 is expected. Insertions and deletions are read from the alignment later.
    """
    return lg.sh(
        "bcftools mpileup -Ou -A -B -x -I -Q 20 -d 10000000 -a FORMAT/AD -f {ref} {aln}"
        " | bcftools view -i 'FORMAT/AD[0:1] > 0 && FORMAT/AD[0:1] >= {min_freq} * SUM(FORMAT/AD)' -Oz -o {out}"
    )
