"""What has become of each node so far, and the report that is made of that."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import NamedTuple

from ligase.graph.graph import Graph
from ligase.graph.nodes import Node, Output
from ligase.run.records import digest_of
from ligase.run.report import StepRun, subject
from ligase.run.workspace import Entry, Workspace

_TAIL_BYTES = 4000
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
        names = [name for end in self.ends.values() if isinstance(end, Done) for name in end.entry.objects]
        present = self._workspace.find(names, pin=False)
        troubled = not all(isinstance(end, Done) for end in self.ends.values())
        return [self._step(node, end, present, troubled) for node in self._graph.nodes if (end := self.ends.get(node))]

    def _step(self, node: Node, end: Done | Failure, present: dict[str, str], troubled: bool) -> StepRun:
        name, label, workspace = node.step.name, self._graph.unique_label(node), self._workspace
        if isinstance(end, Failure):
            log = workspace.log_path(end.log) if end.log else None
            return StepRun(name, node.sample, "failed", None, end.key, None, (), label, {}, end.seconds)._replace(
                error=end.error, command=end.command, log=log, location=str(node.location)
            )
        outputs = {
            field: tuple([Path(workspace.objects.path(each)) for each in names])
            for field, (_, names) in end.entry.outputs.items()
            if all(each in present for each in names)
        }
        first = outputs.get(next(iter(end.entry.outputs)))
        return StepRun(
            name,
            node.sample,
            "cached" if end.seconds is None else "ran",
            first[0] if first else None,
            end.key,
            digest_of(end.entry),
            end.entry.all_notes,
            label,
            outputs,
            end.seconds,
            self._without(node) if troubled else (),
            location=str(node.location),
        )

    def _without(self, node: Node) -> tuple[str, ...]:
        above = dict.fromkeys(source.node for _, _, source in node.edges() if isinstance(source, Output))
        lost = (each for each in above if not isinstance(self.ends.get(each), Done))
        return tuple(self._graph.unique_label(each) or each.step.name for each in lost)


def tail(log: Path | None, lines: int) -> list[str]:
    """The last lines of what a step printed."""
    try:
        with open(log or os.devnull, "rb") as file:
            file.seek(max(0, os.fstat(file.fileno()).st_size - _TAIL_BYTES))
            return [line for line in file.read().decode(errors="replace").splitlines() if line.strip()][-lines:]
    except OSError:
        return []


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
