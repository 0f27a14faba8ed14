"""`ligase hash` beside its peers and its floors, whole process against whole process.

asv tracks the ratios. `python -m benchmarks.hashing [CASE...]` prints them with the times behind them. A case may
also be the path of a small BAM of real reads, which is multiplied to 8M.
`$SAMTOOLS` names a samtools that has `checksum` (1.22 or later) and was built with libdeflate.
"""

import os
import sys
from pathlib import Path

from ligase.units import available_cores

from . import inputs
from .timing import LIGASE, side_by_side

CORES = str(available_cores())
FLOORS = [sys.executable, Path(__file__).with_name("floors.py")]


def ours(*arguments):
    return [LIGASE, "hash", *arguments]


def checksum(*paths):
    """Every field, in any order of records."""
    samtools = os.environ.get("SAMTOOLS", "samtools")
    return [samtools, "checksum", f"-@{CORES}", "-PCMc", "-b", "0xfff", "-F0", "-t", "*", *paths]


def inflating(*paths):
    return [*FLOORS, "inflate", CORES, *paths]


def bam(path):
    return ours(path), {"samtools checksum": checksum(path), "inflating": inflating(path)}


def against_short(path, levels):
    return ours(path), {"short reads": ours(inputs.short_bam(8_000_000, levels))}


def fastq(*paths):
    return ours("--paired", *paths), {"samtools checksum": checksum(*paths), "inflating": inflating(*paths)}


def vcf(path):
    return ours(path), {
        "bcftools view": ["bcftools", "view", "-Ou", "--threads", CORES, path],
        "inflating": inflating(path),
    }


def decoded(path, *reference):
    return ours(path, *(f"--reference={r}" for r in reference)), {
        "decoding": [*FLOORS, "decode", CORES, path, *reference]
    }


def lines(path):
    return ours(path), {"sort | b3sum": ["sh", "-c", 'LC_ALL=C sort "$0" | b3sum', path]}


def threads(path):
    return ours("--jobs=2", path), {"one thread": ours("--jobs=1", path)}


def start_up(path):
    return ours(path), {"python -c pass": [sys.executable, "-c", "pass"]}


CASES = {
    "bam": lambda: bam(inputs.short_bam(8_000_000, "binned")),
    "bam-40-qualities": lambda: bam(inputs.short_bam(8_000_000, "full")),
    "bam-spanning": lambda: bam(inputs.spanning_bam("binned")),
    "bam-long": lambda: bam(inputs.long_bam("binned")),
    "bam-long-40-qualities": lambda: bam(inputs.long_bam("full")),
    "long-against-short": lambda: against_short(inputs.long_bam("binned"), "binned"),
    "long-against-short-40-qualities": lambda: against_short(inputs.long_bam("full"), "full"),
    "spanning-against-short": lambda: against_short(inputs.spanning_bam("binned"), "binned"),
    "fastq-pair": lambda: fastq(inputs.fastq(1), inputs.fastq(2)),
    "vcf": lambda: vcf(inputs.vcf()),
    "fasta": lambda: (ours(inputs.large_fasta()), {"samtools dict": ["samtools", "dict", inputs.large_fasta()]}),
    "sam": lambda: decoded(inputs.sam()),
    "cram": lambda: decoded(inputs.cram(), inputs.genome()),
    "bcf": lambda: decoded(inputs.bcf()),
    "bed": lambda: lines(inputs.bed()),
    "gtf": lambda: lines(inputs.gtf()),
    "tiny-bam": lambda: start_up(inputs.tiny("bam")),
    "tiny-vcf": lambda: start_up(inputs.tiny("vcf")),
    "tiny-bed": lambda: start_up(inputs.tiny("bed")),
    "threads-bam": lambda: threads(inputs.short_bam(8_000_000, "binned")),
    "threads-vcf": lambda: threads(inputs.vcf()),
    "100M": lambda: (ours(inputs.repeated_bam(10)), {"10M records": ours(inputs.short_bam(10_000_000, "binned"))}),
}


def measure(case):
    command, others = bam(inputs.multiplied_bam(case)) if case.endswith(".bam") else CASES[case]()
    rounds = int(os.environ.get("ROUNDS", 5)) * (10 if case.startswith("tiny") else 1)
    mine, *theirs = side_by_side(command, *others.values(), rounds=rounds)
    return mine, dict(zip(others, theirs, strict=True))


class Hashing:
    params = (list(CASES),)
    param_names = ("case",)
    timeout = 1800

    def track_time_as_a_share_of_the_first_peer(self, case):
        mine, others = measure(case)
        return mine.seconds / next(iter(others.values())).seconds

    track_time_as_a_share_of_the_first_peer.unit = "ratio"


if __name__ == "__main__":
    for case in sys.argv[1:] or CASES:
        mine, others = measure(case)
        beside = (
            f"{name}: {other.seconds:.3f} s, {other.seconds / mine.seconds:.2f}x ours "
            f"(ours {mine.seconds / other.seconds:.2f}x)"
            for name, other in others.items()
        )
        print(
            f"{case}: {mine.seconds:.3f} s, {mine.cpu:.2f} s of CPU, {mine.peak_mb:.0f} MB",
            *beside,
            sep="\n    ",
            flush=True,
        )
