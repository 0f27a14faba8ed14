"""Runs each call of a step twice, to see whether it repeats itself.

What the step needs comes through the cache, as in any run. The two runs themselves go to stores of their own, which are
then deleted: an audit observes, and must not put a result that is known to wobble into the cache. They run one at a
time, in different folders, and never in the same second, so that a path or a date in an output is always seen.
"""

from __future__ import annotations

import os
import time
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, closing
from typing import Any, Literal, NamedTuple

from ligase.errors import LigaseError
from ligase.fetch import journal
from ligase.formats.compare import diff
from ligase.formats.difference import Diff
from ligase.graph.nodes import Node
from ligase.kinds.datasets import Dataset
from ligase.run import flow, records, resolver, runner
from ligase.run.budget import Budget, demand_of
from ligase.run.execute.attempt import Attempt, Outcome
from ligase.run.execute.local import LocalExecutor
from ligase.run.keys import Preparer, Task
from ligase.run.layout import Layout, shown
from ligase.run.plan import adopt_current
from ligase.run.report import StepsFailed, subject, tail
from ligase.run.request import Request
from ligase.run.resolver import Resolver
from ligase.run.workspace import Entry, Workspace
from ligase.store.objects import Objects, remove
from ligase.store.provenance import Provenance
from ligase.store.scratch import Scratch

Verdict = Literal["deterministic", "reproducible", "not reproducible"]
VERDICTS: tuple[Verdict, ...] = ("deterministic", "reproducible", "not reproducible")
RemoteVerdict = Literal["pinned", "replayed", "live"]
"""Where an input's bytes came from, which is another question than whether a step repeats."""
_REMOTE: dict[journal.Outcome, tuple[RemoteVerdict, str]] = {
    "pinned": ("pinned", "held to the digest that the pipeline states"),
    "replayed": ("replayed", "as it was recorded on {day}"),
    "recorded": ("live", "asked for just now, and the source may say otherwise tomorrow"),
}

_APART = 1.0
_DIGITS = 12
_MOST_SHOWN = 6  # calls of one verdict; more are only counted
_LOG_LINES = 12


class AuditFailed(LigaseError):
    status = 1


class Audited(NamedTuple):
    """One call. Each pair has the first run's value, then the second's."""

    step: str
    label: str | None
    verdict: Verdict
    content: tuple[str, str]
    canonical: tuple[str, str]
    same_layout: bool
    seconds: tuple[float, float]
    seed: tuple[str, int] | None
    """Its parameter and value."""
    cached: str | None
    """The canonical digest that an earlier run left in the cache for this key."""
    differences: tuple[Diff, ...] = ()

    def __str__(self) -> str:
        lines = [f"{self.verdict:<17}{subject(self.step, self.label)}"]
        return "\n".join([*lines, *(f"    {line}".rstrip() for line in self._findings())])

    def _findings(self) -> Iterator[str]:
        content, canonical = ([digest[:_DIGITS] for digest in pair] for pair in (self.content, self.canonical))
        held = self.seed and f"`{self.seed[0]}` was held at {self.seed[1]}"
        if self.canonical[0] != self.canonical[1]:
            yield f"the two runs differ in meaning: canonical {canonical[0]}, then {canonical[1]}"
        elif self.verdict == "not reproducible":
            yield f"both runs gave canonical {canonical[0]}, but the cache holds {(self.cached or '')[:_DIGITS]}"
        else:
            same = self.content[0] == self.content[1]
            yield f"the same bytes both times   {content[0]}" if same else "the bytes differ; what they mean does not"
            yield f"canonical form              {canonical[0]}"
            if not self.same_layout:
                yield "the records' order or layout differs, which can change what a later tool does with them"
            if held:
                yield f"because {held}, not because the step cannot wobble"
        if self.verdict == "not reproducible" and held:
            yield f"{held}, so it is not what controls the step's randomness. See that the tool is given it"
        for difference in self.differences:
            yield from str(difference).splitlines()[1:]
        yield "took {:.2f} s, then {:.2f} s".format(*self.seconds)


class RemoteInput(NamedTuple):
    locator: str
    verdict: RemoteVerdict
    digest: str
    retrieved: str

    def __str__(self) -> str:
        meaning = dict(_REMOTE.values())[self.verdict].format(day=self.retrieved[:10])
        return f"{self.verdict:<17}{self.locator}: {meaning}"


