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


class Cluster(NamedTuple):
    """Dask's workers, on which the steps are to run."""

    dask: object
    """A client, a cluster, a scheduler's address or its file."""
    cores: int = 1 << 16
    memory: int = 1 << 62
    """Caps on what is in use across all the workers."""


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
    cluster: Cluster | None = None
    """With one, `jobs` is only for hashing inputs here."""

    @property
    def budgets(self) -> tuple[int, int]:
        """The cores and the memory that steps draw on."""
        return self.cluster[1:] if self.cluster else (self.jobs, self.memory)


class Stopped(KeyboardInterrupt):
    """A run was ended by the signal that is this exception's argument."""
