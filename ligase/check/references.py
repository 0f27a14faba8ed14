"""Whether a node's inputs lie on one reference: by their contigs, their declarations, and then their records.

Two references must be identical, though not the items of one list. Data must be contained in a reference; intervals
need only overlap it. Two data files must agree on the contigs that they share. Each input is blamed at most once.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from ligase import formats
from ligase.check.blame import Join, called
from ligase.check.problems import Problem
from ligase.dimensions import builds, genomes, renaming
from ligase.dimensions.conversions import search
from ligase.dimensions.families import OPAQUE
from ligase.dimensions.genomes import Relation
from ligase.dimensions.naming import CHROMOSOMAL, by_stem, convention
from ligase.dimensions.values import FACETS, ONE_BASED, Genome
from ligase.formats.facts import Extent
from ligase.graph.profiles import Known, agree, value_of
from ligase.graph.propagation import Input, related
from ligase.kinds.reading import Evidence
from ligase.notes import Note
from ligase.words import abridge

_ALLELES_READ = 100
# Real call sets hold a few wrong REFs. On another build three quarters of single bases are wrong.
_ALLELES_TOLERATED = 0.2
_SHIFTED = "Positions would be silently shifted."
_ON_PURPOSE = 'If they differ on purpose, annotate one of the inputs with lg.Unrelated("reference").'

# A verdict's cause: the dimension at fault, the one that a conversion would cross, the title, and the consequence.
_WORDING = {
    "length": ("reference", "reference", "different genome builds", _SHIFTED),
    "mitochondrion": ("reference", "", "different mitochondrial sequences", _SHIFTED),
    "naming": (
        "contig_naming",
        "contig_naming",
        "different contig naming",
        "Tools would find no overlap, and not say so.",
    ),
    "disjoint": (
        "contig_naming",
        "contig_naming",
        "no contig in common",
        "The contig naming differs, or the genome.",
    ),
    "sequence": (
        "reference",
        "",
        "different reference sequences",
        "The contig's name and length agree, and its bases do not.",
    ),
    "missing": ("reference", "", "contigs that the reference lacks", "These come from different references."),
    "extra": ("reference", "", "different references", "Two references in one step must be identical."),
    "order": (
        "reference",
        "contig_naming",
        "different contig order",
        "Tools that walk both in step would fail or skip contigs.",
    ),
}


def disagreements(parties: Sequence[Input], dimension: str) -> Iterator[tuple[Input, Input]]:
    """For a dimension whose values must be the same: each value that differs from the first genomic input's."""
    known = [party for party in parties if isinstance(party.profile.get(dimension), Known)]
    anchor = next((party for party in known if party.kind not in OPAQUE), None) if len(known) > 1 else None
    if anchor is None:
        return
    seen = [value_of(anchor.profile, dimension)]
    for party in known:
        value = value_of(party.profile, dimension)
        if _comparable(anchor, party) and not any(value is each or agree(dimension, value, each) for each in seen[:8]):
            seen.append(value)
            yield anchor, party


def _comparable(one: Input, other: Input) -> bool:
    if one.kind == other.kind == "Reference":
        return one.name != other.name
    return not (one.kind in OPAQUE and other.kind in OPAQUE)


def places(join: Join) -> Iterator[Problem]:
    parties = related(join.inputs, "reference")
    if len(parties) < 2 or join.node.step.crosses == "reference" or _one_descent(join, parties):
        return
    # A gather's items nearly always share one Genome, which is then compared once.
    groups: dict[tuple[Genome, str, str], list[Input]] = {}
    for party in parties:
        if genome := value_of(party.profile, "reference"):
            groups.setdefault((genome, party.kind, party.name), []).append(party)
    blamed: set[int] = set()
    for mine, theirs in _pairs(list(groups.values())):
        if id(mine) not in blamed and id(theirs) not in blamed and (problems := _compare(join, mine, theirs)):
            blamed.add(id(mine))
            yield from problems
    if not blamed:
        yield from _declarations(join)


def _one_descent(join: Join, parties: list[Input]) -> bool:
    """Whether all lie on the very same reference, with no records yet read that could refute it: the common case."""
    first = parties[0].profile
    for party in parties:
        if party.kind != "Reference" and party.source in join.evidence:
            return False
        for name in FACETS["reference"]:
            entry = party.profile.get(name)
            if entry is not first.get(name) and (isinstance(entry, Known) or isinstance(first.get(name), Known)):
                return False
    return True