class AuditReport(NamedTuple):
    step: str
    verdict: Verdict
    """The worst of its calls': one sample that does not repeat is a step that does not."""
    calls: list[Audited]
    remote: Sequence[RemoteInput] = ()
    """Those that the step rests on, directly or through the steps above it."""

    def __str__(self) -> str:
        paragraphs: list[str] = []
        counts = []
        for verdict in VERDICTS:
            if calls := [call for call in self.calls if call.verdict == verdict]:
                paragraphs += map(str, calls[:_MOST_SHOWN])
                counts.append(f"{len(calls):,} {verdict}")
                if len(calls) > _MOST_SHOWN:
                    paragraphs.append(f"{verdict:<17}and {len(calls) - _MOST_SHOWN:,} more, which --json lists")
        lines: list[str] = []
        for origin, _ in _REMOTE.values():
            inputs = [each for each in self.remote if each.verdict == origin]
            lines += map(str, inputs[:_MOST_SHOWN])
            if len(inputs) > _MOST_SHOWN:
                lines.append(f"{origin:<17}and {len(inputs) - _MOST_SHOWN:,} more, which --json lists")
        if lines:
            paragraphs.append("\n".join(["Remote inputs, which do not bear on the verdict:", *lines]))
        tally = f": of its {len(self.calls):,} calls, {', '.join(counts)}" if len(counts) > 1 else ""
        return "\n\n".join([*paragraphs, f"`{self.step}` is {self.verdict}{tally}."])

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))


def audit(request: Request, workspace: Workspace) -> AuditReport:
    """`request.nodes` are the calls to audit."""
    targets = request.nodes
    needed = flow.select(request.graph, [targets[0].step.name])
    above = {parent for node in needed for parent in flow.parents(node)}
    upstream = request._replace(nodes=[node for node in needed if node in above])
    forced: set[Node] = set()
    known = _all_cached(request, needed, upstream.nodes, workspace) if upstream.nodes else None
    while True:
        report = runner.run(upstream._replace(forced=forced), workspace) if upstream.nodes and not known else None
        with ExitStack() as stack:
            scratch = stack.enter_context(closing(Scratch(workspace.folder)))
            workspace.pins = scratch.pins
            stack.callback(setattr, workspace, "pins", None)
            known = known or _resolve(request, needed, above, workspace)
            if report and any(map(known.is_blocked, targets)):
                raise StepsFailed(report, "nothing was audited")
            for node in targets if workspace.shared else ():
                workspace.bring(Layout(node, known, workspace).lacking(), scratch.folder)
            # A step whose input has been deleted from the store needs that input made again.
            absent = {maker for node in targets for maker in Layout(node, known, workspace).absent()}
            if report and absent & forced:
                raise StepsFailed(report, "nothing was audited")
            if not (forced := absent):
                calls = list(_Auditor(request, workspace, known, scratch, stack).of(targets))
                worst = max((call.verdict for call in calls), key=VERDICTS.index)
                return AuditReport(calls[0].step, worst, calls, _remote(request, needed))
        known = None


def _remote(request: Request, needed: Sequence[Node]) -> list[RemoteInput]:
    inputs = (parent for node in needed for parent in flow.parents(node) if isinstance(parent, Dataset))
    return [
        RemoteInput(each.locator, _REMOTE[each.outcome][0], each.digest, each.retrieved)
        for each in journal.behind(inputs, request.graph.remote)
    ]


def _all_cached(request: Request, needed: Sequence[Node], upstream: Sequence[Node], at: Workspace) -> Resolver | None:
    """What is known, if no step above has to run: a run would only key them all a second time."""
    known = Resolver(at, request.graph, needed, Preparer(at.project, at.folder, at, request.jobs))
    if len(adopt_current(upstream, known, at)) < len(upstream):
        return None
    inputs = (parent for node in request.nodes for parent in flow.parents(node) if isinstance(parent, Dataset))
    return known if all(each in known.values or known.recall(each) for each in inputs) else None


def _resolve(request: Request, needed: Sequence[Node], above: Collection[flow.Vertex], at: Workspace) -> Resolver:
    known = Resolver(at, request.graph, needed, Preparer(at.project, at.folder, at, request.jobs))
    for node in needed:
        for parent in flow.parents(node):
            if isinstance(parent, Dataset) and parent not in known.values:
                known.learn(parent, resolver.read(parent, request.jobs))
        if node in above and not known.is_blocked(node) and (entry := at.entry(key := known.prepare(node).key)):
            known.adopt(node, key, entry)
    return known


