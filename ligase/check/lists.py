"""The rules for lists and graphs.

| dimension | rule |
| --- | --- |
| `identifier_namespace`, `representation` | the same; required where two lists that have it meet |
| `subject`, `release`, `source_set` | the same, where both sides have one |
| `organism` | besides the usual rule, Ensembl's identifiers are of one species |
"""

from __future__ import annotations

from collections.abc import Iterator

from ligase.check import molecules, references
from ligase.check.blame import Join, called
from ligase.check.problems import Problem, Side
from ligase.check.rules import conversion, on_purpose, undeclared
from ligase.dimensions import namespaces
from ligase.dimensions.families import GENE_LISTS, LISTS
from ligase.errors import InputError
from ligase.formats import listing
from ligase.formats.facts import Column, Scan
from ligase.graph.lists import NAMESPACE, column_of
from ligase.graph.nodes import Output
from ligase.graph.profiles import LABELS, value_of
from ligase.graph.propagation import Input, related
from ligase.kinds.lists import target_column, which_column
from ligase.notes import Note
from ligase.units import counted
from ligase.words import abridge

# The title of a mismatch, and what would come of it.
_WORDING = {
    NAMESPACE: ("different identifier namespaces", "Their overlap would be small or empty, and look like a finding."),
    "representation": ("different representations", "One compound would have two names, and match only by luck."),
    "subject": ("different subjects", "These are about different things. Pass the data of one, under one spelling."),
    "release": ("different releases", "Entries are added, merged and retired between releases. Use one throughout."),
    "source_set": ("different sources", "A source that is added or removed moves every score."),
}
_DEMANDED = {
    NAMESPACE: "Lists in two namespaces would join, and share almost nothing.",
    "representation": "Compounds that were standardised in two ways would join, and share too little.",
}


def problems(join: Join) -> Iterator[Problem]:
    for dimension in LABELS:
        parties = related(join.inputs, dimension)
        for pair in references.disagreements(parties, dimension):
            yield _mismatch(join, dimension, *pair)
        listed = [each for each in parties if each.kind in LISTS]
        if dimension in _DEMANDED and len({each.source for each in listed}) > 1:
            for party in listed:
                yield from undeclared(join, party, dimension, _DEMANDED[dimension])
    columns = [
        (party, column)
        for party in join.inputs
        if party.kind in LISTS and party.source in join.evidence
        if (column := column_of(party.source, join.evidence[party.source][0].facts))
    ]
    yield from _species(join, [pair for pair in columns if "organism" not in pair[0].spec.unrelated])
    if join.node.step.crosses == NAMESPACE and join.node.inputs.get("mapping", True) is None:
        yield from _only_drops_versions(join, join.inputs[0])
    if join.node.step.crosses == "representation":
        yield from molecules.problems(join)
    for party, column in columns:
        if party.name == "mapping" and join.node.step.crosses == NAMESPACE:
            yield from _has_target(join, party, column)
        else:
            join.notes += _noticed(party, column)


def _mismatch(join: Join, dimension: str, one: Input, other: Input) -> Problem:
    mine, theirs = value_of(one.profile, dimension), value_of(other.profile, dimension)
    title, remedy = _WORDING[dimension]
    if dimension == "source_set":
        extra = ((one, mine.without(theirs)), (other, theirs.without(mine)))
        remedy += "".join(f" Only `{party}` has {abridge(names)}." for party, names in extra if names)
    # The list with versions is the one that can be converted with no table.
    party, wanted = (other, mine) if theirs == f"{mine}{namespaces.VERSIONED}" else (one, theirs)
    if (
        dimension == NAMESPACE
        and namespaces.VERSIONED in mine + theirs
        and mine.split(" (")[0] == theirs.split(" (")[0]
    ):
        remedy = "Versioned and unversioned identifiers are different namespaces: none would match."
    elif join.node.step.crosses == dimension:
        remedy, wanted = f"Load the table by its column of {mine}: give column= or {NAMESPACE}=.", None
    if join.node.step.crosses != dimension:
        remedy += f" {on_purpose(dimension)}"
    if dimension == "representation":
        remedy += f" {molecules.meeting(one, other)}"
    elif wanted and (call := conversion(party, dimension, wanted) or conversion(other, dimension, mine)):
        remedy += f" {call}"
    return join.problem(dimension, title, [(one, str(mine)), (other, str(theirs))], remedy)


