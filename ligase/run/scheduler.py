"""Takes each node from ready to settled, on one thread that only ever waits in one place.

A ready node is checked and keyed. If the cache has its key, it is settled there and then, which is all that early
cutoff is. If not, it becomes a job, and waits for room in the budgets. So does the hashing of a large input, and the
making of an index. Nothing holds room while it waits for something else:

- a node whose key is already a job's is parked on that job, as is a job that lacks an index;
- a job whose key another run is working on is put aside, and looked at again shortly;
- a job that lacks an input's object reopens the node that made it, and all below that are keyed afresh afterwards.

With a shared store, the `Exchange` takes a job for a while at each point where the store may know better.

A failure settles its node with no outputs, and whatever needs those is then settled without being run.
"""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ligase.errors import LigaseError
from ligase.graph.nodes import Node
from ligase.kinds import scans
from ligase.kinds.datasets import Dataset
from ligase.run import history, records, resolver
from ligase.run.budget import Demand, demand_of
from ligase.run.execute.attempt import Outcome
from ligase.run.flow import Flow, parents
from ligase.run.history import History
from ligase.run.layout import Layout, shown
from ligase.run.ledger import Done, Failure, Ledger, out_of_reach
from ligase.run.records import Recorder
from ligase.run.report import Progress, Status, tail
from ligase.run.resolver import Resolver
from ligase.run.slots import Job, Slots
from ligase.run.workspace import Entry, Workspace
from ligase.store.scratch import Scratch

if TYPE_CHECKING:
    from ligase.run.exchange import Exchange

_SLICE = 64  # vertices looked at between two looks at the workers
_SMALL_INPUT = 1 << 18  # hashed on the spot: handing it to a thread would take longer
_TICK = 0.2


