"""A graph as boxes and arrows, with one box for all the calls of a step."""

from __future__ import annotations

from collections.abc import Hashable
from typing import NamedTuple

from ligase.graph.graph import Graph
from ligase.graph.nodes import Node, Output
from ligase.kinds.datasets import Dataset


class Box(NamedTuple):
    id: str
    role: str
    """`input`, `step`, or `output` for a step that makes one of the pipeline's."""
    text: str
    calls: int
    """How many calls or inputs it stands for."""


class Arrow(NamedTuple):
    source: str
    target: str
    parameter: str


class Drawing(NamedTuple):
    nodes: list[Box]
    edges: list[Arrow]


def draw(graph: Graph, every: bool) -> Drawing:
    uses: dict[Dataset, dict[tuple[str, str], None]] = {}
    for node in graph.nodes:
        for name, _, source in node.edges():
            if isinstance(source, Dataset):
                uses.setdefault(source, {})[node.step.name, name] = None
    groups: dict[Hashable, tuple[str, dict[Node | Dataset, None]]] = {}

    def box(vertex: Node | Dataset) -> str:
        # Inputs of one kind that go to the same places are drawn as one.
        alike = vertex.step.name if isinstance(vertex, Node) else (vertex.kind, *uses[vertex])
        name, members = groups.setdefault(vertex if every else alike, (f"n{len(groups)}", {}))
        members[vertex] = None
        return name

    arrows: dict[Arrow, None] = {}
    for node in graph.nodes:
        for name, _, source in node.edges():
            arrows[Arrow(box(source.node if isinstance(source, Output) else source), box(node), name)] = None
        box(node)
    finals = {output.node for output in graph.outputs}
    boxes = []
    for name, members in groups.values():
        first, count = next(iter(members)), len(members)
        if isinstance(first, Dataset):
            boxes.append(Box(name, "input", first.shown if count == 1 else f"{first.kind} ({count:,})", count))
        else:
            detail = graph.unique_label(first) if count == 1 else f"{count:,}"
            role = "step" if finals.isdisjoint(members) else "output"
            boxes.append(Box(name, role, first.step.name + (f" ({detail})" if detail else ""), count))
    return Drawing(boxes, list(arrows))
