"""Print the pipeline as a Mermaid flowchart, with one box for all the calls of a step.

Usage:
  graph [options] [<pipeline>]

Arguments:
  <pipeline>  The pipeline's file (default: pipeline.py).

Options:
  --nodes  Draw a box for every call and every input.
"""

from __future__ import annotations

import re
from argparse import Namespace
from collections.abc import Hashable
from typing import NamedTuple

from ligase.cli import loading
from ligase.cli.output import print_json
from ligase.graph.graph import Graph
from ligase.graph.nodes import Node, Output
from ligase.kinds.datasets import Dataset

extend = loading.extend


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


_SHAPES = {"input": '(["{}"])', "step": '["{}"]', "output": '[["{}"]]'}


def main(args: Namespace) -> int:
    drawing = draw(loading.load(args).graph, args.nodes)
    if args.json:
        print_json(drawing)
        return 0
    print("flowchart TD")
    for box in drawing.nodes:
        print(f"    {box.id}{_SHAPES[box.role].format(_escaped(box.text))}")
    for arrow in drawing.edges:
        print(f'    {arrow.source} -->|"{_escaped(arrow.parameter)}"| {arrow.target}')
    return 0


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


def _escaped(text: str) -> str:
    return re.sub(r"[^\w ().,/+-]", lambda match: f"#{ord(match[0])};", text)
