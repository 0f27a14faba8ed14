"""The rules, each a function from a node and its inputs to the problems that it finds.

| dimension | rule |
| --- | --- |
| `organism` | the same set, ignoring case; required where reads meet a reference |
| `reference`, `contig_naming` | see `check.references` |
| `coordinates` | the same between two `Intervals` |
| `samples` | inputs of one kind unite; between kinds, one set contains the other; the same columns in the same order |
| `pairing` | mates are two files, in step |
| those of lists and graphs | see `check.lists` |
| any | what `Requires` asks |

Opaque kinds are compared only against genomic ones, and an `Unrelated` input against none.
"""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import combinations

from ligase.check import frames, references
from ligase.check.blame import Join, called
from ligase.check.problems import Problem, Side
from ligase.dimensions.conversions import search
from ligase.dimensions.families import OPAQUE
from ligase.dimensions.namespaces import VERSIONED
from ligase.dimensions.values import DIMENSIONS, Names
from ligase.graph.nodes import Output
from ligase.graph.profiles import DECLARABLE, LABELS, Gap, Known, agree, value_of
from ligase.graph.propagation import Input, related, united
from ligase.kinds.reading import Evidence
from ligase.words import abridge

_TO_MEET = {
    "sort_order": "Sort it in a step of its own first.",
    "coordinates": "Every start would be read one base off. Convert the file, or pass one in the other format.",
    "pairing": "Pass the other kind of reads, or use a step that takes these.",
}


def on_purpose(dimension: str) -> str:
    return f'If they differ on purpose, annotate one of the inputs with lg.Unrelated("{dimension}").'


def conversion(party: Input, dimension: str, wanted: object) -> str:
    """What to write to give a list the value that is wanted, if a conversion can."""
    row = search(dimension, party.kind)
    if row is None:
        return ""
    unversioned = value_of(party.profile, dimension) == f"{wanted}{VERSIONED}"
    table = ", mapping" if dimension == "identifier_namespace" and not unversioned else ""
    call = row.call.format(data=party.name, target=f"{table}, to={json.dumps(str(wanted))}")
    return f"To convert `{party.name}`:\n    {call}"


def undeclared(join: Join, party: Input, dimension: str, why: str) -> Iterator[Problem]:
    """The problem of a dimension that is needed and not known, laid at the source where the gap began."""
    gap = party.profile.get(dimension) or Gap("nothing says", party.source)
    if isinstance(gap, Known) or gap.pending or dimension not in DECLARABLE:
        return
    origin = gap.origin
    if isinstance(origin, Output):
        remedy = f"Annotate the output of {called(origin)} with lg.Gives({dimension}=...)."
    elif origin.kind in OPAQUE:
        remedy = f"A loaded {origin.kind} has no {dimension}: pass one that a step made, or drop the requirement."
    else:
        word = "sample" if (dimension, origin.kind) == ("samples", "Reads") else dimension
        remedy = f"Give {word}= where it is loaded, at {origin.loaded_at}."
    holds = f"unknown: {gap.reason}"
    side = (
        join.side(party, dimension, holds)
        if dimension in party.profile
        else Side(str(party), holds, f"from {called(origin)}")
    )
    yield Problem(dimension, f"undeclared {dimension}", (side,), f"{why} {remedy}", _node=origin)


