"""Gathers the calls of a step that were run alike, and words one sentence for each such group."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ligase.graph.nodes import Node, Output
from ligase.kinds.datasets import Dataset
from ligase.store.provenance import ReferenceRow
from ligase.units import counted
from ligase.writeup import wording
from ligase.writeup.account import Call
from ligase.writeup.citations import Bibliography
from ligase.writeup.usage import Usage
from ligase.writeup.wording import DIGITS, listed, quoted

_MOST_SENTENCES = 6  # for one step. Past that, what varies is counted, and left to the bundle


class Group(NamedTuple):
    step: str
    labels: list[str]
    calls: int
    template: str | None
    parameters: dict[str, str]
    seed: str | None
    """The parameter that holds it."""
    tools: dict[str, str]
    references: list[ReferenceRow]
    sentence: str


class _Way(NamedTuple):
    """All that can make two calls' sentences differ."""

    template: str | None
    python: str
    environment: str | None
    conversion: str | None
    parameters: tuple[tuple[str, str], ...]
    tools: tuple[tuple[str, str], ...]
    references: tuple[ReferenceRow, ...]
    files: tuple[tuple[str, str, str], ...]
    seed: str | None
    cite: tuple[str, ...]


class Narrator:
    """Words steps in order. It remembers what it has said, so as to name samples and pin a reference once."""

    def __init__(self, bibliography: Bibliography, usage: Usage) -> None:
        self._usage = usage
        self.uncited: dict[str, None] = {}
        self._cited: set[str] = set()
        self._bibliography = bibliography
        self._pinned: set[str] = set()
        self._last_samples: set[str | None] = set()

    @property
    def without_citation(self) -> list[str]:
        return [name for name in self.uncited if name not in self._cited]

    def groups(self, step: str, calls: Sequence[Call]) -> Iterator[Group]:
        alike: dict[_Way, list[Call]] = {}
        for call in calls:
            alike.setdefault(_way(call, self._usage), []).append(call)
        for way, members in (_merged(alike) if len(alike) > _MOST_SENTENCES else alike).items():
            labels = [call.run.label for call in members if call.run.label]
            parameters, tools, references = dict(way.parameters), dict(way.tools), list(way.references)
            sentence = self._sentence(step, way, members)
            yield Group(step, labels, len(members), way.template, parameters, way.seed, tools, references, sentence)

    def _sentence(self, step: str, way: _Way, calls: Sequence[Call]) -> str:
        declared = sorted({self._bibliography.declared(text) for text in way.cite})
        marks = f" [{', '.join(map(str, declared))}]" if declared else ""
        covered = any(number > 1 for number in declared)
        tools = [self._tool(name, version, way.template, covered=covered) for name, version in way.tools]
        makers = {source.node.step.name: None for call in calls for source in _made_inputs(call.node)}
        script = textwrap.dedent(way.template or "").strip()
        inline = script.isprintable() and "`" not in script
        settings = [f"{name} = {wording.literal(value)}" for name, value in way.parameters if name != way.seed]
        seed = dict(way.parameters).get(way.seed or "")
        files = [f"{name} (BLAKE3 {content[:DIGITS]})" for name, content, _ in way.files]
        pins = [self._pin(reference) for reference in way.references]
        form = f"as `{script}`" if inline else "as the script below"
        clauses = [
            f"`{step}`{marks} ran {self._extent(calls)}",
            makers and f"taking the output of {quoted(makers)}",
            way.conversion and f"as the conversion {way.conversion}",
            tools and f"using {listed(tools, None)}",
            way.environment and f"in the conda environment {way.environment}",
            form if script else f"as code in Python {way.python}",
            files and f"reading {listed(files)}",
            settings and f"with {listed(settings, None)}",
            pins and f"against {listed(pins)}",
            seed and f"seeded with {way.seed} = {seed}",
        ]
        sentence = ", ".join(clause for clause in clauses if isinstance(clause, str) and clause) + "."
        return sentence if inline else f"{sentence}\n\n{textwrap.indent(script, '    ')}"

    def _extent(self, calls: Sequence[Call]) -> str:
        before, samples = self._last_samples, {call.run.sample for call in calls}
        self._last_samples = samples if None not in samples and len(samples) == len(calls) else set()
        if len(calls) > 1 and self._last_samples and samples == before:
            return f"on the same {counted(len(calls), 'sample')}"
        return extent(calls)

    def _tool(self, name: str, version: str, template: str | None, *, covered: bool) -> str:
        numbers = self._bibliography.of_use(name, template)
        if covered:
            self._cited.add(name)
        elif not numbers:
            self.uncited[name] = None
        return wording.tool(name, version) + (f" [{', '.join(map(str, numbers))}]" if numbers else "")

    def _pin(self, row: ReferenceRow) -> str:
        if not row.fingerprint:
            return row.parameter
        name = " ".join(filter(None, ["the", row.build or row.organism, "reference"]))
        fingerprint = f"canonical {row.fingerprint[:DIGITS]}"
        if row.fingerprint in self._pinned:
            return f"{name} ({fingerprint})" if len(self._pinned) > 1 else "the same reference"
        self._pinned.add(row.fingerprint)
        size = f"{row.length:,} bp" + (f" in {row.sequences:,} sequences" if row.sequences != 1 else "")
        details = [row.accession, size, row.checksum and f"MD5 {row.checksum}", fingerprint]
        return f"{name} ({', '.join(filter(None, details))})"


