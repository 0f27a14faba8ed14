"""A run that may have work to do: the scheduler with all that it needs, and what happens when it is told to stop."""

from __future__ import annotations

import signal
import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import NamedTuple

from ligase.graph.nodes import Node
from ligase.kinds.datasets import Dataset
from ligase.run import results
from ligase.run.execute.attempt import STOPPING, Executor
from ligase.run.execute.local import LocalExecutor
from ligase.run.history import History
from ligase.run.ledger import Ledger
from ligase.run.plan import adopt_current
from ligase.run.records import Recorder
from ligase.run.report import StepRun
from ligase.run.request import Request, Stopped
from ligase.run.resolver import Resolver
from ligase.run.scheduler import Scheduler
from ligase.run.slots import Slots
from ligase.run.workspace import Workspace
from ligase.store.errors import StoreError
from ligase.store.provenance import Provenance
from ligase.store.scratch import Scratch

_FIRST_PUBLISHED = 1.0
_REPUBLISHED = 5.0


class Session(NamedTuple):
    steps: list[StepRun]
    wanted: dict[str, str]
    published: results.Published
    notes: list[str]
    """Of the inputs."""


def conduct(
    request: Request,
    inputs: results.Inputs,
    workspace: Workspace,
    resolver: Resolver,
    provenance: Provenance,
    scratch: Scratch,
) -> Session:
    graph = request.graph
    history, ledger = History(workspace, request.pipeline, graph), Ledger(graph, workspace)
    workspace.prefetch(history.keys())
    publisher = _Publisher(inputs, workspace, resolver, ledger, request)
    with ExitStack() as stack:
        stack.callback(publisher.wait)
        executor = stack.enter_context(closing(_executor(request, workspace, scratch)))
        slots = stack.enter_context(closing(Slots(executor, request.jobs, *request.budgets)))
        recorder = Recorder(workspace, provenance, resolver)
        exchange = None
        if workspace.shared:
            from ligase.run.exchange import Exchange

            exchange = stack.enter_context(closing(Exchange(request, workspace, provenance, slots, scratch.folder)))
        scheduler = Scheduler(
            workspace,
            resolver,
            recorder,
            history,
            ledger,
            scratch,
            slots,
            request.progress,
            request.nodes,
            request.forced,
            () if request.worker else history.finals,
            exchange,
        )
        with _stoppable(scheduler.stop) as caught:
            scheduler.run(lambda: publisher.tick() if scheduler.has_started else None)
    if caught:
        if scheduler.has_started:
            publisher.finish()
        raise Stopped(caught[0])
    history.prune()
    return Session(ledger.steps(), *publisher.finish(), list(_notes(resolver)))


def _executor(request: Request, workspace: Workspace, scratch: Scratch) -> Executor:
    if request.cluster is None:
        return LocalExecutor(str(workspace.project), str(workspace.folder), scratch.folder)
    from ligase.run.execute.cluster.executor import DaskExecutor

    return DaskExecutor(request.cluster.dask, workspace, scratch.folder, request.progress)


class _Publisher:
    """Keeps the results folder up to date during a long run, on a thread, since copying takes time."""

    def __init__(
        self, inputs: results.Inputs, workspace: Workspace, resolver: Resolver, ledger: Ledger, request: Request
    ) -> None:
        self._graph, self._workspace, self._resolver, self._ledger = request.graph, workspace, resolver, ledger
        self._request, self._inputs = request, inputs
        self._notes: dict[str, None] = {}
        self._thread: threading.Thread | None = None
        self._due = time.monotonic() + _FIRST_PUBLISHED
        self._settled = -1

    def tick(self) -> None:
        busy = self._thread and self._thread.is_alive()
        if busy or self._request.worker or time.monotonic() < self._due or self._settled == len(self._ledger.ends):
            return
        self._settled = len(self._ledger.ends)
        wanted = self._wanted(self._ledger.ends)
        withdraw = self._thread is None and len(self._request.nodes) == len(self._graph.nodes)
        self._thread = threading.Thread(target=self._meanwhile, args=(wanted, withdraw), name="ligase-results")
        self._thread.start()

    def wait(self) -> None:
        if self._thread:
            self._thread.join()

    def finish(self) -> tuple[dict[str, str], results.Published]:
        self.wait()
        if self._request.worker:  # or every worker would download every output, and all would write one folder
            return {}, results.Published()
        # What this run did not get to, or was not asked for, keeps its result if that can be seen to be current.
        left = [node for node in self._graph.nodes if node not in self._ledger.ends]
        for node in left:
            self._resolver.forget(node)
        current = adopt_current(left, self._resolver, self._workspace)
        wanted = self._wanted({*self._ledger.ends, *current})
        return wanted, self._publish(wanted, withdraw=True, final=True)

    def _meanwhile(self, wanted: dict[str, str], withdraw: bool) -> None:
        began = time.thread_time()
        with suppress(StoreError):  # the last time round will say so
            self._publish(wanted, withdraw=withdraw, final=False)
        self._due = time.monotonic() + max(_REPUBLISHED, 50 * (time.thread_time() - began))

    def _publish(self, wanted: dict[str, str], *, withdraw: bool, final: bool) -> results.Published:
        published = results.publish(
            self._request, self._inputs, wanted, self._workspace, withdraw=withdraw, final=final
        )
        self._notes.update(dict.fromkeys(published.notes))  # what was done on the way is not found again at the end
        return results.Published(published.unwritten, list(self._notes))

    def _wanted(self, nodes: Collection[Node]) -> dict[str, str]:
        values = self._resolver.values
        ready = (output for output in self._graph.outputs if output.node in nodes and output in values)
        return {
            path: name for output in ready for path, name in results.names(self._graph, output, values[output].objects)
        }


@contextmanager
def _stoppable(stop: Callable[[], None]) -> Iterator[list[int]]:
    """Hold back the first signal to end, so that what has finished is recorded. A second takes its course at once."""
    caught: list[int] = []
    numbers = STOPPING if threading.current_thread() is threading.main_thread() else ()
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


def _notes(resolver: Resolver) -> Iterator[str]:
    told = set()
    for source, value in resolver.values.items():
        if isinstance(source, Dataset):
            for note in (note for scan in value.scans for note in scan.notes):
                told.add(note)
                yield f"{source.shown}: {note}"
    yield from (f"`{node.step.name}`: {note}" for node, note in resolver.checker.notes() if note not in told)
