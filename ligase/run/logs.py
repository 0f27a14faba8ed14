"""How a step's calls went, the last time that each ran."""

from __future__ import annotations

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from ligase.graph.graph import Graph
from ligase.graph.nodes import Node
from ligase.run.history import History
from ligase.run.workspace import Workspace


class StepLog(NamedTuple):
    step: str
    sample: str | None
    label: str | None
    outcome: Literal["ran", "failed", "not run"]
    key: str | None = None
    command: str | None = None
    """None for a Python step."""
    started: str | None = None
    seconds: float | None = None
    cpu_seconds: float | None = None
    peak_bytes: int | None = None
    attempts: int = 0
    error: str | None = None
    outputs: tuple[Path, ...] = ()
    """Those that the store still holds."""
    log: Path | None = None
    """The file that holds what it printed, if it printed anything."""
    log_elsewhere: bool = False
    """Whether it printed something that is in another cache: a worker's, or a colleague's."""


def of(graph: Graph, nodes: Sequence[Node], pipeline: str, workspace: Workspace) -> list[StepLog]:
    history = History(workspace, pipeline, graph)
    logs = []
    for node in nodes:
        past = history.of(node)
        key = past.failed or past.key
        blank = StepLog(node.step.name, node.sample, graph.unique_label(node), "not run")
        details = workspace.details(key, failed=bool(past.failed))
        if details is None:
            logs.append(blank)
            continue
        entry = None if past.failed else workspace.entry(key)
        log = workspace.log_path(details.log) if details.log else None
        logs.append(
            blank._replace(
                outcome="failed" if past.failed else "ran",
                key=key,
                command=details.command or None,
                started=time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(details.started))
                if details.started
                else None,
                seconds=details.seconds,
                cpu_seconds=details.cpu_seconds,
                peak_bytes=details.peak_bytes,
                attempts=details.attempts,
                error=details.error,
                outputs=tuple(Path(workspace.objects.path(n)) for n in workspace.find(entry.objects if entry else ())),
                log=log if log and log.exists() else None,
                log_elsewhere=details.log == "",
            )
        )
    return logs
