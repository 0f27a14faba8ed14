"""The resistance step, and `frequencies`, beside `samtools mpileup` on one deep BAM, process against process.

asv tracks the ratio. `python -m benchmarks.hiv [DEPTH...]` prints it with the times behind it. Ours is all of
`ligase run --force` on one core: start-up, the check, the step, and storing its report.
"""

import shutil
import subprocess
import sys
from pathlib import Path

from ligase import hivdb
from ligase.demo.simulation import Sample, fastq

from . import inputs
from .timing import LIGASE, side_by_side

DEPTHS = [5_000, 50_000]
# Every read that crosses RT 69 has a gap, which is the counter's slow path.
VIRUSES = {"RT:T69S_SS RT:K103N": 0.7, "RT:D67- RT:M184V IN:N155H": 0.3}
PREPARE = """
minimap2 -ax sr ref.fa 1.fq 2.fq 2> /dev/null | samtools sort -o s.bam && rm 1.fq 2.fq
bcftools mpileup -Ou -A -B -x -I -Q 20 -d 10000000 -a FORMAT/AD -f ref.fa s.bam 2> /dev/null |
  bcftools view -i 'FORMAT/AD[0:1] >= 0.01 * SUM(FORMAT/AD)' -Oz -o s.vcf.gz
"""
PIPELINE = """
import ligase as lg
pipe = lg.Pipeline([lg.steps.resistance(lg.variants("s.vcf.gz"), lg.reference("ref.fa"), lg.alignment("s.bam"))])
"""
FREQUENCIES = """
import ligase as lg
@lg.step
def mutations(variants: lg.Variants, ref: lg.Reference, aln: lg.Alignment) -> lg.Table:
    return lg.hivdb.frequencies(variants, ref, aln)
pipe = lg.Pipeline([mutations(lg.variants("s.vcf.gz"), lg.reference("ref.fa"), lg.alignment("s.bam"))])
"""


@inputs.made("hiv-{}")
def project(folder: Path, depth):
    folder.mkdir(exist_ok=True)
    shutil.copy(hivdb.HXB2, folder / "ref.fa")
    for mate, text in enumerate(fastq(Sample("", VIRUSES, depth=depth), seed=1), 1):
        (folder / f"{mate}.fq").write_bytes(text)
    subprocess.run(["bash", "-euo", "pipefail", "-c", PREPARE], cwd=folder, check=True)
    (folder / "pipeline.py").write_text(PIPELINE)


def measure(depth):
    """mpileup at its quickest: no BAQ and no matching of mates. Its depth cap is lifted, so that it sees every read."""
    folder = project(depth)
    mpileup = ["samtools", "mpileup", "-A", "-B", "-x", "-Q20", "-d0", "-f", folder / "ref.fa", folder / "s.bam"]
    (folder / "frequencies.py").write_text(FREQUENCIES)
    ours = ([LIGASE, "run", folder / name, "--force", "--jobs=1"] for name in ("pipeline.py", "frequencies.py"))
    return side_by_side(*ours, mpileup, rounds=3)


class Resistance:
    params = (DEPTHS,)
    param_names = ("depth",)
    timeout = 900

    def track_time_as_a_share_of_samtools_mpileup(self, depth):
        mine, _, theirs = measure(depth)
        return mine.seconds / theirs.seconds

    track_time_as_a_share_of_samtools_mpileup.unit = "ratio"


if __name__ == "__main__":
    for depth in map(int, sys.argv[1:] or DEPTHS):
        mine, frequencies, theirs = measure(depth)
        print(
            f"depth {depth:,}: {mine.seconds:.2f} s, {mine.peak_mb:.0f} MB; frequencies {frequencies.seconds:.2f} s; "
            f"samtools mpileup {theirs.seconds:.2f} s (ours {mine.seconds / theirs.seconds:.2f}x)"
        )