def _pairs(groups: list[list[Input]]) -> Iterator[tuple[list[Input], list[Input]]]:
    """The groups to compare, the one to blame first. Not every pair, which would be quadratic in a long list."""
    references = [group for group in groups if group[0].kind == "Reference"]
    data = [group for group in groups if group[0].kind != "Reference"]
    if len({group[0].name for group in references}) > 1:
        yield from ((b, a) for n, b in enumerate(references) for a in references[:n] if _comparable(a[0], b[0]))
    yield from ((group, reference) for group in data for reference in references)
    # Each is compared with the first input of each parameter, and the first to hold each of its contigs.
    data.sort(
        key=lambda group: (group[0].kind in OPAQUE, group[0].kind == "Intervals", not _genome(group[0]).dictionary)
    )
    holders: dict[object, list[Input]] = {}
    for group in data if len(data) > 1 else ():
        party = group[0]
        keys = [*by_stem(_genome(party))] if len(data) > 8 else [id(group)]
        met = [holders[key] for key in keys if key in holders] if len(data) > 8 else list(holders.values())
        for other in {id(each): each for each in (data[0], *met) if each is not group}.values():
            if _comparable(party, other[0]):
                yield group, other
        for key in keys:
            holders.setdefault(key, group)


def _genome(party: Input) -> Genome:
    genome: Genome = value_of(party.profile, "reference")
    return genome


def _relation(one: Input, other: Input) -> Relation:
    if other.kind == "Reference":
        partial = one.kind == "Intervals" or (one.kind in OPAQUE and not _genome(one).dictionary)
        return (
            Relation.IDENTICAL if one.kind == "Reference" else Relation.OVERLAPPING if partial else Relation.CONTAINED
        )
    return Relation.OVERLAPPING if "Alignment" in (one.kind, other.kind) else Relation.COMPATIBLE


def _compare(join: Join, mine: list[Input], theirs: list[Input]) -> list[Problem]:
    one, other = mine[0], theirs[0]
    first, second = _genome(one), _genome(other)
    converting = join.node.step.crosses == "contig_naming"
    ordered = OPAQUE.isdisjoint((one.kind, other.kind)) and "Intervals" not in (one.kind, other.kind)
    verdict = first is not second and genomes.compare(first, second, _relation(one, other), ordered)
    if verdict and (verdict.cause == "length" or not converting):
        dimension, crosses, title, consequence = _WORDING[verdict.cause]
        mine_build, their_build = value_of(one.profile, "build"), value_of(other.profile, "build")
        if mine_build and their_build and not agree("build", mine_build, their_build):
            dimension, crosses, title, consequence = _WORDING["length"]
        elif verdict.cause == "missing" and one.kind == "Variants":
            crosses, consequence = "contig_naming", f"{consequence} Renaming to it leaves such contigs out."
        elif verdict.cause == "length" and not (mine_build or their_build):
            title = "different references"
        parts = [(_several(mine), verdict.first), (_several(theirs), verdict.second)]
        return [join.problem(dimension, title, parts, _remedy(consequence, crosses, one, other))]
    if verdict or converting:
        return []
    if (
        one.kind == "Intervals"
        and other.kind in ("Reference", "Alignment")
        and (lacking := genomes.absent(first, second))
    ):
        origins = called(one.profile["reference"].origin), called(other.profile["reference"].origin)
        text = f"{origins[0]} has contigs that {origins[1]} lacks: {abridge(lacking)}"
        join.notes.append(Note("contigs-not-in-reference", text))
    pairs = [*((party, other) for party in mine), *((party, one) for party in theirs if party.kind != "Reference")]
    return [problem for pair in pairs if (problem := _past_the_end(join, *pair) or _alleles(join, *pair))]


def _several(group: list[Input]) -> Input:
    """The first of a list's items that are alike, under a name that counts the rest."""
    first = group[0]
    return first._replace(alike=len(group) - 1)


def _remedy(consequence: str, crosses: str, one: Input, other: Input) -> str:
    """What would go wrong, and the conversion that would mend it, if there is one."""
    for data, target in ((one, other), (other, one)):
        if call := _conversion(crosses, data, target):
            proviso = "if they are one sequence, " if "to={" in call else ""
            return f"{consequence} Pass files of one reference, or {proviso}convert `{data.name}` with\n    {call}"
    if (one.kind, other.kind) == ("Alignment", "Reference"):
        return f"{consequence} Align to this reference, or pass the one that the reads were aligned to. {_ON_PURPOSE}"
    return f"{consequence} Pass files of one reference. {_ON_PURPOSE}"


