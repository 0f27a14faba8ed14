"""What a step's output is: predicted from its inputs before it exists, then corrected by the file.

| output | inherits | deferred until it is written |
| --- | --- | --- |
| `Reference` | organism | contigs: it is a new reference, with no frame |
| `Reads` | organism, samples | |
| `Alignment`, `Variants`, `Intervals` | organism, reference, samples | sort order, column order |
| lists, graphs | all that the kind has, but for what a conversion crosses | what no input had |
| opaque kinds | organism, reference, samples; unknown where the inputs conflict | |
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from typing import NamedTuple

from ligase.dimensions import genomes
from ligase.dimensions.conversions import CONVERSIONS
from ligase.dimensions.families import ASSEMBLED, OPAQUE
from ligase.dimensions.values import DIMENSIONS, FACETS, ONE_BASED, PAIRED, SINGLE, Genome, Names, declare
from ligase.errors import UsageError
from ligase.formats.facts import Facts
from ligase.graph import lists
from ligase.graph.markers import Deferred
from ligase.graph.nodes import Output, Source
from ligase.graph.profiles import (
    COORDINATES,
    DECLARABLE,
    LABELS,
    Gap,
    Known,
    Profile,
    agree,
    shown_by,
    value_of,
    with_statements,
)
from ligase.graph.signature import InputSpec
from ligase.kinds.datasets import KINDS

_PLACE = FACETS["reference"]
_HAS = {kind: {n for n, row in DIMENSIONS.items() if kind in row.kinds} for kind in KINDS}
_LATER = "it is not known until the step has run"


class Input(NamedTuple):
    """One source of a node, with what is known of it."""

    name: str
    position: int | None
    source: Source
    kind: str
    spec: InputSpec
    profile: Profile
    alike: int = 0
    """In a message, how many more of its list's items it stands for."""

    def __str__(self) -> str:
        name = self.name if self.position is None else f"{self.name}[{self.position}]"
        return f"{name} and {self.alike:,} more" if self.alike else name


def related(inputs: Sequence[Input], dimension: str) -> list[Input]:
    """The inputs that take part in a dimension."""
    return [each for each in inputs if dimension in each.profile and dimension not in each.spec.unrelated]


def _same(inputs: Sequence[Input], dimension: str, output: Output) -> Known | Gap | None:
    """The value on which the inputs agree."""
    found: Known | Gap | None = None
    for each in inputs:
        entry = each.profile.get(dimension)
        if entry is None or entry is found or dimension in each.spec.unrelated:
            continue
        if not isinstance(found, Known):
            found = entry if isinstance(entry, Known) else found or entry
        elif isinstance(entry, Known) and not agree(dimension, found.value, entry.value):
            return Gap("the step's inputs differ", output, pending=True)
    return found


def united(entries: Sequence[Known], make: Callable[[list[str]], Names]) -> Known:
    """All of several sets of names. Where one holds the rest it is shared, as a cohort's may be very large."""
    largest = max(entries, key=lambda entry: len(entry.value.keys))
    if all(entry is largest or entry.value.keys <= largest.value.keys for entry in entries):
        return largest
    return entries[0]._replace(value=make([name for entry in entries for name in entry.value.members]))


def _organism(inputs: Sequence[Input], output: Output) -> Known | Gap | None:
    genomic = [each for each in related(inputs, "organism") if each.kind not in OPAQUE] if len(inputs) > 1 else []
    if len(genomic) > 1 and all(each.kind == "Reference" for each in genomic):
        known = [entry for each in genomic if isinstance(entry := each.profile["organism"], Known)]
        return united(known, Names.caseless) if known else genomic[0].profile["organism"]
    return _same(inputs, "organism", output)


def _samples(inputs: Sequence[Input]) -> Known | Gap | None:
    entries = [each.profile["samples"] for each in related(inputs, "samples")]
    known = [entry for entry in entries if isinstance(entry, Known)]
    waiting = next((entry for entry in entries if isinstance(entry, Gap) and entry.pending), None)
    if waiting or not known:
        return waiting or next(iter(entries), None)
    found = known[0] if len(known) == 1 else united(known, Names.exact)
    return found._replace(value=Names(found.value.members, found.value.keys)) if found.value.columns else found


def _place(inputs: Sequence[Input], output: Output) -> Profile:
    """The reference and its facets. A step that is given a Reference works along that one."""
    placed = related(inputs, "reference")
    if len(placed) < 2:
        return {name: each.profile[name] for each in placed for name in _PLACE if name in each.profile}
    references = [each for each in placed if each.kind == "Reference"]
    deciding = references or [each for each in placed if each.kind not in OPAQUE] or placed
    distinct: dict[Genome, Input] = {}
    for each in deciding:
        if genome := value_of(each.profile, "reference"):
            distinct.setdefault(genome, each)
    if len(distinct) > 1 and (references or deciding[0].kind in OPAQUE):
        first, *others = distinct
        relation = genomes.Relation.IDENTICAL if references else genomes.Relation.COMPATIBLE
        if any(genomes.compare(first, other, relation, False) for other in others):
            return dict.fromkeys(_PLACE, Gap("the step's inputs differ", output, pending=True))
    place = {name: entry for name in _PLACE[1:] if (entry := _same(placed, name, output))}
    if distinct:
        whole = genomes.unite(list(distinct)) if len(distinct) > 1 else next(iter(distinct))
        entry = (distinct.get(whole) or next(iter(distinct.values()))).profile["reference"]
        place["reference"] = entry if whole in distinct else Known(whole, entry.origin, "the step's inputs")
    elif deciding:
        place["reference"] = deciding[0].profile["reference"]
    return place


