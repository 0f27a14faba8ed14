"""The nodes that a pipeline's outputs need, in an order that they can run in, and what to call each."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import PurePath

from ligase.errors import UsageError
from ligase.fetch import journal
from ligase.graph.nodes import Node, Output, Source
from ligase.graph.recipes import UNDECORATED, Recipe
from ligase.kinds.datasets import Dataset

_LONGEST_PART = 40
_MOST_JOINED = 3


class Graph:
    def __init__(self, outputs: object) -> None:
        """`outputs` is what steps returned: one, or lists, tuples and dicts of them, nested in any way."""
        self.outputs: list[Output] = list(dict.fromkeys(_flatten(outputs)))
        if not self.outputs:
            raise UsageError("the pipeline has no outputs. Give Pipeline a list of what its last steps return.")
        self.nodes: list[Node] = _ordered(output.node for output in self.outputs)
        """Each after all that it needs."""
        self.remote = journal.declared()
        """The remote inputs declared before it, with the queries that no step takes."""
        self._labels: dict[str, dict[Node, str | None]] = {}

    @cached_property
    def by_name(self) -> dict[str, list[Node]]:
        groups: dict[str, list[Node]] = {}
        for node in self.nodes:
            groups.setdefault(node.step.name, []).append(node)
        return groups

    def label(self, node: Node) -> str | None:
        """What tells this node from the others of its step's name: None if it is alone, or if nothing does."""
        name = node.step.name
        if name not in self._labels:
            self._labels[name] = _tell_apart(self.by_name[name])
        return self._labels[name][node]

    def unique_label(self, node: Node) -> str | None:
        """The label, or else a number, for naming results. None only for a node that is alone."""
        label = self.label(node)
        return str(self._numbers[node]) if label is None and len(self.by_name[node.step.name]) > 1 else label

    @cached_property
    def _numbers(self) -> dict[Node, int]:
        return {node: number for group in self.by_name.values() for number, node in enumerate(group, 1)}


def _flatten(value: object) -> Iterator[Output]:
    if isinstance(value, Output):
        yield value
    elif isinstance(value, Recipe):
        raise UsageError(f"the pipeline was given {UNDECORATED}.")
    elif isinstance(value, Iterable) and not isinstance(value, str | bytes):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _flatten(item)
    else:
        remedy = " Call it on its inputs, and list what that returns." if callable(value) else ""
        raise UsageError(f"a pipeline's outputs are what its steps return, and {value!r} is not.{remedy}")


def _ordered(roots: Iterable[Node]) -> list[Node]:
    # With a stack of its own: a chain of steps may be longer than Python's recursion allows.
    order: list[Node] = []
    seen: set[Node] = set()
    stack: list[tuple[Node | None, Iterator[Node]]] = [(None, iter(roots))]
    while stack:
        for parent in stack[-1][1]:
            if parent not in seen:
                seen.add(parent)
                stack.append((parent, (source.node for _, _, source in parent.edges() if isinstance(source, Output))))
                break
        else:
            if done := stack.pop()[0]:
                order.append(done)
    return order


def _tell_apart(nodes: Sequence[Node]) -> dict[Node, str | None]:
    """The first way of labelling that gives each node a label of its own. No label is better than a misleading one."""
    ways: list[Callable[[], Sequence[str | None]]] = [
        lambda: [node.sample for node in nodes],
        lambda: _joined(_samples(nodes)),
        lambda: [_first_file(node) for node in nodes],
        lambda: _joined(_samples(nodes), _differences(nodes)),
    ]
    for way in ways if len(nodes) > 1 else ():
        labels = way()
        if all(labels) and len(set(labels)) == len(nodes):
            return dict(zip(nodes, labels, strict=True))
    return dict.fromkeys(nodes)


def _joined(*columns: Sequence[Sequence[str]]) -> list[str]:
    return [".".join(filter(None, map("+".join, row))) for row in zip(*columns, strict=True)]


def _samples(nodes: Sequence[Node]) -> list[list[str]]:
    """Each node's sample, or the few that it joins, as a tumour and its normal. A cohort goes by none of them."""
    return [list(node.samples) if len(node.samples) <= _MOST_JOINED else [] for node in nodes]


def _first_file(source: Node | Source) -> str | None:
    while not isinstance(source, Dataset):
        node = source.node if isinstance(source, Output) else source
        first = next(node.edges(), None)
        if first is None or (first[1] is not None and node.sample is None):
            return None
        source = first[2]
    return PurePath(source.shown).name


def _differences(nodes: Sequence[Node]) -> list[list[str]]:
    """For each node, the settings and files on its way here in which it differs from others of the same samples."""
    traits = [dict(_traits(node)) for node in nodes]
    seen: dict[tuple[object, ...], set[str]] = {}
    samples = list(map(tuple, _samples(nodes)))
    for sample, row in zip(samples, traits, strict=True):
        for key, value in row.items():
            seen.setdefault((sample, key), set()).add(value)
    varying = {key for (_, key), values in seen.items() if len(values) > 1}
    found = [list(dict.fromkeys(value for key, value in row.items() if key in varying)) for row in traits]
    return [values if all(len(value) <= _LONGEST_PART for value in values) else [] for values in found]


def _traits(node: Node, route: tuple[str, ...] = (), depth: int = 4) -> Iterator[tuple[tuple[str, ...], str]]:
    for name, value in node.params.items():
        if isinstance(value, str | int | float | None) and name != node.step.cores:
            yield (*route, name), value if isinstance(value, str) else f"{name}={value}"
    for name, bound in node.inputs.items():
        if isinstance(bound, Dataset):
            yield (*route, name), PurePath(bound.shown).name
        elif isinstance(bound, Output):
            yield (*route, name), bound.node.step.name + (f".{bound.field}" if bound.field else "")
            if depth:
                yield from _traits(bound.node, (*route, name), depth - 1)
