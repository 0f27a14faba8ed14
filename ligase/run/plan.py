"""A dry run: what would run, and which ingredient moved. It hashes the inputs that have changed, and runs nothing.

Below a step that must run, the inputs are not known yet. Such a node is keyed as if that step will give what it gave
last time: if the cache has that key the node *may* run, and if not it has a reason of its own.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from ligase.errors import LigaseError
from ligase.graph.graph import Graph
from ligase.graph.nodes import Node
from ligase.kinds.datasets import Dataset
from ligase.run import resolver as reading
from ligase.run import wording
from ligase.run.flow import parents
from ligase.run.history import FORCED, REBUILT, History, Past
from ligase.run.keys import Task, explain
from ligase.run.resolver import Resolver
from ligase.run.workspace import Entry, Workspace
from ligase.units import counted

_CAUSES = {FORCED: "it was forced", REBUILT: "its output was no longer in the store"}


class Planned(NamedTuple):
    step: str
    sample: str | None
    label: str | None
    outcome: Literal["cached", "run", "maybe"]
    key: str | None
    """None where it depends on a step that has yet to run."""
    reasons: list[str]
    """Why it will run, or may."""
    last_reasons: list[str]
    """Why it ran, the last time that it did."""


@dataclass(frozen=True)
class Plan:
    steps: list[Planned]
    notes: list[str] = field(default_factory=list)
    """What went wrong with the shared store."""

    def __str__(self) -> str:
        words = {"run": "to run", "maybe": "that may run", "cached": "from cache"}
        counts = {word: sum(step.outcome == outcome for step in self.steps) for outcome, word in words.items()}
        parts = ", ".join(f"{count:,} {word}" for word, count in counts.items() if count)
        return f"{counted(len(self.steps), 'step')}: {parts}."

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(wording.planned(self))


class Planner:
    def __init__(self, graph: Graph, workspace: Workspace, resolver: Resolver, history: History, jobs: int) -> None:
        self._graph, self._workspace, self._resolver, self._history = graph, workspace, resolver, history
        self._jobs = jobs
        self._planned: dict[Node, Planned] = {}
        self._objects: dict[Node, list[str]] = {}

    def plan(self, nodes: Sequence[Node], forced: Collection[Node]) -> Plan:
        for node in nodes:
            self._planned[node] = self._plan(node, node in forced)
        # Upwards, since a step that is rebuilt needs its own inputs in turn.
        needed = set(self._history.finals)
        for node in reversed(nodes):
            if node in needed and not all(map(self._can_be_had, self._objects.get(node, []))):
                self._planned[node] = self._planned[node]._replace(
                    outcome="run", reasons=["its output is needed, and is no longer in the store"]
                )
            if self._planned[node].outcome == "run":
                needed.update(parent for parent in parents(node) if isinstance(parent, Node))
        notes = []
        if shared := self._workspace.shared:
            notes = [text for text in (shared.trouble(), *shared.faults.values()) if text]
            shared.close()
        return Plan(list(self._planned.values()), notes)

    def _plan(self, node: Node, forced: bool) -> Planned:
        resolver, past = self._resolver, self._history.of(node)
        above: dict[str, None] = {}
        guessable = True
        for parent in parents(node):
            if isinstance(parent, Node):
                if self._planned[parent].outcome != "cached":
                    above[f"`{parent.step.name}`"] = None
                    guessable = guessable and parent.outputs[0] in resolver.values
            elif parent not in resolver.values:
                resolver.learn(parent, reading.read(parent, self._jobs))
        planned = Planned(
            node.step.name, node.sample, self._graph.unique_label(node), "run", None, [], self._last(past)
        )
        waits = [f"if {' or '.join(above)} gives something new"]
        try:
            task = resolver.prepare(node) if guessable else None
        except LigaseError:
            if not above:
                raise
            task = None  # what is wrong may be in the guess
        entry = task and (self._workspace.entry(task.key) or self._published(node, task.key))
        if task and not above:
            planned = planned._replace(key=task.key)
        if task and entry:
            resolver.adopt(node, task.key, entry)
            if not (forced or above):
                self._objects[node] = entry.objects
                return planned._replace(outcome="cached")
        elif past.key and (guess := self._workspace.entry(past.key)):
            try:
                if guess.outputs.keys() == node.step.outputs.keys():
                    resolver.adopt(node, past.key, guess)
            except LigaseError:
                resolver.forget(node)
        if forced:
            return planned._replace(reasons=["it is forced"])
        if entry or (task is None and past.key):
            return planned._replace(outcome="maybe", reasons=waits)
        return planned._replace(reasons=self._reasons(task, past))

    def _published(self, node: Node, key: str) -> Entry | None:
        if not self._workspace.shared:
            return None
        from ligase.run import step_rows

        row = step_rows.look_up(self._workspace, key, step_rows.kinds_of(node.outputs))
        return row.entry if row else None

    def _can_be_had(self, name: str) -> bool:
        return self._workspace.has([name]) or bool(self._workspace.shared and self._workspace.shared.has(name))

    def _reasons(self, task: Task | None, past: Past) -> list[str]:
        failed = ["it failed last time"] if task and past.failed == task.key else []
        known = self._workspace.details(past.key) if past.key else None
        if task and known:
            return [*(explain(known.ingredients, task.ingredients) or ["its entry is no longer in the cache"]), *failed]
        return failed or ["its entry is no longer in the cache" if past.key else "it has no result yet"]

    def _last(self, past: Past) -> list[str]:
        if past.cause or not past.key:
            return [_CAUSES[past.cause]] if past.cause else []
        then, since = self._workspace.details(past.before), self._workspace.details(past.key)
        return explain(then.ingredients, since.ingredients) if then and since else ["it had no result yet"]


def adopt_current(nodes: Sequence[Node], resolver: Resolver, workspace: Workspace) -> dict[Node, str]:
    """Learn the outputs of those nodes that can be seen, without reading any file, to be cached. Gives their keys."""
    keys = {}
    for node in nodes:
        try:
            if all(_is_known(parent, resolver) for parent in parents(node)):
                task = resolver.prepare(node)
                if entry := workspace.entry(task.key):
                    resolver.adopt(node, task.key, entry)
                    keys[node] = task.key
        except LigaseError:
            resolver.forget(node)
    return keys


def _is_known(parent: Node | Dataset, resolver: Resolver) -> bool:
    if isinstance(parent, Node):
        return parent.outputs[0] in resolver.values
    return parent in resolver.values or resolver.recall(parent)