def _species(join: Join, columns: list[tuple[Input, Column]]) -> Iterator[Problem]:
    """Where both declare an organism, that is compared instead."""
    marked = [(party, column) for party, column in columns if column.species]
    for pair in marked[1:]:
        both = marked[0], pair
        if pair[1].species != marked[0][1].species and not all(value_of(p.profile, "organism") for p, _ in both):
            sides = tuple(Side(str(p), f"has {column.example}", f"from {called(p.source)}") for p, column in both)
            remedy = f"Ensembl's prefixes are those of two species, so none would match. {on_purpose('organism')}"
            yield Problem("organism", "different organisms", sides, remedy)
            return


def _has_target(join: Join, party: Input, source: Column) -> Iterator[Problem]:
    params, columns = join.node.params, join.evidence[party.source][0].facts.columns
    try:
        if {"to", "column"} <= params.keys():
            target_column(columns, columns.index(source), namespaces.spelt(str(params["to"])), params["column"])
    except InputError as error:
        side = Side(str(party), f"maps from `{source.name}`", f"from {called(party.source)}")
        yield Problem(NAMESPACE, "no column to map to", (side,), str(error))


def _only_drops_versions(join: Join, party: Input) -> Iterator[Problem]:
    own, to = value_of(party.profile, NAMESPACE), namespaces.spelt(str(join.node.params.get("to")))
    yield from undeclared(join, party, NAMESPACE, "With no mapping table, only versions can be taken off.")
    if own and own != to + namespaces.VERSIONED:
        remedy = f"With no table, only versions can be taken off. To reach {to}, pass one as the second argument."
        yield join.problem(NAMESPACE, "no mapping table", [(party, own)], remedy)


def _noticed(party: Input, column: Column) -> Iterator[Note]:
    name, stated = called(party.source), value_of(party.profile, NAMESPACE)
    if column.blank:
        yield Note("rows-without-identifier", f"{name} has {counted(column.blank, 'row')}")
    if column.repeats:
        yield Note("identifiers-repeated", f"{name} repeats {abridge(column.repeated)} ({column.repeats:,} in all)")
    if party.kind in GENE_LISTS and stated and namespaces.contradicts(column.shape, stated):
        yield Note("namespace-doubted", f"{name} is declared {stated}, and {column.example} looks like {column.shape}")
    elif stated in namespaces.MARKED and column.why and column.example and not column.eaten:
        # Ensembl takes some species' names as they are (yeast's YAL001C), so a list of another shape may be honest.
        shapes = namespaces.ENTREZ, namespaces.shape_of(column.example)
        if stated in shapes:
            yield Note("namespace-doubted", f"{name} is declared {stated}, but {column.why}")


def unreadable(output: Output, scan: Scan) -> Iterator[Problem]:
    """What keeps a written file from being the list or the graph that its step promised."""
    out, names = f"out.{output.field}".rstrip("."), [each.name for each in scan.facts.columns]
    given = output.node.step.outputs[output.field].column
    if scan.form == "bytes":
        side = Side(out, f"is declared {output.kind}, and {'; '.join(note.value for note in scan.notes)}")
        yield Problem("kind", "wrong kind of output", (side,), "Correct the command, or the step's return annotation.")
    elif given is not None and listing.place_of(names, given) is None:
        sides = Side("Gives", f"column is {given}"), Side(out, f"has the columns {abridge(names, 12)}")
        yield Problem("kind", "an output that refutes its Gives", sides, "Correct the command, or the annotation.")
    elif output.kind in LISTS and scan.records and column_of(output, scan.facts) is None:
        side = Side(out, which_column(scan.facts.columns))
        yield Problem("kind", "a list with no clear identifiers", (side,), "Annotate it with lg.Gives(column=...).")
