"""What a run is asked for."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from ligase.graph.graph import Graph
from ligase.graph.nodes import Node
from ligase.run.report import Progress


class Worker(NamedTuple):
    """A run that divides its steps with others, through the shared store."""

    name: str
    lease: float = 120.0
    """How many seconds after its last sign of life its steps may be taken over."""


class Request(NamedTuple):
    pipeline: str
    graph: Graph
    nodes: Sequence[Node]
    """All of the graph's, or those chosen with all that they need."""
    forced: Collection[Node]
    jobs: int
    memory: int
    results: Path
    progress: Progress | None
    worker: Worker | None = None


class Stopped(KeyboardInterrupt):
    """A run was ended by the signal that is this exception's argument."""