def _labels(inputs: Sequence[Input], output: Output) -> Profile:
    node, later = output.node, Gap(_LATER, output, pending=True)
    profile: Profile = {}
    for name in _HAS[output.kind].intersection(LABELS):
        entry = _same(inputs, name, output)
        # What no input states, the file may yet show.
        profile[name] = entry if isinstance(entry, Known) or (entry and name in ("subject", "release")) else later
    if node.step.conversion and (row := CONVERSIONS[node.step.conversion]).crosses in profile:
        profile[row.crosses] = later
        with suppress(UsageError):  # the step's own body says what is wrong with it
            profile[row.crosses] = Known(declare(row.crosses, node.params.get(row.to or "")), output, f"{row.to}=")
    return profile


def predict(output: Output, inputs: Sequence[Input], refused: Collection[str] = ()) -> Profile:
    """The profile of an output that is not yet written. `refused` dimensions are left open, to be reported once."""
    kind, step = output.kind, output.node.step
    has, later = _HAS[kind], Gap(_LATER, output, pending=True)
    profile: Profile = {}
    if "organism" in has and (organism := _organism(inputs, output)):
        profile["organism"] = organism
    if "samples" in has and (samples := _samples(inputs)):
        profile["samples"] = samples
    if kind in ASSEMBLED:
        profile.update(_labels(inputs, output))
    elif kind == "Reference":
        profile.update(reference=later, build=later, contig_naming=later)
    elif step.conversion and "reference" in has:
        targets = [each for each in inputs if each.kind == "Reference"]
        kept = _place(inputs, output) if step.crosses == "contig_naming" else {}
        profile.update(dict.fromkeys(_PLACE, later), **{n: kept[n] for n in ("build", "frame") if n in kept})
        profile.update(_place(targets, output))
    elif "reference" in has:
        profile.update(_place(inputs, output))
    if kind == "Reads":
        profile["pairing"] = Known(PAIRED if output.paired else SINGLE, output, "the files that the step writes")
    elif "sort_order" in has:
        profile.update(sort_order=later, coordinates=_coordinates(output) or later)
        for name in ("reference", "build", "contig_naming"):
            if not isinstance(profile.get(name), Known):
                profile[name] = later
        if kind != "Intervals" and not isinstance(profile.get("samples"), Known):
            profile["samples"] = later
        if kind == "Alignment":
            profile["pairing"] = _same(inputs, "pairing", output) or later
    for name in refused:
        profile.update({facet: later for facet in FACETS.get(name, (name,)) if facet in has})
    if gives := step.outputs[output.field].gives:
        if "contig_naming" in gives or ("build" in gives and not _stays(profile, gives["build"])):
            profile.update(reference=later, contig_naming=later)
        for name in has.intersection(gives):
            profile[name] = later if gives[name] is Deferred else Known(gives[name], output, "Gives")
    return profile


def unknown(output: Output) -> Profile:
    """The profile of an output of which nothing can be predicted, and nothing is demanded."""
    return dict.fromkeys(_HAS[output.kind], Gap(_LATER, output, pending=True))


def _stays(profile: Profile, build: str) -> bool:
    inherited = value_of(profile, "build")
    return inherited is not None and agree("build", inherited, build)


def _coordinates(output: Output) -> Known | None:
    if output.kind != "Intervals":
        return Known(ONE_BASED, output, "its format")
    # Only a suffix that the step chose: under the default one it may write any format.
    format = output.suffix.removesuffix(".gz").rpartition(".")[2] if output.node.recipe.suffix else ""
    return Known(COORDINATES[format], output, "its suffix") if format in COORDINATES else None


def correct(output: Output, predicted: Profile, facts: Facts, format: str | None) -> tuple[Profile, list[str]]:
    """The profile of a written output, and the dimensions on which the file refutes its step's `Gives`."""
    if output.kind in ASSEMBLED:
        return lists.written(output, predicted, facts)
    profile = {} if output.kind in OPAQUE else shown_by(output, facts, format)
    gives = {
        name: value for name, value in output.node.step.outputs[output.field].gives.items() if value is not Deferred
    }
    refuted = with_statements(profile, output, gives, "Gives")
    inherited = {name: entry for name, entry in predicted.items() if entry.origin != output or output.kind in OPAQUE}
    written, expected = value_of(profile, "reference"), inherited.get("reference")
    if written and isinstance(expected, Known):
        if refined := genomes.refine(written, expected.value):
            profile["reference"] = expected._replace(value=refined)
        else:
            inherited = {name: entry for name, entry in inherited.items() if name not in _PLACE}
    if output.kind == "Variants" and not facts.samples:
        inherited.pop("samples", None)
    for name, entry in inherited.items():
        found = profile.get(name)
        if not isinstance(found, Known) and (isinstance(entry, Known) or found is None):
            profile[name] = entry
    for name in DECLARABLE:
        if isinstance(gap := profile.get(name), Gap) and gap.reason == _LATER:
            profile[name] = Gap("the step does not say", gap.origin)
    return profile, refuted