def organism(join: Join) -> Iterator[Problem]:
    parties = [each for each in join.inputs if "organism" not in each.spec.unrelated]
    values = [value_of(each.profile, "organism") for each in parties]
    if not values or (values[0] and values.count(values[0]) == len(values)):
        return
    if any(each.kind == "Reads" for each in parties) and any(map(_is_genome, parties)):
        for party in parties:
            if (party.kind == "Reads" or _is_genome(party)) and not isinstance(party.profile.get("organism"), Known):
                yield from undeclared(join, party, "organism", "An aligner would not notice the wrong genome.")
    known = _lists_of_references_united([each for each in parties if value_of(each.profile, "organism")])
    for one, other in references.disagreements(known, "organism"):
        mine, theirs = value_of(one.profile, "organism"), value_of(other.profile, "organism")
        extra = [
            (party, names) for party, names in ((one, mine.without(theirs)), (other, theirs.without(mine))) if names
        ]
        lists = ", and ".join(f"`{party.name}` also lists {abridge(names)}" for party, names in extra)
        advice = f"{lists}." if mine.keys & theirs.keys else "Pass the data of one organism, under one spelling."
        parts = [(one, str(mine)), (other, str(theirs))]
        yield join.problem("organism", "different organisms", parts, f"{advice} {on_purpose('organism')}")


def _is_genome(party: Input) -> bool:
    """A reference, or what a step made of one whose organism is known, such as an aligner's index."""
    if party.kind in ("Directory", "File"):
        return bool(value_of(party.profile, "organism")) and "reference" in party.profile
    return party.kind == "Reference"


def _lists_of_references_united(parties: list[Input]) -> list[Input]:
    """A list of references, such as a host's and a virus's, is about all of their organisms."""
    lists: dict[str, list[Input]] = {}
    rest: list[Input] = []
    for party in parties:
        (lists.setdefault(party.name, []) if party.kind == "Reference" and party.spec.many else rest).append(party)
    for items in lists.values():
        whole = united(
            [entry for each in items if isinstance(entry := each.profile["organism"], Known)], Names.caseless
        )
        rest.append(items[0]._replace(position=None, profile={**items[0].profile, "organism": whole}))
    return rest


def coordinates(join: Join) -> Iterator[Problem]:
    parties = [each for each in join.inputs if each.kind == "Intervals" and "coordinates" not in each.spec.unrelated]
    for pair in references.disagreements(parties, "coordinates") if parties else ():
        remedy = (
            "BED counts from 0 and GFF from 1, so every start would be one base off. Convert one of them. "
            'If the tool reads each in its own way, annotate one of the inputs with lg.Unrelated("coordinates").'
        )
        parts = [(party, value_of(party.profile, "coordinates")) for party in pair]
        yield join.problem("coordinates", "different coordinates", parts, remedy)


def samples(join: Join) -> Iterator[Problem]:
    parties = related(join.inputs, "samples")
    if len(parties) < 2:
        return
    kinds: dict[str, list[Input]] = {}
    for party in parties:
        kinds.setdefault(party.kind, []).append(party)
    yield from _column_order(join, kinds.get("Variants", []))
    sets = [found for group in kinds.values() if (found := _set_of(group))] if len(kinds) > 1 else []
    for (one, mine), (other, theirs) in combinations(sets, 2):
        if not ({one.kind, other.kind} <= OPAQUE or mine.keys <= theirs.keys or theirs.keys <= mine.keys):
            own, others = abridge(mine.without(theirs)), abridge(theirs.without(mine))
            advice = f"Only `{one.name}` has {own}, and only `{other.name}` has {others}."
            remedy = f"{advice if mine.keys & theirs.keys else 'Pass the data of one sample.'} {on_purpose('samples')}"
            yield join.problem("samples", "different samples", [(one, str(mine)), (other, str(theirs))], remedy)


def _set_of(group: Sequence[Input]) -> tuple[Input, Names] | None:
    """The samples of all the inputs of one kind, unless some are yet to be learnt."""
    entries = [party.profile["samples"] for party in group]
    known = [entry for entry in entries if isinstance(entry, Known)]
    if not known or any(isinstance(entry, Gap) and entry.pending for entry in entries):
        return None
    first = group[entries.index(known[0])]
    return first._replace(position=None), united(known, Names.exact).value


