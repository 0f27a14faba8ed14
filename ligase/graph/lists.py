"""The dimensions of lists and graphs: what a file shows of them, and what a step's output inherits."""

from __future__ import annotations

import re

from ligase.dimensions import namespaces
from ligase.dimensions.families import GENE_LISTS, LISTS
from ligase.dimensions.values import DIMENSIONS, Names, declare
from ligase.formats import listing
from ligase.formats.facts import Column, Facts
from ligase.graph.nodes import Output, Source
from ligase.graph.profiles import Gap, Known, Profile

NAMESPACE = "identifier_namespace"


def column_of(source: Source, facts: Facts) -> Column | None:
    """The column that holds a list's identifiers, unless that cannot be told."""
    possible = [place for place, each in enumerate(facts.columns) if each.candidate]
    empty = bool(possible) and not any(each.example or each.blank for each in facts.columns)
    place = listing.choose([each.name for each in facts.columns], possible, source.heading, empty)
    return None if place is None else facts.columns[place]


def shown_by(source: Source, facts: Facts) -> Profile:
    profile: Profile = {
        name: Known(declare(name, value), source, "the line above its header") for name, value in facts.stated
    }
    if source.kind in DIMENSIONS["representation"].kinds:
        profile.setdefault("representation", Gap("no line above its header gives one", source))
    if source.kind in GENE_LISTS:
        profile[NAMESPACE] = _namespace(source, column_of(source, facts))
    if source.kind not in LISTS:
        named = Known(Names.exact(facts.sources), source, "its `sources`")
        profile["source_set"] = named if facts.sources else Gap("it names no source", source)
    return profile


def _namespace(source: Source, column: Column | None) -> Known | Gap:
    if column is None:
        return Gap("no one column is clearly the identifiers", source)
    if column.shape in namespaces.MARKED:
        return Known(column.shape, source, f"its identifiers, such as {column.example}")
    # An empty result is no fault of the step that made it, and it has nothing to mismatch.
    empty = isinstance(source, Output) and column.why is not None and not column.example
    return Gap(column.why or "it holds bare numbers", source, pending=empty)


def written(output: Output, predicted: Profile, facts: Facts) -> tuple[Profile, list[str]]:
    """The profile of a written output, and the dimensions on which the file refutes what its step says."""
    profile, refuted = shown_by(output, facts), []
    column = column_of(output, facts) if output.kind in LISTS else None
    for name, entry in predicted.items():
        found = profile.get(name)
        if not isinstance(entry, Known):
            if found is None or (isinstance(found, Gap) and not found.pending and entry.origin != output):
                profile[name] = entry if entry.origin != output else Gap("the step does not say", output)
            continue
        if name == NAMESPACE and column:
            refutes = _refutes(column, entry)
            if refutes and entry.origin == output and not isinstance(found, Known):
                profile[name] = Known("other names", output, str(column.why))
        elif name == "representation" and not isinstance(found, Known) and column and column.example:
            refutes = column.shape != entry.value.identity
            if refutes and entry.origin == output:
                profile[name] = Known(column.shape or "other names", output, f"its column `{column.name}`")
        else:  # an output's own `sources` are what it has, unless its step has a better name for them
            stands = name == "source_set" and entry.origin == output
            refutes = isinstance(found, Known) and found.value != entry.value and not stands
        if not refutes:
            profile[name] = entry
        elif entry.origin == output:
            refuted.append(name)
    return profile, refuted


def _refutes(column: Column, expected: Known) -> bool:
    """A namespace that was read from identifiers must still fit them. One that was stated need only be possible."""
    if namespaces.contradicts(column.shape, expected.value):
        return True
    if expected.value == namespaces.ENTREZ and (
        column.shape == namespaces.SYMBOL or re.fullmatch(namespaces.DRESSED, column.example)
    ):
        return True
    return expected.basis.startswith("its identifiers") and bool(column.example) and column.shape != expected.value