def extent(calls: Sequence[Call]) -> str:
    """`on 2 samples (a, b)`, `once`, or `3 times (chr1, chr2, chr3)`."""
    samples = dict.fromkeys(call.run.sample for call in calls)
    if None not in samples and len(samples) == len(calls):
        names = listed(map(str, samples))
        return f"on sample {names}" if len(calls) == 1 else f"on {counted(len(calls), 'sample')} ({names})"
    labels = listed(call.run.label for call in calls if call.run.label)
    joined = len(calls[0].node.samples)
    if len(calls) == 1 and joined > 1 and not labels and not calls[0].run.without:
        return f"once on {counted(joined, 'sample')} together"
    return ("once" if len(calls) == 1 else f"{len(calls):,} times") + (f" ({labels})" if labels else "")


def _made_inputs(node: Node) -> list[Output]:
    return [source for _, _, source in node.edges() if type(source) is Output]


def _way(call: Call, usage: Usage) -> _Way:
    node, _, made = call
    assert made
    produced, step, parameters = made.produced, node.step, made.parameters
    if parameters:  # one that only repeats the sample says nothing, but a seed must be stated
        parameters = tuple(pair for pair in parameters if pair[0] == step.seed or not _restates(call, pair[0]))
    tools = made.tools and usage.tools(call)
    if len(tools) > 1:
        tools = tuple(sorted(tools, key=lambda pair: (*step.tools, pair[0]).index(pair[0])))
    return _Way(
        produced.template,
        "" if produced.template else produced.python,
        produced.environment,
        produced.conversion,
        parameters,
        tools,
        made.references and tuple(dict.fromkeys(_references(node, made.references))),
        tuple(sorted(made.files)),
        step.seed,
        step.cite,
    )


def _restates(call: Call, parameter: str) -> bool:
    value = call.node.params.get(parameter)
    return isinstance(value, str) and value == call.run.sample


def _references(node: Node, rows: Sequence[ReferenceRow]) -> Iterator[ReferenceRow]:
    """A declaration can be mended without rerunning anything, so the pipeline's is newer than the record's."""
    for row in rows:
        source = node.inputs.get(row.parameter)
        if isinstance(source, Dataset) and source.kind == "Reference":
            organism = ", ".join(getattr(source.declared.get("organism"), "members", ())) or row.organism
            build = source.declared.get("build")
            row = row._replace(organism=organism, build=build if isinstance(build, str) else row.build)
        yield row._replace(parameter="")


def _merged(alike: dict[_Way, list[Call]]) -> dict[_Way, list[Call]]:
    values: dict[str, dict[str, None]] = {}
    for way in alike:
        for name, value in way.parameters:
            values.setdefault(name, {})[value] = None
    varying = {name: f"one of {len(seen):,} values ({listed(seen, 3)})" for name, seen in values.items()}
    varying = {name: text for name, text in varying.items() if len(values[name]) > _MOST_SENTENCES}
    many = len({way.references for way in alike}) > _MOST_SENTENCES
    own = (ReferenceRow("each call's own reference", None, None, None, None, "", 0, 0),)
    shared = tuple(row for row in next(iter(alike)).references if all(row in way.references for way in alike))
    merged: dict[_Way, list[Call]] = {}
    for way, calls in alike.items():
        parameters = tuple((name, varying.get(name, value)) for name, value in way.parameters)
        references = shared + own if many else way.references
        merged.setdefault(way._replace(parameters=parameters, references=references), []).extend(calls)
    return merged
