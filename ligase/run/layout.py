"""Turns a keyed node into an `Attempt`: which file goes where, and what is to be collected."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ligase.graph import calls
from ligase.graph.nodes import Node, Output, Source
from ligase.graph.recipes import Shell
from ligase.kinds.datasets import Dataset
from ligase.run import indexes
from ligase.run.budget import Demand
from ligase.run.execute.attempt import Attempt, Placed, Wanted, Watched
from ligase.run.indexes import Companion
from ligase.run.keys import Task
from ligase.run.resolver import Resolver, is_mixed
from ligase.run.workspace import Entry, Workspace
from ligase.store.objects import hash_of


class Layout:
    """What one attempt needs. Ask what is `absent`, then which `companions` are lacking, then for the `attempt`."""

    def __init__(self, node: Node, resolver: Resolver, workspace: Workspace) -> None:
        self._node, self._resolver, self._workspace = node, resolver, workspace
        self._values = values = resolver.values
        self._edges = [edge for edge in node.edges() if edge[2] in values]
        sources = [source for _, _, source in self._edges]
        self._references = [
            each for each in dict.fromkeys(values[s].reference for s in sources) if each in values and each
        ]
        self._sources = [*sources, *self._references]
        self._stamps = workspace.within_reach([name for source in self._sources for name in values[source].objects])
        self._made: dict[str, Entry] = {}

    def absent(self) -> set[Node]:
        """The nodes whose outputs it needs, and the store no longer has."""
        return {
            source.node
            for source in self._sources
            if isinstance(source, Output) and not all(name in self._stamps for name in self._values[source].objects)
        }

    def lacking(self) -> list[str]:
        """The objects that make those nodes `absent`."""
        return [name for source in self._sources for name in self._values[source].objects if name not in self._stamps]

    def companions(self) -> Iterator[tuple[Companion, Source]]:
        """The companions that are yet to be made, each with what it is made from."""
        specs = self._node.step.inputs
        needed = [(indexes.index_of(self._values[s].scans[0]), s) for name, _, s in self._edges if specs[name].indexed]
        needed += [(indexes.sequences_of(self._values[source].scans[0]), source) for source in self._references]
        for companion, source in needed:
            entry = self._workspace.entry(companion.key)
            found = self._workspace.within_reach(entry.objects) if entry else {}
            if entry and all(name in found for name in entry.objects):
                self._made[companion.key] = entry
                self._stamps |= found
            else:
                yield companion, source

    def companion_attempt(self, companion: Companion, source: Source) -> Attempt:
        watched = self._watched(source)
        placed = Placed("input", "link", (watched[0].path,))
        return Attempt(companion.key, companion, (placed,), {}, tuple(watched), companion.wanted)

    def attempt(self, task: Task, demand: Demand) -> Attempt:
        node, cores, placed, watched = self._node, demand.cores, [], {}
        staging = task.staging
        for parameter, item, names in staging:
            bound: Any = node.inputs[parameter]
            source = bound if item is None else bound[item]
            files = self._watched(source)
            if node.step.inputs[parameter].indexed:
                placed += self._indexed(source, names[0], files)
            elif source.kind == "Reads" and (len(files) > len(names) or is_mixed(self._values[source].scans)):
                gzipped = self._values[source].suffix.endswith(".gz")
                lanes = [tuple(each.path for each in files[mate :: len(names)]) for mate in range(len(names))]
                placed += [
                    Placed(n, "join gzipped" if gzipped else "join", f) for n, f in zip(names, lanes, strict=True)
                ]
            elif not node.step.inputs[parameter].exact and (ordered := self._in_order(source, names[0], files)):
                placed.append(ordered)
            else:
                placed += [
                    Placed(name.rstrip("/"), "link", (each.path,)) for name, each in zip(names, files, strict=True)
                ]
            watched.update(dict.fromkeys(files))
        sequences = tuple(f".sequences/{number}" for number in range(len(self._references)))
        for name, source in zip(sequences, self._references, strict=True):
            [folder] = self._made[indexes.sequences_of(self._values[source].scans[0]).key].objects
            placed.append(Placed(name, "link", (self._workspace.objects.path(folder),)))
        placed += [Placed(f.name, "folder" if f.is_folder else "copy", (str(f.path),)) for f in task.files if f.name]

        shell = isinstance(node.recipe, Shell)
        wanted = tuple([Wanted(o.field, o.kind, task.outputs[o.field], o.suffix, o.format) for o in node.outputs])
        reference = self._resolver.reference_of(node) if any(each.kind == "Alignment" for each in wanted) else None
        return Attempt(
            task.key,
            task.script if shell else self._call(task, cores),
            tuple(placed),
            task.lists,
            tuple(watched),
            wanted,
            cores,
            node.step.timeout,
            task.environment,
            sequences,
            self._watched(reference)[0].path if reference else None,
            frozenset() if shell else task.covered,
            shell and demand == Demand(),
            task.command,
        )

    def _call(self, task: Task, cores: int) -> calls.Call:
        node = self._node
        inputs: dict[str, Any] = {
            name: [None] * len(bound) for name, bound in node.inputs.items() if isinstance(bound, tuple)
        }
        for parameter, item, names in task.staging:
            if item is None:
                inputs[parameter] = tuple(map(Path, names))
            else:
                inputs[parameter][item] = tuple(map(Path, names))
        outputs: Mapping[str, calls.Files] = {field: tuple(map(Path, names)) for field, names in task.outputs.items()}
        call = calls.prepare(node, inputs, outputs, cores)
        call.arguments.update(task.params)
        return call

    def _in_order(self, source: Source, name: str, files: list[Watched]) -> Placed | None:
        """The order of a set or a graph is in no key, so a step is never shown it."""
        scan = self._values[source].scans[0]
        if source.kind == "KnowledgeGraph" and scan.form == "canonical":
            return Placed(name, "graph", (files[0].path,))
        rows = scan.facts.unsorted_rows
        return Placed(name, "set", (files[0].path,), rows) if rows else None

    def _indexed(self, source: Source, name: str, files: list[Watched]) -> list[Placed]:
        value = self._values[source]
        companion = indexes.index_of(value.scans[0])
        placed = [] if companion.recoded else [Placed(name, "link", (files[0].path,))]
        for field, (_, [stored]) in self._made[companion.key].outputs.items():
            path = self._workspace.objects.path(stored)
            if field == indexes.DATA:
                placed.append(Placed(name, "link", (path,)))
                files.append(Watched(shown(source), path, self._stamps[stored], hash_of(stored)))
            else:
                # Copied, so that it is newer than its file, as htslib likes, and a tool may write it again.
                placed.append(Placed(indexes.beside(name, companion.recoded or value.suffix, field), "index", (path,)))
        return placed

    def _watched(self, source: Source) -> list[Watched]:
        value = self._values[source]
        if isinstance(source, Output):
            path = self._workspace.objects.path
            return [Watched(shown(source), path(name), self._stamps[name], hash_of(name)) for name in value.objects]
        raws = [raw for scan in value.scans for raw in scan.raw]
        prefix = f"{self._workspace.project}/"
        files = zip(map(os.fspath, source.paths), value.stamps, raws, strict=True)
        return [Watched(path.removeprefix(prefix), path, stamp, raw) for path, stamp, raw in files]


def shown(source: Source) -> str:
    return source.shown if isinstance(source, Dataset) else f"from `{source.node.step.name}`"
