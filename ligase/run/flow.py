"""Which inputs and nodes are ready to be looked at, and which part of a graph a run is asked for."""

from __future__ import annotations

import heapq
from collections.abc import Collection, Iterator, Sequence

from ligase.errors import UsageError
from ligase.graph.graph import Graph
from ligase.graph.nodes import Node, Output
from ligase.kinds.datasets import Dataset
from ligase.words import abridge, nearest

Vertex = Node | Dataset


def parents(node: Node) -> Iterator[Vertex]:
    for _, _, source in node.edges():
        if isinstance(source, Output):
            yield source.node
        else:
            yield source
            if source.reference:
                yield source.reference


class Flow:
    """A vertex is waiting, then taken, then settled. Those that come first in the graph are taken first."""

    def __init__(self, nodes: Sequence[Node]) -> None:
        self.place: dict[Vertex, int] = {}
        self._vertices: list[Vertex] = []
        self._children: list[list[int]] = []
        self._unsettled: list[int] = []
        """For each vertex, how many of its parents are."""
        self._ready: list[int] = []
        self._taken: set[int] = set()
        self._settled: set[int] = set()
        for node in nodes:
            self._add(node, {self.place[each] if each in self.place else self._add(each, ()) for each in parents(node)})

    @property
    def has_ready(self) -> bool:
        return bool(self._ready)

    def take(self) -> Vertex | None:
        while self._ready:
            place = heapq.heappop(self._ready)
            if not self._unsettled[place] and place not in self._taken:
                self._taken.add(place)
                return self._vertices[place]
        return None

    def put_back(self, vertex: Vertex) -> None:
        self._taken.discard(self.place[vertex])
        heapq.heappush(self._ready, self.place[vertex])

    def settle(self, vertex: Vertex) -> None:
        place = self.place[vertex]
        self._settled.add(place)
        for child in self._children[place]:
            self._unsettled[child] -= 1
            if not self._unsettled[child]:
                heapq.heappush(self._ready, child)

    def reopen(self, node: Node) -> list[Node]:
        """Make a node, and all below it that have been taken, wait again. Returns those."""
        reopened, stack = [], [self.place[node]]
        while stack:
            place = stack.pop()
            vertex = self._vertices[place]
            if place in self._taken and isinstance(vertex, Node):
                self.put_back(vertex)
                reopened.append(vertex)
                if place in self._settled:
                    self._settled.remove(place)
                    for child in self._children[place]:
                        self._unsettled[child] += 1
                    stack += self._children[place]
        return reopened

    def _add(self, vertex: Vertex, above: Collection[int]) -> int:
        place = self.place[vertex] = len(self._vertices)
        self._vertices.append(vertex)
        self._children.append([])
        self._unsettled.append(len(above))
        for parent in above:
            self._children[parent].append(place)
        if not above:
            self._ready.append(place)
        return place


def nodes_named(graph: Graph, step: str) -> list[Node]:
    if step not in graph.by_name:
        known = abridge(graph.by_name, 12)
        raise UsageError(f"the pipeline has no step `{step}`. Its steps are {known}.{nearest(step, graph.by_name)}")
    return graph.by_name[step]


def select(graph: Graph, until: Collection[str] = (), samples: Collection[str] = ()) -> list[Node]:
    """The nodes of these steps, that are about these samples and no others, with all that they need."""
    if not (until or samples):
        return graph.nodes
    targets = {node for step in until for node in nodes_named(graph, step)} or set(graph.nodes)
    if samples:
        _require_samples(graph, samples)
        chosen = set(samples)
        targets = {node for node in targets if node.samples and chosen.issuperset(node.samples)}
        if not targets:
            raise UsageError(
                f"no call of {abridge(f'`{step}`' for step in until) or 'any step'} is about {abridge(samples)} alone"
            )
    for node in reversed(graph.nodes):
        if node in targets:
            targets.update(parent for parent in parents(node) if isinstance(parent, Node))
    return [node for node in graph.nodes if node in targets]


def _require_samples(graph: Graph, samples: Collection[str]) -> None:
    known = {name: None for node in graph.nodes for name in node.samples}
    for sample in samples:
        if sample not in known:
            listed = f"Its samples are {abridge(known, 12)}." if known else "None of its inputs has a sample."
            raise UsageError(f"the pipeline has no sample {sample!r}. {listed}{nearest(sample, known)}")