def _column_order(join: Join, parties: Sequence[Input]) -> Iterator[Problem]:
    first: dict[frozenset[str], tuple[Input, Names]] = {}
    for party in parties:
        names = value_of(party.profile, "samples")
        if names and names.columns:
            other, theirs = first.setdefault(names.keys, (party, names))
            if theirs.members != names.members:
                at = next(n for n, (a, b) in enumerate(zip(theirs.members, names.members, strict=True)) if a != b)
                at, lead = (at, "..., ") if at > 3 else (0, "")
                parts = [(other, lead + abridge(theirs.members[at:])), (party, lead + abridge(names.members[at:]))]
                remedy = "A tool that goes by column would swap their genotypes. Reorder one with `bcftools view -s`."
                yield join.problem("samples", "different sample order", parts, remedy)


def mates(join: Join) -> Iterator[Problem]:
    for party in join.inputs:
        if party.kind == "Reads" and "pairing" not in party.spec.unrelated:
            for lane, evidence in enumerate(join.evidence.get(party.source, ())):
                if evidence.twins or evidence.facts.mates:
                    yield _not_mates(party, lane, evidence)


def _not_mates(party: Input, lane: int, evidence: Evidence) -> Problem:
    source = party.source
    first = second = called(source if isinstance(source, Output) else source.lanes[lane])
    if not isinstance(source, Output):
        one, other = evidence.paths
        second = os.path.join(os.path.dirname(first), other.name) if one.parent == other.parent else str(other)
    if not evidence.facts.mates:
        side = Side(str(party), "r1 and r2 have the same contents", f"from {first}")
        remedy = "Every read would be its own mate. Give the second mates' file, or load this one alone."
        return Problem("pairing", "one file given as both mates", (side,), remedy, _node=source)
    record, *names = evidence.facts.mates
    holds = [f"record {record:,} is {name}" if name else f"ends before record {record:,}" for name in names]
    sides = Side(f"{party}.r1", holds[0], f"from {first}"), Side(f"{party}.r2", holds[1], f"from {second}")
    remedy = (
        "Aligners pair reads by their place in the files. Check that these two belong together, and that neither was "
        'filtered alone. A step that repairs them can annotate its input with lg.Unrelated("pairing").'
    )
    return Problem("pairing", "mates out of step", sides, remedy, _node=source)


def requirements(join: Join) -> Iterator[Problem]:
    for party in join.inputs:
        wanted = party.spec.requires
        if party.spec.indexed and party.kind != "Reference":
            wanted = {"sort_order": "coordinate", **wanted}
        for dimension, value in wanted.items():
            entry = party.profile.get(dimension)
            asks = (
                f'requires {dimension}="{value}"'
                if dimension in party.spec.requires
                else "needs coordinate order to index it"
            )
            if party.kind not in DIMENSIONS[dimension].kinds:
                continue
            if not isinstance(entry, Known):
                yield from undeclared(join, party, dimension, f"The step {asks}.")
            elif not agree(dimension, value, entry.value):
                yield _unmet(join, party, dimension, entry, asks, value)


def _unmet(join: Join, party: Input, dimension: str, entry: Known, asks: str, wanted: object) -> Problem:
    remedy = _TO_MEET.get(dimension, "Pass data that meets the requirement.")
    if dimension == "contig_naming" and wanted != "accession" and (row := search(dimension, party.kind)):
        remedy = f"To convert it:\n    {row.call.format(data=party.name, target=f', to={json.dumps(wanted)}')}"
    if dimension in LABELS:
        remedy = conversion(party, dimension, wanted) or remedy
    unsorted = dimension == "sort_order" and entry.value == "unsorted"
    title = "the records are not sorted" if unsorted else f"wrong {dimension.replace('_', ' ')}"
    problem = join.problem(dimension, title, [(party, f"{entry.value} ({entry.basis})")], remedy)
    return replace(problem, sides=(*problem.sides, Side("the step", asks)))


Rule = Callable[[Join], Iterator[Problem]]
OF_EACH_INPUT: tuple[Rule, ...] = (requirements, mates, frames.resistance)
BETWEEN_INPUTS: tuple[Rule, ...] = (organism, references.places, coordinates, samples)