def _conversion(crosses: str, data: Input, target: Input) -> str | None:
    """The call, from the table of conversions, that would make `data` match `target`."""
    row = search(crosses, data.kind)
    if row is None or target.kind in OPAQUE or (data.kind == "Reference" and target.kind != "Reference"):
        return None
    name, to = (str(party._replace(alike=0)) for party in (data, target))
    if crosses == "contig_naming":
        mine, theirs = _genome(data), _genome(target)
        if not renaming.to_genome(mine, theirs):
            # Nothing shows that they are one sequence. Where nothing shows otherwise either, the user may know.
            (old, length, _), (new, other_length, _) = mine.contigs[0], theirs.contigs[0]
            if len(mine.contigs + theirs.contigs) > 2 or (length and other_length) or convention(mine) in CHROMOSOMAL:
                return None
            to = json.dumps({old: new})
        return row.call.format(data=name, target=f", to={to}")
    if data.kind == "Intervals" and value_of(data.profile, "coordinates") == ONE_BASED:
        return None
    known = [value_of(party.profile, "build") for party in (data, target)]
    old, new = (build and builds.UCSC_NAMES.get(builds.assembly(build), build) for build in known)
    if old and old == new:
        return None
    if target.kind != "Reference":
        to = "reference" if data.kind == "Variants" else ""
    new = new or "new"
    return row.call.format(data=name, target=to and f", to={to}", old=old or "old", new=new[0].upper() + new[1:])


def _declarations(join: Join) -> Iterator[Problem]:
    for dimension, title in (("build", "different genome builds"), ("frame", "different frames")):
        for other, one in disagreements(related(join.inputs, dimension), dimension):
            one, other = (other, one) if one.kind == "Reference" else (one, other)
            parts = [(party, str(value_of(party.profile, dimension))) for party in (one, other)]
            crosses = "reference" if dimension == "build" else ""
            yield join.problem(dimension, title, parts, _remedy(_SHIFTED, crosses, one, other))


def beyond(evidence: Evidence, kind: str, length_of: dict[str, int | None]) -> Extent | None:
    """The first record that reaches past the end of its contig."""
    slack = kind == "Variants"  # VCF puts a telomere one base past the end
    for extent in evidence.facts.extents:
        length = length_of.get(extent.contig)
        if length and extent.end > length + slack and not _wraps(evidence, extent, length):
            return extent
    return None


def _wraps(evidence: Evidence, extent: Extent, length: int) -> bool:
    """GFF3 lets a feature run on past the origin of a contig that it marks as circular."""
    if evidence.format != "gff" or not evidence.paths or extent.end > 2 * length:
        return False
    landmark = re.compile(re.escape(extent.contig.encode()) + rb"\t.*Is_circular=true")
    with formats.open_plain(evidence.paths[0]) as lines:
        return any(map(landmark.match, lines))


def reach(evidence: Evidence, kind: str, extent: Extent) -> str:
    unit = "record" if kind == "Alignment" or evidence.format == "bcf" else "line"
    return f"{unit} {extent.place:,} reaches {extent.contig}:{extent.end:,}"


def _past_the_end(join: Join, one: Input, other: Input) -> Problem | None:
    for evidence in join.evidence.get(one.source, ()):
        if extent := beyond(evidence, one.kind, _genome(other).lengths):
            length = _genome(other).lengths[extent.contig]
            parts = [(_own(one), reach(evidence, one.kind, extent)), (other, f"{extent.contig} is {length:,} bp")]
            remedy = _remedy("It is likely to be from another build.", "reference", one, other)
            return join.problem("reference", "a position past the contig's end", parts, remedy)
    return None


def _own(party: Input) -> Input:
    """The input, as the origin of its own records."""
    return party._replace(
        profile={**party.profile, "reference": party.profile["reference"]._replace(origin=party.source)}
    )


def _alleles(join: Join, one: Input, other: Input) -> Problem | None:
    calls, fasta = join.evidence.get(one.source), join.evidence.get(other.source)
    if other.kind != "Reference" or not (calls and calls[0].facts.alleles and fasta and fasta[0].paths):
        return None
    alleles = calls[0].facts.alleles
    alleles = alleles[:: -(-len(alleles) // _ALLELES_READ)]
    places = [(allele.contig, allele.position, len(allele.bases)) for allele in alleles]
    found = zip(alleles, formats.read_bases(Path(fasta[0].paths[0]), fasta[0].facts, places), strict=True)
    plain = [(allele, bases) for allele, bases in found if bases and not (bases + allele.bases.upper()).strip("ACGT")]
    wrong = [(allele, bases) for allele, bases in plain if allele.bases.upper() != bases]
    if not wrong:
        return None
    (contig, position, stated), bases = wrong[0]
    tally = f"{len(wrong)} of {len(plain)} REF alleles read"
    if len(wrong) <= _ALLELES_TOLERATED * len(plain):
        text = f"in {called(one.source)}, {tally} are not the bases of {called(other.source)}"
        text += f", first at {contig}:{position:,}"
        join.notes.append(Note("some-alleles-differ", text))
        return None
    parts = [(_own(one), f"REF at {contig}:{position:,} is {stated[:20]}"), (other, f"has {bases[:20]} there")]
    remedy = _remedy(f"{tally} are wrong, so it was called on another build.", "reference", one, other)
    return join.problem("reference", "REF alleles that are not the reference's bases", parts, remedy)