@dataclass(eq=False)
class Scheduler:
    workspace: Workspace
    resolver: Resolver
    recorder: Recorder
    history: History
    ledger: Ledger
    scratch: Scratch
    slots: Slots
    progress: Progress | None
    nodes: Sequence[Node]
    forced: Collection[Node]
    finals: Collection[Node]
    """Those whose objects have to be here at the end."""
    exchange: Exchange | None = None

    def __post_init__(self) -> None:
        self.stopped = False
        self.has_started = False
        """Whether any step has been found to need running."""
        self._flow = Flow(self.nodes)
        self._jobs: dict[str, Job] = {}
        self._job_of: dict[Node, Job] = {}
        self._uncommitted: list[tuple[Job, Entry]] = []
        self._elsewhere: list[Job] = []
        self._ran: dict[str, Job] = {}
        self._failed: dict[str, Failure] = {}
        self._lost: set[str] = set()
        self._unreadable: dict[Dataset, str] = {}

    def stop(self) -> None:
        """Safe in a signal handler."""
        self.stopped = True
        self.slots.wake()

    def run(self, tick: Callable[[], None]) -> None:
        """Until every node is settled, or `stop`. `tick` is called a few times a second."""
        next_tick = time.monotonic() + _TICK
        flow, slots = self._flow, self.slots
        while not self.stopped:
            if self._uncommitted and time.monotonic() >= self.recorder.due:
                self._commit()
            self._examine_some()
            slots.fill(self._is_laid_out, more_to_come=flow.has_ready)
            if self._uncommitted and slots.budget.free.cores and not flow.has_ready:
                self._commit()  # a core is idle, and what these release may fill it
            elif (now := time.monotonic()) >= next_tick:
                next_tick = now + _TICK
                self._tick()
                tick()
            elif slots.is_busy or self._elsewhere or (self.exchange and self.exchange.is_busy):
                until = min(next_tick, self.recorder.due) if self._uncommitted else next_tick
                self._collect(0 if flow.has_ready else max(0, until - now))
            elif not flow.has_ready:
                break
        self._collect(0)
        if self._uncommitted:
            self._commit()
        if self.exchange:
            self.exchange.commit()

    def _examine_some(self) -> None:
        for _ in range(_SLICE):
            vertex = self._flow.take()
            if vertex is None or self.stopped:
                return
            if isinstance(vertex, Dataset):
                self._examine_input(vertex)
                continue
            try:
                self._examine(vertex)
            except LigaseError as error:
                self._fail(vertex, Failure(str(error)))

    def _examine_input(self, dataset: Dataset) -> None:
        try:
            if not self.resolver.recall(dataset):
                if sum(stamp.size for stamp in scans.stamps_of(dataset.paths)) > _SMALL_INPUT:
                    share = self.exchange and self.exchange.share
                    self.slots.budget.add(
                        dataset, Demand(), share.rank(dataset) if share else self._flow.place[dataset]
                    )
                    return
                self.resolver.learn(dataset, resolver.read(dataset, 1))
        except (LigaseError, OSError) as error:
            self._unreadable[dataset] = str(error)
        self._flow.settle(dataset)

    def _examine(self, node: Node) -> None:
        for parent in parents(node) if self._unreadable else ():
            if isinstance(parent, Dataset) and parent in self._unreadable:
                raise LigaseError(self._unreadable[parent])
        if self.resolver.is_blocked(node):
            self._settle(node, None)
            return
        task = self.resolver.prepare(node)
        key = task.key
        if key in self._failed:
            self._fail(node, self._failed[key])
        elif key in self._jobs:
            self._job_of[node] = self._jobs[key]
            self._jobs[key].parked.append(node)
        elif (entry := self.workspace.entry(key)) and not (cause := self._cause(node, key, entry)):
            self.resolver.adopt(node, key, entry)
            job = self._ran.get(key)
            self._succeed(node, key, entry, job if job and job.node is node else None)
        else:
            demand, rank = self.slots.budget.within(demand_of(node)), self._flow.place[node]
            job = Job(key, self.ledger.subject(node), rank, demand, node, task, cause if entry else "")
            self._job_of[node] = job
            self._admit(job)
            self.has_started = True

    def _cause(self, node: Node, key: str, entry: Entry) -> str:
        """Why a node must run although the cache has its key, if it must."""
        if node in self.forced and key not in self._ran:
            return history.FORCED
        if key in self._lost or (node in self.finals and not self.workspace.has(entry.objects)):
            return history.REBUILT
        return ""

    def _admit(self, job: Job) -> None:
        if self.exchange:
            self.exchange.look_for(job)
            self._jobs[job.key] = job
        else:
            self._enqueue(job)

    def _enqueue(self, job: Job) -> None:
        self._jobs[job.key] = job
        self.slots.queue(job)

    def _is_laid_out(self, job: Job) -> bool:
        if job.node and self._job_of.get(job.node) is not job:
            self._release(job)
            return False
        try:
            return bool(job.attempt) or self._lay_out(job)
        except (LigaseError, OSError) as error:
            self._job_failed(job, Outcome(str(error)))
            return False

    def _lay_out(self, job: Job) -> bool:
        """Make a step's attempt, or else see to whatever it has to wait for."""
        node, task = job.node, job.task
        assert node and task
        if not self.scratch.claim(job.key):
            if not job.announced and self.progress:
                self.progress.event("waiting", job.title, "another run is working on it")
            job.announced = True
            self._elsewhere.append(job)
            return False
        if (
            job.cause != history.FORCED
            and (entry := self.workspace.entry(job.key))
            and self.workspace.has(entry.objects)
        ):
            self._release(job)  # another run has made it since we looked
            return False
        if self.exchange and not self.exchange.claim(job):
            return False
        layout = Layout(node, self.resolver, self.workspace)
        if self.exchange and self.exchange.fetch(job, [*layout.lacking(), *self.resolver.unread(node)]):
            return False
        if absent := layout.absent():
            self._reopen(node, absent)
            self._release(job)
            return False
        blockers = []
        for companion, source in layout.companions():
            if companion.key in self._failed:
                raise LigaseError(
                    f"its input {shown(source)} could not be indexed: {self._failed[companion.key].error}"
                )
            if companion.key not in self._jobs:
                attempt = layout.companion_attempt(companion, source)
                self._admit(Job(companion.key, f"an index for {job.title}", job.rank, Demand(), attempt=attempt))
            blockers.append(self._jobs[companion.key])
        if blockers:
            blockers[-1].parked.append(job)
            return False
        job.attempt = layout.attempt(task, job.demand)
        if job.leased:  # a worker claims only what it has room for, so it puts nothing on offer
            job.attempt = job.attempt._replace(relays=False)
        job.origins = self.recorder.origins(node, task)
        return True

    def _reopen(self, wanting: Node, makers: Collection[Node]) -> None:
        self._lost.update(end.key for maker in makers if isinstance(end := self.ledger.ends.get(maker), Done))
        for node in [each for maker in (*makers, wanting) for each in self._flow.reopen(maker)]:
            self._job_of.pop(node, None)
            self.ledger.ends.pop(node, None)
            self.resolver.forget(node)

    def _collect(self, seconds: float) -> None:
        for job, outcome in self.slots.ended(seconds):
            if not (outcome.error and self.stopped):  # else the signal that stopped us may have reached it too
                self._finish(job, outcome)
        for job, failure in self.exchange.ended() if self.exchange else ():
            if failure:
                self._job_failed(job, Outcome(failure))
            else:
                self._release(job)
        for dataset, future in self.slots.hashed():
            try:
                self.resolver.learn(dataset, future.result())
                self.workspace.cache.flush()
            except (LigaseError, OSError) as error:
                self._unreadable[dataset] = str(error)
            self._flow.settle(dataset)

    def _finish(self, job: Job, outcome: Outcome) -> None:
        if outcome.missing and self.exchange:
            self.exchange.lost(job, outcome.missing)
            return
        node, task, entry = job.node, job.task, records.entry_of(outcome)
        if node and task and not outcome.error:
            try:
                if moved := task.moved():
                    name = os.path.relpath(moved, self.workspace.project)
                    raise LigaseError(f"{name} has changed since this run began, so the result was not kept. Run again")
                if self._job_of.get(node) is job:
                    self.resolver.adopt(node, job.key, entry)
            except LigaseError as error:
                outcome = outcome._replace(error=str(error), final=True)
        if outcome.error and node and job.tries <= node.step.retries and not outcome.final:
            if self.progress:
                self.progress.event("retry", job.title, outcome.error.partition("\n")[0])
            self._enqueue(job)
        elif outcome.error:
            self._job_failed(job, outcome)
        else:
            if node and task and job.origins:
                job.making = self.recorder.add(node, task, job.origins, outcome, job.demand.cores, job.tries)
            else:
                self.recorder.add_companion(job.key, outcome)
            self._uncommitted.append((job, entry))

    def _commit(self) -> None:
        group, self._uncommitted = self._uncommitted, []
        try:
            self.recorder.commit()
        except (LigaseError, OSError) as error:
            for job, _ in group:
                self._job_failed(job, Outcome(f"its result could not be recorded: {error}"))
            return
        for job, entry in group:
            self._ran[job.key] = job
            if job.node and self.progress:
                self.progress.event("ran", job.title, f"{job.seconds:.1f} s")
            if self.exchange:
                self.exchange.publish(job, entry)  # its node is settled by whichever entry is then in force
                continue
            if job.node and self._job_of.get(job.node) is job:
                self._succeed(job.node, job.key, entry, job)
            self._release(job)

    def _job_failed(self, job: Job, outcome: Outcome) -> None:
        error = outcome.error or ""
        if job.task:
            if job.attempt and outcome.log and "uses=" not in error:
                placed = {each.name for each in job.attempt.placed}
                error += out_of_reach(self.workspace.log_path(outcome.log), self.workspace.project, placed)
            error += f"\nIt was tried {job.tries} times." if job.tries > 1 else ""
            self.workspace.put_details(job.key, records.details(job.task, outcome._replace(error=error), job.tries))
        elif outcome.log:
            error = "\n".join([error, *tail(self.workspace.log_path(outcome.log), 3)])
        command = job.task.command if job.task and job.tries else None
        self._failed[job.key] = Failure(error, job.key, command or None, outcome.log, outcome.usage.seconds)
        self._release(job)

    def _release(self, job: Job) -> None:
        """End a job, and have all that is still waiting on it looked at again."""
        del self._jobs[job.key]
        self._lost.discard(job.key)
        self.scratch.release(job.key)
        if self.exchange:
            self.exchange.release(job, failed=job.key in self._failed)
        for waiter in (job.node, *job.parked):
            if isinstance(waiter, Job):
                self._enqueue(waiter)
            elif waiter and self._job_of.get(waiter) is job:
                del self._job_of[waiter]
                self._flow.put_back(waiter)
        job.task = job.attempt = job.origins = job.making = None

    def _succeed(self, node: Node, key: str, entry: Entry, job: Job | None) -> None:
        self.history.succeeded(node, key, job.cause if job else None)
        self._settle(node, Done(key, entry, job.seconds if job else None))

    def _fail(self, node: Node, failure: Failure) -> None:
        if failure.key:
            self.history.failed(node, failure.key)
        if self.progress:
            self.progress.event("failed", self.ledger.subject(node), failure.error.partition("\n")[0])
        self.resolver.forget(node)
        self._settle(node, failure)

    def _settle(self, node: Node, end: Done | Failure | None) -> None:
        self._job_of.pop(node, None)
        self.ledger.ends[node] = end
        self._flow.settle(node)

    def _tick(self) -> None:
        while self._elsewhere:
            self._enqueue(self._elsewhere.pop())
        if self.exchange:
            self.exchange.tick()
        if self.progress:
            self.progress.status(Status(len(self.ledger.ends), len(self.nodes), self.slots.running()))
