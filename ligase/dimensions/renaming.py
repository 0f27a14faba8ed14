"""Decides what each contig is to be called. A name crosses only where nothing says that the sequences differ."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from ligase.dimensions import builds
from ligase.dimensions.genomes import differ
from ligase.dimensions.naming import MITOCHONDRION, by_stem, restyle, stem
from ligase.dimensions.values import Genome, Sequence


class Renaming(NamedTuple):
    names: dict[str, str]
    """The new name of each contig that has one."""
    dropped: frozenset[str] = frozenset()
    """Contigs that are to be left out. Any other keeps its name."""
    target: Genome | None = None
    """The dictionary whose order and lengths the result takes."""

    def __call__(self, name: str) -> str:
        return self.names.get(name, name)


def _mitochondrion(contig: Sequence, build: str | None) -> Sequence | None:
    """The contig with the length that its name and build imply; None if it may be hg19's or the rCRS."""
    name, length, md5 = contig
    if length or (build and builds.assembly(build) != "GRCh37"):
        return contig
    if name != "chrM":
        return name, builds.RCRS if build else None, md5
    return (name, builds.HG19_CHRM, md5) if build and build.casefold() == "hg19" else None


def _same(contig: Sequence, other: Sequence, build: str | None, target_build: str | None) -> bool:
    # Nuclear MD5s are not compared: builds of one assembly mask different bases.
    if stem(contig[0]) != MITOCHONDRION:
        return not differ(contig, other, 1)
    known = _mitochondrion(contig, build)
    if known is None:
        doubtful = builds.assembly(target_build) == "GRCh37" if target_build else other[1] in builds.MITOCHONDRIA
        return contig[0] == other[0] or not (doubtful or build)
    if known[1] is None and other[1] == builds.HG19_CHRM:
        return False  # only UCSC ever used that sequence, and calls it chrM
    return not (differ(known, other, 1) or differ(known, other, 2))


def to_genome(source: Genome, target: Genome, build: str | None = None) -> dict[str, str]:
    """The target's name for each contig that it has: by name, by stem, by MD5, or by a length that no other has."""
    build, target_build = builds.recognise(source) or build, builds.recognise(target)
    unclaimed = [other for other in target.contigs if stem(other[0]) not in by_stem(source)]
    by_md5 = {other[2]: other for other in unclaimed if other[2]}
    by_length = _only_ones(unclaimed)
    own_lengths = _only_ones(list(source.contigs))
    names = {}
    for contig in source.contigs:
        name, length, md5 = contig
        alias = by_stem(target).get(stem(name), "")
        taken = source.dictionary and alias in source.by_name
        if candidate := target.by_name.get(name) or (not taken and target.by_name.get(alias)):
            if _same(contig, candidate, build, target_build):
                names[name] = candidate[0]
            continue
        twin = by_md5.get(md5 or "") or (length in own_lengths and by_length.get(length))
        if twin and not differ(contig, twin, 2):
            names[name] = twin[0]
    return names


def _only_ones(contigs: list[Sequence]) -> dict[int | None, Sequence]:
    """By length, the contigs that are alone in having theirs."""
    groups: dict[int | None, list[Sequence]] = {}
    for contig in contigs:
        groups.setdefault(contig[1], []).append(contig)
    return {length: group[0] for length, group in groups.items() if length and len(group) == 1}


def to_style(source: Genome, style: str, build: str | None = None) -> dict[str, str]:
    """Each name under a convention. `MT` promises the rCRS, so hg19's chrM is not called that, nor the reverse."""
    build = builds.recognise(source) or build
    names = {}
    for contig in source.contigs:
        new = restyle(contig[0], style)
        if new and new != contig[0] and stem(new) == MITOCHONDRION:
            known = _mitochondrion(contig, build)
            ambiguous = build and builds.assembly(build) == "GRCh37" and style == "UCSC"
            new = None if known is None or known[1] == builds.HG19_CHRM or ambiguous else new
        if new:
            names[contig[0]] = new
    return names


def by_map(source: Genome, pairs: Mapping[str, str]) -> Renaming:
    """A map's empty name, as the published maps have for a contig with no counterpart, leaves that contig out."""
    listed = [name for name in source.by_name if name in pairs]
    return Renaming({name: pairs[name] for name in listed if pairs[name]}, frozenset(n for n in listed if not pairs[n]))
