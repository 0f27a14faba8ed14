"""Known genome builds, recognised by their chromosomes' lengths.

An *assembly* fixes positions on the nuclear chromosomes. hg19, b37 and hs37d5 are three *builds* of one assembly,
GRCh37: they differ in names, in extra contigs, and in hg19's case in the mitochondrion.
"""

from __future__ import annotations

import re
from collections import Counter
from functools import cache, lru_cache

from ligase.dimensions.naming import MITOCHONDRION, by_stem, chromosomes, convention, stem
from ligase.dimensions.values import Genome

HG19_CHRM, RCRS = 16571, 16569
MITOCHONDRIA = {HG19_CHRM: "hg19's chrM", RCRS: "the rCRS"}

_OTHER_NAMES = {
    "GRCh37": "hg19 b37 hs37d5 hs37 g1k_v37 human_g1k_v37",
    "GRCh38": "hg38 b38 hs38 hs38dh hs38d1",
    "T2T-CHM13": "t2t chm13 chm13v2 chm13v2.0 t2t-chm13v2.0 t2t-chm13v2 hs1",
    "mm10": "grcm38",
    "mm39": "grcm39",
}
_ASSEMBLY = {word: name for name, others in _OTHER_NAMES.items() for word in (name.lower(), *others.split())}
UCSC_NAMES = {"GRCh37": "hg19", "GRCh38": "hg38", "T2T-CHM13": "hs1", "mm10": "mm10", "mm39": "mm39"}
"""What the names of chain files call each assembly."""


def assembly(build: str) -> str:
    """What two builds' names have in common if positions agree between them. A patch (`.p14`) moves none."""
    word = re.sub(r"\.p\d+$", "", build.casefold())
    return _ASSEMBLY.get(word, word)


@cache
def lengths() -> dict[str, dict[str, int]]:
    """Each known assembly's chromosome lengths, by stem."""
    table: dict[str, dict[str, int]] = {}
    for name, chromosome, length, _ in chromosomes():
        table.setdefault(name, {})[chromosome.lower()] = int(length)
    return table


@lru_cache(maxsize=256)
def recognise(genome: Genome) -> str | None:
    """The build whose lengths most of these chromosomes have."""
    sized = [(stem(name), length) for name, length, _ in genome.contigs if length and length > 40_000_000]
    votes = Counter(name for name, table in lengths().items() for key, length in sized if table.get(key) == length)
    if not votes:
        return None
    name, count = votes.most_common(1)[0]
    if 2 * count <= sum(key in lengths()[name] for key, _ in sized):
        return None
    if name != "GRCh37":
        return name
    if "hs37d5" in genome.by_name:
        return "hs37d5"
    mitochondrion = genome.by_name.get("chrM") or genome.by_name.get(by_stem(genome).get(MITOCHONDRION, ""))
    if convention(genome) == "UCSC" and not (mitochondrion and mitochondrion[1] == RCRS):
        return "hg19"
    return "b37" if convention(genome) == "Ensembl" else name
