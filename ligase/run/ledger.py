"""What has become of each node so far, and the report that is made of that."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import NamedTuple

from ligase.graph.graph import Graph
from ligase.graph.nodes import Node, Output
from ligase.run.records import digest_of
from ligase.run.report import StepRun, subject, tail
from ligase.run.workspace import Entry, Workspace

_NOT_FOUND = re.compile(r"No such file|not found|cannot open|[Cc]ould not open|[Ff]ailed to open|does not exist")


class Done(NamedTuple):
    key: str
    entry: Entry
    seconds: float | None = None
    """None for a cache hit."""


class Failure(NamedTuple):
    error: str
    key: str | None = None
    command: str | None = None
    log: str | None = None
    seconds: float | None = None


class Ledger:
    def __init__(self, graph: Graph, workspace: Workspace) -> None:
        self.ends: dict[Node, Done | Failure | None] = {}
        """None for a node that is below a failure."""
        self._graph, self._workspace = graph, workspace

    def subject(self, node: Node) -> str:
        return subject(node.step.name, self._graph.unique_label(node))

    def steps(self) -> list[StepRun]:
        troubled = not all(isinstance(end, Done) for end in self.ends.values())
        return [self._step(node, end, troubled) for node in self._graph.nodes if (end := self.ends.get(node))]

    def _step(self, node: Node, end: Done | Failure, troubled: bool) -> StepRun:
        label = self._graph.unique_label(node)
        step = StepRun(
            node.step.name,
            node.sample,
            "failed",
            end.key,
            None,
            (),
            label,
            node.location,
            {},
            self._workspace.paths,
            end.seconds,
        )
        if isinstance(end, Failure):
            step.error, step.command = end.error, end.command
            step.log = self._workspace.log_path(end.log) if end.log else None
        else:
            step.outcome = "cached" if end.seconds is None else "ran"
            step.canonical, step.notes = digest_of(end.entry), end.entry.all_notes
            step.objects = {field: names for field, (_, names) in end.entry.outputs.items()}
            step.without = self._without(node) if troubled else ()
        return step

    def _without(self, node: Node) -> tuple[str, ...]:
        above = dict.fromkeys(source.node for _, _, source in node.edges() if isinstance(source, Output))
        lost = (each for each in above if not isinstance(self.ends.get(each), Done))
        return tuple(self._graph.unique_label(each) or each.step.name for each in lost)


def out_of_reach(log: Path | None, project: Path, placed: set[str]) -> str:
    """A sentence for a step that seems to have failed for want of a project file, which its folder does not have."""
    for line in filter(_NOT_FOUND.search, tail(log, 10)):
        for word in re.findall(r"[\w./+-]+", line):
            name = os.path.normpath(word.rstrip("."))
            if not os.path.isabs(name) and name not in placed and os.path.isfile(project / name):
                return (
                    f"\nIt seems to want {name}. A step runs in a folder of its own, with only the files that its key "
                    f"covers: add uses={name!r} to it."
                )
    return ""
