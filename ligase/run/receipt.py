"""A receipt: proof that there is nothing to do, which spares a run from checking and keying each node again.

A node's key and its check follow from three things: the node apart from its inputs' content, the way the graph is
wired, and the loaded inputs. The `outline` is a digest of all three, and a run in which nothing failed leaves its
report under it. A later run with the same outline would, by induction from the inputs, reach the same verdicts and
the same keys, and so may give that report. What a key holds apart from its inputs is not worked out a second way
here: it is the node's real key, made with blanks for their digests.

A receipt is dropped whenever any step runs, since that may replace an entry that it rests on.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, is_dataclass
from pathlib import PurePath
from typing import Any, NamedTuple

from blake3 import blake3

from ligase.errors import LigaseError
from ligase.formats.facts import Encoding, Facts, Scan
from ligase.graph.graph import Graph
from ligase.graph.nodes import Node, Output, Source
from ligase.graph.recipes import Shell
from ligase.kinds import scans
from ligase.kinds.datasets import Dataset
from ligase.notes import Note
from ligase.run.keys import Given, Preparer
from ligase.run.report import StepRun
from ligase.run.workspace import Workspace
from ligase.version import build

_ATOMS = frozenset([str, int, float, bool, type(None)])
_BLANK = Encoding("unknown", "none", None, "")
_BLANKS = {
    mates: (Scan("File", (_BLANK,) * mates, ("",) * mates, "bytes", "", "", None, (), Facts()),) for mates in (1, 2)
}


class Outline(NamedTuple):
    digest: str
    stamps: dict[Dataset, tuple[str, ...]]
    named: set[str]
    """The files and folders that the steps name."""


class Receipt(NamedTuple):
    steps: list[StepRun]
    results: dict[str, str]
    """The object for each path in the results folder."""
    notes: list[str]


def outline(graph: Graph, nodes: Sequence[Node], preparer: Preparer) -> Outline | None:
    """None if something is wrong, which a full run will report in its place."""
    try:
        return _Outliner(preparer).of(graph, nodes)
    except LigaseError:
        return None


def held(workspace: Workspace, pipeline: str) -> str | None:
    return workspace.cache.get("receipts", workspace.name_of(pipeline))


def redeem(text: str, now: Outline, graph: Graph, workspace: Workspace) -> Receipt | None:
    """What a run would report, if the outline is the receipt's and the outputs are all still in the store."""
    if not text.startswith(now.digest):
        return None
    rows, results, notes = json.loads(text[len(now.digest) :])
    if not workspace.has(list(results.values())):
        return None
    steps = [
        StepRun(
            node.step.name,
            node.sample,
            "cached",
            key,
            canonical,
            (noted and _notes(noted)) or (),
            label,
            node.location,
            objects,
            workspace.paths,
        )
        for node, (key, canonical, noted, label, objects) in zip(graph.nodes, rows, strict=True)
    ]
    return Receipt(steps, results, notes)


def issue(workspace: Workspace, pipeline: str, then: Outline, receipt: Receipt) -> None:
    """File a receipt, if the inputs are still as they were in the outline, and their stamps can be trusted."""
    for dataset, stamps in then.stamps.items():
        lanes = [scans.recall(lane.paths, dataset.kind, lane.format) for lane in dataset.lanes]
        if tuple(stamp.text for seen in lanes if seen for stamp in seen.stamps) != stamps:
            return
    rows = [(step.key, step.canonical, step.notes, step.label, step.objects) for step in receipt.steps]
    text = json.dumps([rows, receipt.results, receipt.notes], separators=(",", ":"))
    workspace.cache.put("receipts", workspace.name_of(pipeline), then.digest + text)


def _notes(pairs: Iterable[list[str]]) -> tuple[Note, ...]:
    return tuple(Note(*pair) for pair in pairs)


class _Outliner:
    def __init__(self, preparer: Preparer) -> None:
        self._preparer = preparer
        self._parts: list[object] = [build()]
        self._places: dict[object, int] = {}
        self._keys: dict[object, int] = {}
        self._stamps: dict[Dataset, tuple[str, ...]] = {}
        self._named: set[str] = set()

    def of(self, graph: Graph, nodes: Sequence[Node]) -> Outline:
        for node in nodes:
            part = [self._key(node), [self._bound(bound) for bound in node.inputs.values()]]
            self._places[node] = self._add(part)
        self._add([self._bound(output) for output in graph.outputs if output.node in self._places])
        return Outline(blake3(json.dumps(self._parts).encode()).hexdigest(), self._stamps, self._named)

    def _add(self, part: object) -> int:
        self._parts.append(part)
        return len(self._parts)

    def _bound(self, bound: Source | tuple[Source | None, ...] | None) -> object:
        if isinstance(bound, Output):
            return self._places[bound.node], bound.field
        if isinstance(bound, Dataset):
            if bound not in self._places:
                stamps = self._stamps[bound] = tuple([stamp.text for stamp in scans.stamps_of(bound.paths)])
                described = [self._spelt(getattr(bound, name)) for name in bound.__dataclass_fields__]
                self._places[bound] = self._add([bound.kind, stamps, described])
            return self._places[bound]
        return None if bound is None else [self._bound(item) for item in bound]

    def _key(self, node: Node) -> int:
        step, recipe = node.step, node.recipe
        if step not in self._places:
            self._places[step] = self._add(self._spelt([step.name, step.conversion, step.inputs, step.outputs]))
        # Calls that differ only in their files have one blank key, unless a sample or a column is read.
        alike: object = node
        if isinstance(recipe, Shell):
            shape = (step, recipe.template, str(recipe.suffix))
            if shape not in self._keys:
                reads = any(each.attributes[:1] in (("sample",), ("meta",)) for each in node.placeholders)
                self._keys[shape] = reads
            if not self._keys[shape]:
                alike = (shape, *map(id, node.params.values()))
        if alike not in self._keys:
            inputs = {
                name: tuple(map(_blank, bound)) if isinstance(bound, tuple) else _blank(bound)
                for name, bound in node.inputs.items()
            }
            task = self._preparer.prepare(node, inputs)
            self._keys[alike] = self._add([self._places[step], task.key])
            self._named |= task.covered
        return self._keys[alike]

    def _spelt(self, value: Any) -> object:
        """In JSON's types, with nothing left out, and alike in every process."""
        if type(value) in _ATOMS:
            return value
        if isinstance(value, tuple | list):
            return [self._spelt(item) for item in value]
        if isinstance(value, PurePath):
            return str(value)
        if isinstance(value, Mapping):
            return [(name, self._spelt(item)) for name, item in value.items()]
        if isinstance(value, set | frozenset):
            return sorted(map(repr, value))
        if isinstance(value, Dataset):
            return self._bound(value)
        if is_dataclass(value):
            return [self._spelt(getattr(value, each.name)) for each in fields(value)]
        return repr(value)


def _blank(source: Source | None) -> Given | None:
    if source is None:
        return None
    return Given(_BLANKS[2 if source.kind == "Reads" and source.paired else 1], "", source.sample, source.meta)
