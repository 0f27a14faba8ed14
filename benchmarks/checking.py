"""`ligase check`: on a large cohort beside Snakemake's dry run of a tenth of it, and on large files.

Every figure is of a whole process. "First" is with no cache; "again" is with the one that the first check left.
`python -m benchmarks.checking` prints all the figures.
"""

import gzip
import os
import random
import shutil
import tempfile
from pathlib import Path

from benchmarks import inputs
from benchmarks.timing import LIGASE, cost, side_by_side

PIPELINE = """\
from typing import Annotated
import ligase as lg

@lg.step
def trim(reads: lg.Reads) -> lg.Reads:
    return lg.sh("cutadapt -o {out.r1} -p {out.r2} {reads}")

@lg.step
def align(reads: lg.Reads, ref: lg.Reference) -> lg.Alignment:
    return lg.sh("minimap2 -ax sr {ref} {reads} | samtools sort -o {out}")

@lg.step
def call(aln: Annotated[lg.Alignment, lg.Requires(sort_order="coordinate")], ref: lg.Reference) -> lg.Variants:
    return lg.sh("bcftools mpileup -f {ref} {aln} | bcftools call -mv -o {out}")

ref = lg.reference("ref.fa", organism="HIV-1")
pipe = lg.Pipeline([call(align(trim(reads), ref), ref) for reads in lg.sample_sheet("samples.csv", organism="HIV-1")])
"""
SNAKEFILE = """\
import csv
ROWS = {row["sample"]: row for row in csv.DictReader(open("samples.csv"))}

rule all:
    input: expand("call/{s}.vcf.gz", s=ROWS)

rule trim:
    input: lambda w: [ROWS[w.s]["fastq_1"], ROWS[w.s]["fastq_2"]]
    output: "trim/{s}_1.fq", "trim/{s}_2.fq"
    shell: "cutadapt -o {output[0]} -p {output[1]} {input}"

rule align:
    input: "ref.fa", "trim/{s}_1.fq", "trim/{s}_2.fq"
    output: "align/{s}.bam"
    shell: "minimap2 -ax sr {input} | samtools sort -o {output}"

rule call:
    input: "ref.fa", "align/{s}.bam"
    output: "call/{s}.vcf.gz"
    shell: "bcftools mpileup -f {input} | bcftools call -mv -o {output}"
"""
ONE_INPUT = """\
import ligase as lg

@lg.step
def size(data: lg.Dataset) -> lg.File:
    return lg.sh("wc -c {{data}} > {{out}}")

pipe = lg.Pipeline([size(lg.{loader}(*{paths!r}))])
"""


def write_cohort(folder, samples):
    """Paired, gzipped FASTQs, longer than what `check` reads of them. They are links to one pair, to save space."""
    (folder / "reads").mkdir(parents=True)
    choose = random.Random(1).choices
    for mate in (1, 2):
        reads = (
            f"@A00123:45:HV2:1:1101:{n}:{n * 7} {mate}:N:0:ATCACGTT\n{''.join(choose('ACGT', k=150))}\n+\n"
            f"{''.join(choose('F:,', [90, 7, 3], k=150))}\n"
            for n in range(2000)
        )
        (first := folder / f"R{mate}.fastq.gz").write_bytes(gzip.compress("".join(reads).encode(), 4))
        for n in range(samples):
            os.link(first, folder / f"reads/s{n}_R{mate}.fastq.gz")
    rows = (f"s{n},reads/s{n}_R1.fastq.gz,reads/s{n}_R2.fastq.gz\n" for n in range(samples))
    (folder / "samples.csv").write_text("sample,fastq_1,fastq_2\n" + "".join(rows))
    (folder / "ref.fa").write_text(">K03455.1\n" + "".join(choose("ACGT", k=9719)) + "\n")
    (folder / "pipeline.py").write_text(PIPELINE)
    (folder / "Snakefile").write_text(SNAKEFILE)
    return folder


def against_snakemake(rounds=3):
    """Seconds for a first check of 10,000 samples, for another, and for Snakemake's dry run of 1,000 (and quiet)."""
    with tempfile.TemporaryDirectory() as scratch:
        ours, theirs = write_cohort(Path(scratch, "ours"), 10_000), write_cohort(Path(scratch, "theirs"), 1000)
        first = ["sh", "-c", 'exec "$0" check "$1" --cache "$(mktemp -d -p "$2")"', LIGASE, ours, scratch]
        cost(again := [LIGASE, "check", ours])
        dry = ["sh", "-c", 'cd "$0" && exec snakemake --dry-run "$@" 2>&1', theirs]
        return [each.seconds for each in side_by_side(first, again, dry, [*dry, "--quiet"], rounds=rounds)]


def first_and_again(loader, *paths):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "pipeline.py").write_text(ONE_INPUT.format(loader=loader, paths=list(map(str, paths))))
        return [cost([LIGASE, "check", folder]).seconds for _ in range(2)]


FILES = {
    "BAM, 2 kB": lambda: ("alignment", inputs.tiny("bam")),
    "BAM, 8M reads": lambda: ("alignment", inputs.short_bam(8_000_000, "binned")),
    "FASTQ, 2M pairs": lambda: ("reads", inputs.fastq(1), inputs.fastq(2)),
    "FASTA, 3 Gb": lambda: ("reference", inputs.large_fasta()),
}


class Cohort:
    timeout = 600
    params = ("first", "again")
    param_names = ("check",)

    def setup_cache(self):
        return against_snakemake() if shutil.which("snakemake") else None

    def track_times_snakemakes_dry_run_of_a_tenth(self, seconds, check):
        return seconds[self.params.index(check)] / seconds[2] if seconds else float("nan")

    track_times_snakemakes_dry_run_of_a_tenth.unit = "times as long"


class LargeFiles:
    timeout = 1800
    params = (tuple(FILES), ("first", "again"))
    param_names = ("file", "check")

    def track_check(self, file, check):
        return first_and_again(*FILES[file]())[check == "again"]

    track_check.unit = "seconds"


if __name__ == "__main__":
    if shutil.which("snakemake"):
        figures = "10,000 samples: first {:.2f} s, again {:.2f} s. Snakemake on 1,000: {:.2f} s, or {:.2f} s if quiet"
        print(figures.format(*against_snakemake()))
    for name, files in FILES.items():
        print("{}: first {:.2f} s, again {:.2f} s".format(name, *first_and_again(*files())))
