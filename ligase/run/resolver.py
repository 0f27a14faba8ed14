"""Holds what is known of each source, and from that gives a node its key. A run and a dry run share it.

It deals in digests, never in files: an output is known as soon as the cache has its entry, whether or not its object
is still in the store.
"""

from __future__ import annotations

import os
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ligase.check.checker import Checker
from ligase.check.problems import CheckError
from ligase.formats.facts import Scan
from ligase.graph.graph import Graph
from ligase.graph.nodes import Node, Output, Source
from ligase.graph.recipes import Shell
from ligase.graph.signature import InputSpec
from ligase.kinds import scans
from ligase.kinds.datasets import Dataset
from ligase.kinds.scans import Seen
from ligase.run import indexes
from ligase.run.execute.outputs import true_suffix
from ligase.run.keys import Given, Preparer, Task
from ligase.run.workspace import Entry, Workspace
from ligase.store.objects import hash_of

_PACKED = (".gz", ".bgz", ".bz2", ".xz", ".zst")


class Value(NamedTuple):
    """A source whose content is known."""

    scans: tuple[Scan, ...]
    """One for each lane."""
    suffix: str
    objects: tuple[str, ...] = ()
    """For a step's output, its names in the store."""
    key: str | None = None
    """Of the step that made it."""
    stamps: tuple[str, ...] = ()
    """For a loaded input, those that its files had when they were hashed."""
    reference: Source | None = None
    """For a CRAM, what it is decoded against."""


class Resolver:
    def __init__(self, workspace: Workspace, graph: Graph, nodes: Sequence[Node], preparer: Preparer) -> None:
        """Raises what can be known to be wrong with these nodes before anything runs."""
        self.values: dict[Source, Value] = {}
        self.checker = Checker(graph)
        self.preparer = preparer
        self._workspace = workspace
        self._unread: dict[Source, bool] = {}
        """References that were adopted without their files, and whether they still are."""
        # What was left out does not stop the rest. A fault that they share with it is found again by `prepare`.
        chosen = set(nodes)
        if problems := [each for each in self.checker.problems() if each._node in chosen]:
            raise CheckError(problems)
        for node in nodes:
            preparer.survey(node)

    def recall(self, dataset: Dataset) -> bool:
        """Learn an input from what is remembered of it, if it has not changed."""
        lanes = [scans.recall(lane.paths, dataset.kind, lane.format) for lane in dataset.lanes]
        if None in lanes:
            return False
        self.learn(dataset, [seen for seen in lanes if seen])
        return True

    def learn(self, dataset: Dataset, lanes: Sequence[Seen]) -> None:
        found = tuple([seen.scan for seen in lanes])
        stamps = tuple([stamp.text for seen in lanes for stamp in seen.stamps])
        reference = dataset.reference if found[0].encodings[0].format == "cram" else None
        self.values[dataset] = Value(found, _suffix(dataset, found), stamps=stamps, reference=reference)
        self.checker.learn(dataset, found)

    def prepare(self, node: Node) -> Task:
        """Check a node against what its inputs proved to be, and key it. Raises a `LigaseError` that fails it."""
        if problems := self.checker.recheck(node):
            raise CheckError(problems)
        specs, python = node.step.inputs, not isinstance(node.recipe, Shell)
        inputs = {
            name: tuple([self._given(item, specs[name], python) for item in bound])
            if isinstance(bound, tuple)
            else self._given(bound, specs[name], python)
            for name, bound in node.inputs.items()
        }
        return self.preparer.prepare(node, inputs)

    def adopt(self, node: Node, key: str, entry: Entry) -> None:
        """Take an entry as a node's outputs. Raises `CheckError` if they are not what the step says that it gives."""
        for field, (scan, names) in entry.outputs.items():
            output = Output(node, field)
            # A reference's bases are read only from a file that is known to be sound.
            at_hand = self._workspace.find(names) if scan.kind == "Reference" else ()
            paths = [Path(self._workspace.objects.path(name)) for name in at_hand]
            if scan.kind == "Reference" and not paths:
                self._unread[output] = True
            if problems := self.checker.learn(output, scan, paths):
                raise CheckError(problems)
            reference = self.reference_of(node) if scan.encodings[0].format == "cram" else None
            self.values[output] = Value((scan,), names[0][len(hash_of(names[0])) :], names, key, (), reference)

    def unread(self, node: Node) -> list[str]:
        """The objects of a node's references that are not here. Checks it against those that have come since."""
        sources = [source for _, _, source in node.edges() if source in self._unread and source in self.values]
        for source in sources:
            value = self.values[source]
            if self._unread[source] and (paths := self._workspace.paths(value.objects)):
                self._unread[source] = False
                self.checker.learn(source, value.scans[0], paths)
        if sources and (problems := self.checker.recheck(node)):
            raise CheckError(problems)
        return [name for source in sources if self._unread[source] for name in self.values[source].objects]

    def forget(self, node: Node) -> None:
        for output in node.outputs:
            self.values.pop(output, None)

    def is_blocked(self, node: Node) -> bool:
        """Whether an input that it cannot do without is unknown."""
        values, specs = self.values, node.step.inputs
        return any(
            source not in values and (index is None or not specs[name].optional_items)
            for name, index, source in node.edges()
        )

    def reference_of(self, node: Node) -> Source | None:
        """What a CRAM that this node writes is taken to be written against."""
        known = [(source, self.values[source]) for _, _, source in node.edges() if source in self.values]
        own = (source for source, _ in known if source.kind == "Reference")
        return next(own, None) or next((value.reference for _, value in known if value.reference), None)

    def _given(self, source: Source | None, spec: InputSpec, python: bool) -> Given | None:
        value = self.values.get(source) if source else None
        if source is None or value is None:
            return None
        suffix = (spec.indexed and indexes.index_of(value.scans[0]).recoded) or value.suffix
        return Given(
            value.scans,
            # A folder is staged as a link, which `find`, `du` and `cp -r` look inside only if it ends in a slash.
            suffix + "/" if source.kind == "Directory" else suffix,
            source.sample,
            source.meta,
            self.checker.describe(source) if python else None,
            self.values[value.reference].scans[0] if value.reference in self.values else None,
            self.checker.column(source),
        )


