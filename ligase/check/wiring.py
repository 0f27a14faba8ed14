"""What must hold before a node's dimensions mean anything: the right kinds, and a command that can be filled in."""

from __future__ import annotations

from collections.abc import Iterator

from ligase.check.blame import Join, called
from ligase.check.problems import Problem, Side
from ligase.dimensions.conversions import search
from ligase.dimensions.families import LISTS
from ligase.graph.propagation import Input
from ligase.kinds.datasets import Dataset, loader_of
from ligase.words import nearest


def kinds(join: Join) -> Iterator[Problem]:
    for party in join.inputs:
        source = party.source
        if party.kind not in party.spec.kinds:
            side = Side(str(party), f"takes {party.spec.kind}, and was given {party.kind}", f"from {called(source)}")
            yield Problem("kind", "wrong kind of data", (side,), _other_kind(join, party))
        elif isinstance(source, Dataset) and source.parts and party.kind != "Reads":
            side = Side(str(party), f"is {len(source.parts)} files", f"from {called(source)}")
            remedy = "Only reads are joined end to end. Merge the sample's .lanes in a step of their own."
            yield Problem("kind", "a sample of several files", (side,), remedy)


def _other_kind(join: Join, party: Input) -> str:
    crosses = join.node.step.crosses
    if crosses and party is join.inputs[0] and (row := search(crosses, party.kind)):
        return f"For {party.kind}, use {row.call.partition('(')[0]}."
    if isinstance(party.source, Dataset) and party.kind in {"Table", *LISTS} and party.spec.kinds[0] in LISTS:
        return f"Load it with {loader_of(party.spec.kinds[0])}, or check the order of the step's arguments."
    return "Check the order of the step's arguments."


def placeholders(join: Join) -> Iterator[Problem]:
    """A placeholder that is valid for the step may still have no value for this node."""
    node = join.node
    for placeholder in node.placeholders:
        name, attributes = placeholder
        if not attributes or name == "out":
            continue
        if name in node.params:
            value = node.params[name]
            try:
                for attribute in attributes:
                    value = getattr(value, attribute)
            except AttributeError:
                side = Side(name, f"is a {type(value).__name__}, with no .{attribute}")
                yield Problem("step", f"no value for `{placeholder}`", (side,), "Correct the placeholder.")
        for party in join.inputs:
            if party.name == name and (lack := _lack(party, attributes)):
                dimension, holds, remedy = lack
                side = Side(str(party), holds, f"from {called(party.source)}")
                yield Problem(dimension, f"no value for `{placeholder}`", (side,), remedy)


def _lack(party: Input, attributes: tuple[str, ...]) -> tuple[str, str, str] | None:
    source, attribute = party.source, attributes[0]
    if attribute in ("r1", "r2") and party.kind != "Reads":
        return "kind", f"is {party.kind}, which has no mates", f"Write {{{party.name}}}."
    if attribute == "r2" and not source.paired:
        remedy = f"Write {{{party.name}}}, which is a word for each mate, or have the body ask {party.name}.paired."
        return "pairing", "is single-end", remedy
    if attribute == "sample" and source.sample is None:
        return "samples", "is not of one sample", "Name the sample where the data is loaded, or pass it as a parameter."
    if attribute == "meta" and attributes[1] not in source.meta:
        column = attributes[1]
        holds = f"has the columns {', '.join(source.meta)}" if source.meta else "has no columns from a sample sheet"
        return "step", holds, f"It needs a `{column}` on which all of its rows agree.{nearest(column, source.meta)}"
    if attribute == "meta" and not source.meta[attributes[1]]:
        return "step", f"has an empty cell in the column `{attributes[1]}`", "Fill it in, or have the body ask .meta."
    return None
