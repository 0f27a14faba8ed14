"""One run, from opening the store to writing the results, and what happens when it is told to stop."""

from __future__ import annotations

import os
import signal
import threading
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from ligase.graph.graph import Graph
from ligase.graph.nodes import Node
from ligase.kinds import scans
from ligase.kinds.datasets import Dataset
from ligase.run import results
from ligase.run.budget import Budget
from ligase.run.execute.local import LocalExecutor
from ligase.run.history import History
from ligase.run.ledger import Ledger
from ligase.run.plan import adopt_current
from ligase.run.records import Recorder
from ligase.run.report import Progress, RunReport
from ligase.run.resolver import Resolver
from ligase.run.scheduler import Scheduler
from ligase.run.workspace import Workspace
from ligase.store.errors import StoreError
from ligase.store.provenance import Provenance
from ligase.store.scratch import Scratch

_FIRST_PUBLISHED = 1.0
_REPUBLISHED = 5.0


class Request(NamedTuple):
    pipeline: str
    nodes: Sequence[Node]
    forced: Collection[Node]
    jobs: int
    memory: int
    results: Path
    progress: Progress | None


def run(graph: Graph, workspace: Workspace, resolver: Resolver, request: Request) -> RunReport:
    began, before = time.monotonic(), scans.counts.copy()
    with ExitStack() as stack:
        provenance = stack.enter_context(closing(Provenance(workspace.folder)))
        try:
            scratch = stack.enter_context(closing(Scratch(workspace.folder)))
        except OSError as error:
            raise StoreError(f"cannot write to {workspace.folder}: {error.strerror}") from None
        workspace.pins = scratch.pins
        history, ledger = History(workspace, request.pipeline, graph), Ledger(graph, workspace)
        workspace.prefetch(history.keys())
        publisher = _Publisher(graph, workspace, resolver, ledger, request)
        stack.callback(publisher.wait)
        with closing(LocalExecutor(str(workspace.project), str(workspace.folder), scratch.folder)) as executor:
            scheduler = Scheduler(
                workspace,
                resolver,
                Recorder(workspace, provenance, resolver),
                history,
                ledger,
                scratch,
                executor,
                Budget(request.jobs, request.memory),
                request.progress,
                request.nodes,
                request.forced,
            )
            with _stoppable(scheduler.stop) as caught:
                scheduler.run(lambda: publisher.tick() if scheduler.has_started else None)
        if not caught:
            history.prune()
        published = publisher.finish() if scheduler.has_started or not caught else results.Published()
        steps = ledger.steps()
        with suppress(StoreError):  # every step is in already; the rest is history
            workspace.cache.flush()
    if caught:
        signal.raise_signal(caught[0])
        raise KeyboardInterrupt
    counts = scans.counts - before
    notes = [*_notes(workspace, resolver), *published.notes]
    return RunReport(
        steps,
        len(request.nodes) - len(steps),
        counts["hashed"],
        counts["canonicalised"],
        request.results,
        published.unwritten,
        notes,
        time.monotonic() - began,
    )


class _Publisher:
    """Keeps the results folder up to date during a long run, on a thread, since copying takes time."""

    def __init__(
        self, graph: Graph, workspace: Workspace, resolver: Resolver, ledger: Ledger, request: Request
    ) -> None:
        self._graph, self._workspace, self._resolver, self._ledger = graph, workspace, resolver, ledger
        self._request = request
        self._thread: threading.Thread | None = None
        self._due = time.monotonic() + _FIRST_PUBLISHED
        self._settled = -1

    def tick(self) -> None:
        busy = self._thread and self._thread.is_alive()
        if busy or time.monotonic() < self._due or self._settled == len(self._ledger.ends):
            return
        self._settled = len(self._ledger.ends)
        wanted = self._wanted(self._ledger.ends)
        withdraw = self._thread is None and len(self._request.nodes) == len(self._graph.nodes)
        self._thread = threading.Thread(target=self._meanwhile, args=(wanted, withdraw), name="ligase-results")
        self._thread.start()

    def wait(self) -> None:
        if self._thread:
            self._thread.join()

    def finish(self) -> results.Published:
        self.wait()
        # What this run did not get to, or was not asked for, keeps its result if that can be seen to be current.
        left = [node for node in self._graph.nodes if node not in self._ledger.ends]
        for node in left:
            self._resolver.forget(node)
        current = adopt_current(left, self._resolver, self._workspace)
        return self._publish(self._wanted({*self._ledger.ends, *current}), withdraw=True, final=True)

    def _meanwhile(self, wanted: dict[str, str], withdraw: bool) -> None:
        began = time.thread_time()
        with suppress(StoreError):  # the last time round will say so
            self._publish(wanted, withdraw=withdraw, final=False)
        self._due = time.monotonic() + max(_REPUBLISHED, 50 * (time.thread_time() - began))

    def _publish(self, wanted: dict[str, str], *, withdraw: bool, final: bool) -> results.Published:
        request = self._request
        return results.publish(
            request.results, request.pipeline, wanted, self._workspace, withdraw=withdraw, final=final
        )

    def _wanted(self, nodes: Collection[Node]) -> dict[str, str]:
        values = self._resolver.values
        ready = (output for output in self._graph.outputs if output.node in nodes and output in values)
        return {path: name for output in ready for path, name in results.names(self._graph, output, values[output])}


@contextmanager
def _stoppable(stop: Callable[[], None]) -> Iterator[list[int]]:
    """Hold back the first signal to end, so that what has finished is recorded. A second takes its course at once."""
    caught: list[int] = []
    numbers = (
        (signal.SIGINT, signal.SIGTERM, signal.SIGHUP) if threading.current_thread() is threading.main_thread() else ()
    )
    usual = {
        number: handler for number in numbers if (handler := signal.getsignal(number)) not in (signal.SIG_IGN, None)
    }

    def restore() -> None:
        for number, handler in usual.items():
            signal.signal(number, handler)

    def handle(number: int, _: object) -> None:
        caught.append(number)
        restore()
        stop()

    for number in usual:
        signal.signal(number, handle)
    try:
        yield caught
    finally:
        restore()


def _notes(workspace: Workspace, resolver: Resolver) -> Iterator[str]:
    if workspace.cache.was_damaged:
        workspace.cache.was_damaged = False
        yield f"{os.path.relpath(workspace.folder)}/cache.sqlite was damaged, and has been started again"
    for name in workspace.damaged:
        yield f"the stored object {name[:12]} was damaged, and has been dropped"
    told = set()
    for source, value in resolver.values.items():
        if isinstance(source, Dataset):
            for note in (note for scan in value.scans for note in scan.notes):
                told.add(note)
                yield f"{source.shown}: {note}"
    yield from (f"`{node.step.name}`: {note}" for node, note in resolver.checker.notes() if note not in told)
