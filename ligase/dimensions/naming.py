"""Contig names: which are one contig under two conventions, and which convention a file follows."""

from __future__ import annotations

import re
from collections import Counter
from functools import cache, lru_cache
from pathlib import Path

from ligase.dimensions.values import Genome

MITOCHONDRION = "m"
CHROMOSOMAL = ("UCSC", "Ensembl")
"""The conventions that name chromosomes, rather than records in an archive."""
_MITOCHONDRIAL = ("m", "mt", "mito", "nc_012920", "j01415", "nc_001807", "nc_005089", "ay172335", "cp068254")
_ACCESSION = re.compile(r"([a-z]{1,6}(?:_[a-z]{0,6})?\d{5,10})(?:[.v]\d+)?", re.IGNORECASE)
_UCSC_SCAFFOLD = re.compile(r"chr[^_]+_([a-z]{2,4}\d{6,9})(?:v(\d+))?(?:_(?:random|alt|fix|decoy))?", re.IGNORECASE)
_CHROMOSOME = re.compile(r"\d{1,2}[A-Za-z]?|[IVX]+|[YZW]|MT?|Mito")


@cache
def chromosomes() -> list[list[str]]:
    """The known assemblies' nuclear chromosomes: assembly, name, length, and GenBank and RefSeq accessions."""
    return [line.split("\t") for line in Path(__file__).with_name("chromosomes.tsv").read_text().splitlines()[1:]]


@cache
def _synonyms() -> dict[str, str]:
    nuclear = {word.lower(): name.lower() for _, name, _, accessions in chromosomes() for word in accessions.split()}
    return nuclear | dict.fromkeys(_MITOCHONDRIAL, MITOCHONDRION)


@lru_cache(maxsize=16384)
def stem(name: str) -> str:
    """What is left of a name without its convention: equal for `chr1`, `1` and `NC_000001.11`."""
    match = _UCSC_SCAFFOLD.fullmatch(name) or _ACCESSION.fullmatch(name)
    bare = match[1].lower() if match else name.lower().removeprefix("chr")
    return _synonyms().get(bare, bare)


@lru_cache(maxsize=64)
def by_stem(genome: Genome) -> dict[str, str]:
    return {stem(name): name for name in reversed(genome.by_name)}


def _style(name: str) -> str:
    if name.startswith("chr"):
        return "UCSC"
    return "Ensembl" if _CHROMOSOME.fullmatch(name) else "accession" if _ACCESSION.fullmatch(name) else "other"


@lru_cache(maxsize=256)
def convention(genome: Genome) -> str:
    """`UCSC`, `Ensembl`, `accession` or `other`. Chromosomes decide it, since scaffolds go by accession anywhere."""
    counts = Counter(map(_style, genome.by_name))
    named = max(CHROMOSOMAL, key=counts.__getitem__)
    return named if counts[named] else max(("accession", "other"), key=counts.__getitem__)


def restyle(name: str, style: str) -> str | None:
    """The name under the UCSC or the Ensembl convention, where the name alone is enough to tell."""
    if stem(name) == MITOCHONDRION:
        return "chrM" if style == "UCSC" else "MT"
    if _style(name) == style:
        return name
    if scaffold := _UCSC_SCAFFOLD.fullmatch(name):
        return f"{scaffold[1].upper()}.{scaffold[2] or 1}"
    bare = stem(name).upper() if _ACCESSION.fullmatch(name) else re.sub("(?i)^chr", "", name)
    if _CHROMOSOME.fullmatch(bare):
        return f"chr{bare}" if style == "UCSC" else bare
    return name if style == "Ensembl" and _ACCESSION.fullmatch(name) else None
