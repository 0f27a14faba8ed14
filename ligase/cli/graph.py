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

from ligase.cli import loading
from ligase.cli.output import print_json
from ligase.graph.drawing import draw

extend = loading.extend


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


def _escaped(text: str) -> str:
    return re.sub(r"[^\w ().,/+-]", lambda match: f"#{ord(match[0])};", text)
