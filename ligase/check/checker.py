"""Walks a graph, keeps what is known of each source, and applies the rules to each node.

Before a run it knows the inputs' headers and first records, and predicts the rest. During one it learns each file as
that is hashed, and a node is checked again just before it starts.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ligase import notes
from ligase.check import inputs, lists, rules, wiring
from ligase.check.blame import Join
from ligase.check.problems import Problem, Side
from ligase.dimensions.families import ASSEMBLED, LISTS, OPAQUE
from ligase.dimensions.values import DIMENSIONS, FACETS, Names
from ligase.formats.facts import Scan
from ligase.graph import propagation
from ligase.graph.graph import Graph
from ligase.graph.lists import column_of
from ligase.graph.nodes import Node, Output, Source
from ligase.graph.profiles import Known, Profile, value_of
from ligase.graph.propagation import Input
from ligase.kinds.datasets import Dataset
from ligase.kinds.reading import Evidence
from ligase.notes import Note

_MAY_BE_EMPTY = ("Reads", "Intervals")
_OF_ONE = (wiring.placeholders, *rules.OF_EACH_INPUT)
_OF_SEVERAL = (*_OF_ONE, *rules.BETWEEN_INPUTS)


class Checker:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._profiles: dict[Source, Profile] = {}
        self._evidence: dict[Source, list[Evidence]] = {}
        self._remarks: dict[Source, tuple[Sequence[Problem], Sequence[Note]]] = {}
        self._notes: dict[Note, Node] = {}
        self._problems: list[Problem] | None = None

    def problems(self) -> list[Problem]:
        """Everything that can be refused before a run. A fault of one input is reported once, however far it goes."""
        if self._problems is None:
            seen: set[object] = set()
            self._problems = []
            for node in self._graph.nodes:
                for problem in self._examine(node):
                    once = (problem.title, problem._node, problem.dimension == "pairing" and problem.sides[0].origin)
                    if problem._node is None or once not in seen:
                        seen.add(once)
                        self._problems.append(self._placed(problem, node))
        return list(self._problems)

    def notes(self) -> list[tuple[Node, Note]]:
        """What has been noticed so far that is no fault, each with the first node that it bears on."""
        return [(node, note) for note, node in self._notes.items()]

    def recheck(self, node: Node) -> list[Problem]:
        """Check a node against what is now known of its inputs."""
        return [self._placed(problem, node) for problem in self._examine(node)]

    def learn(self, source: Source, scan: Scan | Sequence[Scan], paths: Sequence[Path] = ()) -> list[Problem]:
        """Replace what was sampled or predicted of a source by a full scan of it, or of each of its lanes.

        The problems returned fail the step that wrote it. What is wrong with an input is laid at the nodes that take
        it, by `recheck`. `paths` is where an output is stored, if it is at hand: a Reference's bases are read there.
        """
        scans = [scan] if isinstance(scan, Scan) else scan
        if isinstance(source, Dataset):
            if source.kind not in OPAQUE:
                self._read(
                    source, [inputs.scanned(each, lane.paths) for each, lane in zip(scans, source.lanes, strict=True)]
                )
            return []
        evidence = inputs.scanned(scans[0], tuple(paths))
        problems = list((lists.unreadable if source.kind in ASSEMBLED else _not_its_kind)(source, scans[0]))
        if not problems:
            predicted = self._profile(source)
            if source.kind in ASSEMBLED:
                # Afresh, since a list is corrected by what its inputs have proved to be, and may be written twice.
                predicted = propagation.predict(source, self._parties(source.node))
            profile, refuted = propagation.correct(source, predicted, evidence.facts, evidence.format)
            self._profiles[source], self._evidence[source] = profile, [evidence]
            gives = source.node.step.outputs[source.field].gives
            problems = [
                inputs.refutation(source, name, gives.get(name) or value_of(predicted, name), profile)
                for name in refuted
            ]
        return [self._placed(problem, source.node) for problem in problems]

    def describe(self, source: Source) -> dict[str, Any]:
        """A source's known dimensions, in types that JSON holds. Its contigs are left to its digest."""
        known = {
            name: sorted(entry.value.keys) if isinstance(entry.value, Names) else str(entry.value)
            for name, entry in sorted(self._profile(source).items())
            if isinstance(entry, Known) and name != "reference"
        }
        if source.kind in LISTS and source in self._evidence:
            known["column"] = (self.column(source) or ("",))[0]
        return known

    def organisms(self, source: Source) -> tuple[str, ...]:
        """As they were spelt, for prose. `describe` gives them as they are compared."""
        entry = self._profile(source).get("organism")
        return getattr(entry.value, "members", ()) if isinstance(entry, Known) else ()

    def column(self, source: Source) -> tuple[str, int] | None:
        """The heading of a list's identifiers' column and its number from 1, if its file has been read and shows it."""
        if source.kind not in LISTS or source not in self._evidence:
            return None
        facts = self._evidence[source][0].facts
        column = column_of(source, facts)
        return column and (column.name, facts.columns.index(column) + 1)

    def _profile(self, source: Source) -> Profile:
        if (profile := self._profiles.get(source)) is not None:
            return profile
        if isinstance(source, Dataset):
            self._read(source, inputs.sampled(source))
        else:
            self.problems()
        return self._profiles[source]

    def _read(self, dataset: Dataset, evidence: list[Evidence]) -> None:
        self._evidence[dataset] = evidence
        self._profiles[dataset], refuted = inputs.profile(dataset, evidence)
        if dataset.whole:  # a part lies on what the whole does, even if all its own contigs are odd ones
            whole = self._profile(dataset.whole)
            self._profiles[dataset].update({name: whole[name] for name in FACETS["reference"]})
        if (noticed := list(_noticed(dataset, evidence))) or refuted:
            self._remarks[dataset] = refuted, noticed

    def _parties(self, node: Node) -> list[Input]:
        specs = node.step.inputs
        return [
            Input(name, position, source, source.kind, specs[name], self._profile(source))
            for name, position, source in node.edges()
        ]

    def _examine(self, node: Node) -> list[Problem]:
        """A node's problems. As it goes, this predicts the node's outputs."""
        parties = self._parties(node)
        join = Join(node, parties, self._profile, self._evidence)
        # Data of the wrong kind is not what the step declared, so its dimensions would describe no real pipeline.
        if problems := list(wiring.kinds(join)):
            for output in node.outputs:
                self._profiles[output] = propagation.unknown(output)
            return problems
        for rule in _OF_SEVERAL if len(parties) > 1 else _OF_ONE:
            problems += rule(join)
        if any(party.kind in ASSEMBLED for party in parties):
            problems += lists.problems(join)
        for party in parties:
            if isinstance(party.source, Dataset):
                refuted, noticed = self._remarks.get(party.source, ((), ())) if self._remarks else ((), ())
                problems += refuted
                join.notes += noticed
        for note in join.notes:
            self._notes.setdefault(note, node)
        refused = {each.dimension for each in problems if len(each.sides) > 1 and each.dimension in DIMENSIONS}
        if "contig_naming" in refused:
            refused.add("reference")
        for output in node.outputs:
            if output not in self._evidence:
                self._profiles[output] = propagation.predict(output, parties, refused)
        return problems

    def _placed(self, problem: Problem, node: Node) -> Problem:
        # The fault of an input that every sample shares is not the first sample's.
        shared = isinstance(problem._node, Dataset | Output) and problem._node.sample is None
        label = None if shared else self._graph.label(node)
        sample = None if shared else node.sample
        return replace(
            problem, step=node.step.name, sample=sample, label=label, location=str(node.location), _node=node
        )


def _noticed(dataset: Dataset, evidence: list[Evidence]) -> Iterator[Note]:
    for lane in dataset.lanes:
        yield from lane.notes
    for lane, each in zip(dataset.lanes, evidence, strict=False):
        if each.format == "empty":
            yield Note("empty-input", lane.shown)
        yield from filter(None, map(notes.about_sample, each.facts.samples[:8]))


def _not_its_kind(output: Output, scan: Scan) -> Iterator[Problem]:
    for encoding in () if output.kind in OPAQUE else scan.encodings:
        empty = encoding.format == "empty"
        if encoding.kind != output.kind and not (output.kind in _MAY_BE_EMPTY if empty else scan.form == "canonical"):
            wrote = (
                "an empty file" if empty else encoding.format.upper() if encoding.kind else "a file of no known format"
            )
            side = Side(f"out.{output.field}".rstrip("."), f"is declared {output.kind}, and the step wrote {wrote}")
            yield Problem(
                "kind", "wrong kind of output", (side,), "Correct the command, or the step's return annotation."
            )
            return