def read(dataset: Dataset, jobs: int, cancel: threading.Event | None = None) -> list[Seen]:
    """Hash those of an input's lanes that have changed. Thread-safe."""
    return [
        scans.recall(lane.paths, dataset.kind, lane.format)
        or scans.read(lane.paths, dataset.kind, lane.format, lane.reference and lane.reference.path, jobs, cancel)
        for lane in dataset.lanes
    ]


def is_mixed(found: Sequence[Scan]) -> bool:
    """Whether some of a sample's files are compressed and some not. The step is then given them all plain."""
    return len({encoding.compression == "none" for scan in found for encoding in scan.encodings}) > 1


def _suffix(dataset: Dataset, found: Sequence[Scan]) -> str:
    if dataset.kind == "Directory":
        return ""
    encoding = found[0].encodings[0]
    if dataset.kind == "Reads" and is_mixed(found):
        return dataset.suffix
    # Tools go by the suffix of a file that we know only as bytes. For the rest, a name that is kept would be keyed.
    if dataset.kind != "File" and not (dataset.kind == "Intervals" and "peak" in dataset.paths[0].name.lower()):
        return true_suffix(dataset.kind, encoding, "") or dataset.suffix + ".gz" * (encoding.compression != "none")
    stem, suffix = os.path.splitext(dataset.paths[0])
    if suffix in _PACKED:
        suffix = os.path.splitext(stem)[1] + suffix
    return true_suffix(dataset.kind, encoding, suffix if suffix.replace(".", "").isalnum() else "")
