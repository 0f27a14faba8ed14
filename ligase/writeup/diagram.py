"""Places a drawing's boxes in rows, top down. An arrow that skips a row gets a slot in it, and so crosses no box."""

from __future__ import annotations

from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

from ligase.graph.drawing import Box, Drawing

HEIGHT = 32
_PITCH, _GAP, _SLOT, _LETTER, _MARGIN = 76, 22, 6, 7.9, 10
_LONGEST = 36


class Placed(NamedTuple):
    box: Box
    text: str
    x: float
    """Of its middle."""
    y: float
    width: float


class Diagram(NamedTuple):
    width: float
    height: float
    boxes: list[Placed]
    arrows: list[tuple[str, str]]
    """An SVG path, and the parameters that it feeds."""


def lay_out(drawing: Drawing) -> Diagram:
    links: dict[tuple[str, str], list[str]] = {}
    for arrow in drawing.edges:
        if arrow.source != arrow.target:
            links.setdefault((arrow.source, arrow.target), []).append(arrow.parameter)
    ranks = _ranks(drawing, list(links))
    texts = {box.id: box.text if len(box.text) <= _LONGEST else f"…{box.text[1 - _LONGEST :]}" for box in drawing.nodes}
    widths = {name: round(len(text) * _LETTER) + 24 for name, text in texts.items()}
    routes, above = {}, {name: list[str]() for name in ranks}
    for source, target in links:
        way = 1 if ranks[target] > ranks[source] else -1
        slots = {f"{source}@{rank}": rank for rank in range(ranks[source] + way, ranks[target], way)}
        ranks |= slots
        routes[source, target] = [source, *slots, target]
        for upper, lower in pairwise(routes[source, target][::way]):
            above.setdefault(lower, []).append(upper)
    rows: list[list[str]] = [[] for _ in range(max(ranks.values()) + 1)]
    for name, rank in ranks.items():
        rows[rank].append(name)
    xs: dict[str, float] = {}
    for row in rows:
        row.sort(key=lambda name: fmean([xs[each] for each in above.get(name, ()) if each in xs] or [1e9]))
        left = -(sum(widths.get(name, _SLOT) + _GAP for name in row) - _GAP) / 2
        for name in row:
            xs[name] = left + widths.get(name, _SLOT) / 2
            left += widths.get(name, _SLOT) + _GAP
    middle = _MARGIN + max(abs(x) + widths.get(name, _SLOT) / 2 for name, x in xs.items())
    points = {name: (middle + x, _MARGIN + ranks[name] * _PITCH) for name, x in xs.items()}
    boxes = [Placed(box, texts[box.id], *points[box.id], widths[box.id]) for box in drawing.nodes]
    arrows = [(_path([points[name] for name in routes[link]]), ", ".join(names)) for link, names in links.items()]
    return Diagram(2 * middle, (len(rows) - 1) * _PITCH + HEIGHT + 2 * _MARGIN, boxes, arrows)


def _ranks(drawing: Drawing, links: list[tuple[str, str]]) -> dict[str, int]:
    parents = {box.id: list[str]() for box in drawing.nodes}
    for source, target in links:
        parents[target].append(source)
    while True:
        try:
            order = list(TopologicalSorter(parents).static_order())
            break
        except CycleError as error:  # one box stands for a step's several rounds, so an arrow may lead back up
            *_, source, target = error.args[1]
            parents[target].remove(source)
    ranks: dict[str, int] = {}
    for name in order:
        ranks[name] = 1 + max((ranks[each] for each in parents[name]), default=-1)
    for box in drawing.nodes:
        if box.role == "input":
            ranks[box.id] = min(ranks[target] for source, target in links if source == box.id) - 1
    return ranks


def _path(points: list[tuple[float, float]]) -> str:
    leave, enter = (HEIGHT, 0) if points[-1][1] > points[0][1] else (0, HEIGHT)
    parts: list[str] = []
    for (x0, top0), (x1, top1) in pairwise(points):
        y0, y1 = top0 + leave, top1 + enter
        aim = x1 + max(-18, min(18, (x0 - x1) / 5)) * ((x1, top1) == points[-1])  # so that arrowheads do not pile up
        half = (y0 + y1) / 2
        parts.append(f"{'L' if parts else 'M'}{x0:.0f} {y0}C{x0:.0f} {half} {aim:.0f} {half} {aim:.0f} {y1}")
    return "".join(parts)
