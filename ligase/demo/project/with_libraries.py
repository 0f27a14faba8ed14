"""From reads to allele depths, with mappy (minimap2) and pysam (samtools and bcftools), which need no programs."""

from pathlib import Path
from typing import Annotated

import ligase as lg
from ligase import Alignment, Reads, Reference, Variants

Sorted = Annotated[Alignment, lg.Requires(sort_order="coordinate")]


@lg.step(tool=("mappy", "pysam"))
def align(reads: Reads, ref: Reference, threads: int) -> Alignment:
    """With short seeds and a mild mismatch penalty, or the reads that carry the most mutations are lost."""

    def write(out: Path) -> None:
        import mappy
        import pysam.samtools

        sensitive = {"k": 11, "w": 5, "scoring": (2, 4, 12, 2, 24, 1), "min_dp_score": 80}
        aligner = mappy.Aligner(str(ref.path), preset="sr", n_threads=threads, **sensitive)
        with open("unsorted.sam", "w") as sam:
            for name, bases, _ in mappy.fastx_read(str(ref.path)):
                print(f"@SQ\tSN:{name}\tLN:{len(bases)}", file=sam)
            print(f"@RG\tID:{reads.sample}\tSM:{reads.sample}", file=sam)
            for name, bases, qualities in (read for mate in reads.paths for read in mappy.fastx_read(str(mate))):
                hit = next(aligner.map(bases), None)
                if hit is None:
                    continue
                flag, before, after = 0, hit.q_st, len(bases) - hit.q_en
                if hit.strand < 0:
                    flag, before, after, bases, qualities = 16, after, before, mappy.revcomp(bases), qualities[::-1]
                cigar = f"{before}S" * bool(before) + hit.cigar_str + f"{after}S" * bool(after)
                place = hit.ctg, hit.r_st + 1, hit.mapq, cigar, "*", 0, 0
                print(name, flag, *place, bases, qualities, f"RG:Z:{reads.sample}", sep="\t", file=sam)
        pysam.samtools.sort("-o", str(out), "unsorted.sam")

    return lg.write(write)


@lg.step(tool="pysam")
def allele_depths(aln: Sorted, ref: Reference, min_freq: float) -> Variants:
    """The sites where `min_freq` of the reads differ. There is no caller: a consensus would drop a 45% mutation."""

    def write(out: Path) -> None:
        import pysam.bcftools

        options = ["-Ou", "-A", "-B", "-x", "-I", "-Q20", "-d10000000", "-aFORMAT/AD", "-f", str(ref.path)]
        seen = f"FORMAT/AD[0:1] > 0 && FORMAT/AD[0:1] >= {min_freq} * SUM(FORMAT/AD)"
        pysam.bcftools.mpileup(*options, "-o", "pileup.bcf", str(aln.path), catch_stdout=False)
        pysam.bcftools.view("-i", seen, "-Oz", "-o", str(out), "pileup.bcf", catch_stdout=False)

    return lg.write(write)
