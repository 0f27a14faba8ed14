"""What is known of particular tools: how each is asked for its version, and which encodings it reads alike.

A non-answer is never taken for a version. A usage text is the same in every release, so a key that held one would not
move when the tool was upgraded.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ligase.errors import LigaseError

PROBE_SECONDS = 60


class ToolError(LigaseError):
    """A tool that is missing, or whose version cannot be learnt."""


class Probe(NamedTuple):
    pattern: str
    """Finds the version's line in what the program prints, and captures the version."""
    arguments: tuple[str, ...] = ("--version",)
    statuses: tuple[int, ...] = (0,)
    """Some programs give their version only in a usage text, and then fail."""


class Version(NamedTuple):
    number: str
    detail: str = ""
    """What else decides its results, such as the htslib that it has loaded."""

    def __str__(self) -> str:
        return f"{self.number} ({self.detail})" if self.detail else self.number


_NUMBER = r"v?(\d\S*)"
_USAGE = Probe(rf"^Version: +{_NUMBER}", (), (1,))

PROBES = {
    "bcftools": Probe(rf"^bcftools {_NUMBER}"),
    "bedtools": Probe(rf"^bedtools {_NUMBER}"),
    "bgzip": Probe(rf"^bgzip \(htslib\) {_NUMBER}"),
    "bowtie2": Probe(rf"bowtie2-align\S* version {_NUMBER}"),
    "bwa": _USAGE,
    "fastp": Probe(rf"^fastp {_NUMBER}"),
    "featureCounts": Probe(rf"^featureCounts {_NUMBER}", ("-v",)),
    "freebayes": Probe(rf"^version: +{_NUMBER}"),
    "hisat2": Probe(rf"hisat2-align\S* version {_NUMBER}"),
    "hisat2-build": Probe(rf"hisat2-build\S* version {_NUMBER}"),
    "java": Probe(r'version "([^"]+)"', ("-version",)),
    "kallisto": Probe(rf"^kallisto, version {_NUMBER}", ("version",)),
    "minimap2": Probe(rf"^{_NUMBER}$"),
    "perl": Probe(r"\(v(\d[\d.]*)"),
    "python": Probe(rf"^Python {_NUMBER}"),
    "python3": Probe(rf"^Python {_NUMBER}"),
    "R": Probe(rf"^R version {_NUMBER}"),
    "Rscript": Probe(rf"version {_NUMBER}"),
    "salmon": Probe(rf"^salmon {_NUMBER}"),
    "samtools": Probe(rf"^samtools {_NUMBER}"),
    "seqtk": _USAGE,
    "tabix": Probe(rf"^tabix \(htslib\) {_NUMBER}"),
}
ANY_PROGRAM = Probe(r"(?i)^(?!\W*usage).*?(?<![\w./])v?(\d+(?:\.\d+)+[\w.+-]*|\d+$)")
"""For a declared tool that is not in the table."""

BUILT_IN = frozenset(["ligase", "hivdb"])
"""Tools that are part of the engine, and have its version."""

LIBRARIES = frozenset(["mappy", "pysam", "rdkit"])
"""Tools that have no program to run, even where one on PATH has their name."""

WITHOUT = {"rdkit": " (the `chem` extra). Loading, hashing and checking molecules work without it."}
"""What to add when a library is missing."""


def _packed(*formats: str, packings: Sequence[str] = ("none", "gzip", "bgzf")) -> frozenset[tuple[str, str]]:
    return frozenset((format, packing) for format in formats for packing in packings)


# CRAM is left out because it needs its reference, and a FASTA in plain gzip because it cannot be indexed.
_HTSLIB = _packed("bam", "sam") | _packed("fasta", packings=("none", "bgzf"))

READS_ALIKE = {
    "samtools": _HTSLIB | _packed("fastq"),
    "bcftools": _HTSLIB | _packed("vcf", "bcf"),
    "minimap2": _packed("fasta", "fastq"),
    "bwa": _packed("fasta", "fastq"),
    "seqtk": _packed("fasta", "fastq"),
}
"""The formats and compressions that a tool tells by content, and whose records it then treats alike."""

PARTICULAR_SUBCOMMANDS = frozenset(
    [("samtools", name) for name in ("cat", "faidx", "fqidx", "index", "quickcheck", "reheader", "idxstats")]
    + [("bcftools", name) for name in ("annotate", "concat", "consensus", "index", "isec", "merge", "reheader")]
)
"""These work on blocks or need an index, so the encoding matters to them after all."""

_registered: dict[str, str] = {}


def register_library(name: str, version: str) -> None:
    """Give the version of a tool that is a library, so that a step can declare it with `tool=`."""
    if not version.strip():
        raise ToolError(f"the library `{name}` was registered with no version.")
    if _registered.setdefault(name, version) != version:
        raise ToolError(f"the library `{name}` was registered as version {_registered[name]}, and then as {version}.")


def registered(name: str) -> str | None:
    return _registered.get(name)


def ask(command: Sequence[str], variables: Mapping[str, str] | None) -> tuple[int, str]:
    """Run a program in an empty folder, for its status and what it prints."""
    import subprocess
    import tempfile

    # A file, because a pipe stays open for as long as any child that the program leaves behind.
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as output:
        try:
            status = subprocess.call(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                cwd=folder,
                env=variables,
                timeout=PROBE_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise ToolError(f"`{' '.join(command)}` gave no answer in {PROBE_SECONDS} s.") from None
        except OSError as error:
            raise ToolError(f"{command[0]} cannot be run: {error.strerror}.") from None
        output.seek(0)
        return status, output.read(1 << 20).decode(errors="replace")


def version_of(program: str, probe: Probe, variables: Mapping[str, str] | None = None) -> Version:
    command = [program, *probe.arguments]
    status, text = ask(command, variables)
    match = re.search(probe.pattern, text, re.MULTILINE)
    if match is None or status not in probe.statuses:
        said = next(
            (f"printed {line.strip()[:200]!r}" for line in text.splitlines() if line.strip()), "printed nothing"
        )
        raise ToolError(
            f"`{' '.join(command)}` gave no version: it {said}, and exited with status {status}. "
            "Mend its installation, or put a working one first on PATH."
        )
    htslib = re.search(r"^Using (htslib \S+)", text, re.MULTILINE)
    return Version(match[1], htslib[1] if htslib else "")