class _Bench:
    """Somewhere to run one attempt at a time, and the store that its outputs go to."""

    def __init__(self, workspace: Workspace, store: str, folder: str, stack: ExitStack) -> None:
        os.makedirs(folder, exist_ok=True)
        self.objects, self._store = Objects(store, str), store
        self._executor = stack.enter_context(closing(LocalExecutor(str(workspace.project), store, folder)))

    def run(self, attempt: Attempt, title: str) -> Outcome:
        self._executor.start(attempt)
        while not (ended := self._executor.wait(None)):
            pass
        outcome = ended[0].outcome
        if outcome.error:
            printed = tail(f"{self._store}/logs/{outcome.log}", _LOG_LINES) if outcome.log else []
            raise AuditFailed("\n  ".join([f"{title} failed, so there is no verdict", outcome.error, *printed]))
        return outcome


class _Begun(NamedTuple):
    node: Node
    task: Task
    attempt: Attempt
    first: Outcome
    ended: float


class _Auditor:
    def __init__(self, request: Request, at: Workspace, known: Resolver, scratch: Scratch, stack: ExitStack) -> None:
        self._request, self._workspace, self._known = request, at, known
        self._budget: Budget[Node] = Budget(request.jobs, request.memory)
        self._indexer = _Bench(at, str(at.folder), scratch.folder, stack)
        self._benches = [_Bench(at, f"{scratch.folder}/{name}", f"{scratch.folder}/{name}", stack) for name in "ab"]
        self._begun: deque[_Begun] = deque()

    def of(self, nodes: Sequence[Node]) -> Iterator[Audited]:
        """Quick calls share one wait: further first runs fill the second that must pass."""
        waiting, begun = deque(nodes), self._begun
        while waiting or begun:
            wait = begun[0].ended + _APART - time.monotonic() if begun else _APART
            if waiting and wait > 0:
                begun.append(self._begin(waiting.popleft()))
            else:
                time.sleep(max(wait, 0))
                yield self._finish(begun.popleft())

    def _title(self, node: Node) -> str:
        return subject(node.step.name, self._request.graph.unique_label(node))

    def _begin(self, node: Node) -> _Begun:
        task, layout = self._known.prepare(node), Layout(node, self._known, self._workspace)
        while lacking := next(layout.companions(), None):
            outcome = self._indexer.run(layout.companion_attempt(*lacking), f"indexing the input {shown(lacking[1])}")
            with closing(Provenance(self._workspace.folder)) as provenance:
                recorder = records.Recorder(self._workspace, provenance, self._known)
                recorder.add_companion(lacking[0].key, outcome)
                recorder.commit()
        attempt = layout.attempt(task, self._budget.within(demand_of(node)))
        return _Begun(node, task, attempt, self._benches[0].run(attempt, self._title(node)), time.monotonic())

    def _finish(self, begun: _Begun) -> Audited:
        node, task, attempt, first, _ = begun
        second = self._benches[1].run(attempt, f"the second run of {self._title(node)}")
        a, b, cached = records.entry_of(first), records.entry_of(second), self._workspace.entry(task.key)
        canonical, earlier = (records.digest_of(a), records.digest_of(b)), cached and records.digest_of(cached)
        content = records.content_of(a), records.content_of(b)
        seed = (node.step.seed, task.params[node.step.seed]) if node.step.seed else None
        verdict: Verdict = "deterministic" if content[0] == content[1] and not seed else "reproducible"
        differences: tuple[Diff, ...] = ()
        if canonical[0] != canonical[1]:
            verdict, differences = "not reproducible", self._diff(attempt, a, b, self._benches[1].objects, "second run")
        elif cached and earlier != canonical[0]:
            verdict = "not reproducible"
            if self._workspace.has(cached.objects):
                differences = self._diff(attempt, a, cached, self._workspace.objects, "in the cache")
        in_use = {name for other in self._begun for each in other.first.outputs.values() for name in each.names}
        for bench, names in zip(self._benches, ({*a.objects} - in_use, b.objects), strict=True):
            for name in names:
                remove(bench.objects.path(name))
        same_layout = all(scan.layout == b.outputs[field][0].layout for field, (scan, _) in a.outputs.items())
        seconds, label = (first.usage.seconds, second.usage.seconds), self._request.graph.unique_label(node)
        step = node.step.name
        return Audited(step, label, verdict, content, canonical, same_layout, seconds, seed, earlier, differences)

    def _diff(self, attempt: Attempt, a: Entry, b: Entry, store: Objects, other: str) -> tuple[Diff, ...]:
        found = []
        for field, (scan, names) in a.outputs.items():
            if scan.canonical != b.outputs[field][0].canonical:
                sides = [*map(self._benches[0].objects.path, names)], [*map(store.path, b.outputs[field][1])]
                result = diff(*sides, scan.kind, jobs=self._request.jobs, reference=attempt.reference)
                part = f", `{field}`" if field else ""
                found.append(result._replace(a=f"first run{part}", b=other + part))
        return tuple(found)
