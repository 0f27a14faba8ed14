"""Starts jobs as the budgets allow, and gathers those that end. Hashing a large input draws on the same cores.

Where a step's calls have proved quick, going back to the scheduler between them would take as long as they do. So a
few are put on offer, for a worker to take over the core of one that has just ended, and are collected in batches.
"""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ligase.graph.nodes import Node
from ligase.kinds.datasets import Dataset
from ligase.kinds.scans import Seen
from ligase.run import resolver
from ligase.run.budget import Budget, Demand
from ligase.run.execute.attempt import Attempt, Executor, Outcome
from ligase.run.keys import Task
from ligase.run.records import Making, Origins

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor

_QUICK = 0.05
_OFFERS_A_CORE = 16
_MOST_OFFERS = 128
_NAP = 0.02
_FIRST = -(1 << 62)


@dataclass(eq=False)
class Job:
    """A step if it has a node, else an index or some other companion."""

    key: str
    title: str
    rank: int
    demand: Demand
    node: Node | None = None
    task: Task | None = None
    cause: str = ""
    """Why it runs, if the cache has its key."""
    attempt: Attempt | None = None
    origins: Origins | None = None
    making: Making | None = None
    leased: bool = False
    tries: int = 0
    parked: list[Node | Job] = field(default_factory=list)
    announced: bool = False
    seconds: float = 0.0


class Slots:
    def __init__(self, executor: Executor, cores_here: int, cores: int, memory: int) -> None:
        self._cores_here = cores_here
        self.budget: Budget[Job | Dataset] = Budget(cores, memory)
        self.reader: Callable[[Dataset, int, threading.Event], list[Seen]] = resolver.read
        self._executor = executor
        self._running: dict[str | Dataset, tuple[Job | Dataset, Demand, float]] = {}
        self._offered: dict[str, Job] = {}
        self._depth = min(_OFFERS_A_CORE * cores, _MOST_OFFERS)
        self._quick: dict[object, bool] = {}
        self._reading: dict[Dataset, Future[list[Seen]]] = {}
        self._threads: ThreadPoolExecutor | None = None
        self._cancel = threading.Event()

    @property
    def is_busy(self) -> bool:
        return bool(self._running or self._offered)

    def running(self) -> list[tuple[str, float]]:
        queued = self._executor.queued()
        return [
            (job.title if isinstance(job, Job) else f"hashing {job.shown}", since)
            for key, (job, _, since) in self._running.items()
            if key not in queued
        ]

    def queue(self, job: Job) -> None:
        """Others may be waiting for a job whose lease is held, so that goes first."""
        self.budget.add(job, job.demand, _FIRST if job.leased else job.rank)

    def fill(self, lay_out: Callable[[Job], bool], *, more_to_come: bool) -> None:
        """Start what there is room for. `lay_out` gives a job its attempt, or else takes it back."""
        budget = self.budget
        while self._offered and budget.free.cores:
            key = self._executor.withdraw()
            if key is None and self._running:
                break
            # With nothing running and nothing to take back, a worker was killed just as it took an offer.
            self._start(self._offered.pop(key or next(iter(self._offered))))
        while job := budget.next():
            if isinstance(job, Dataset):
                free = min(budget.free.cores, self._cores_here - len(self._reading))
                self._read(job, 1 if more_to_come else max(1, free // (budget.waiting + 1)))
            elif lay_out(job):
                self._start(job)
        while self._running and len(self._offered) < self._depth and (job := budget.next_of(Demand(), self._is_quick)):
            assert isinstance(job, Job)
            if lay_out(job) and job.attempt:
                if not (job.attempt.relays and self._executor.offer(job.attempt)):
                    budget.add(job, job.demand, job.rank)
                    break
                self._offered[job.key] = job

    def ended(self, seconds: float) -> Iterator[tuple[Job, Outcome]]:
        """Wait this long at most."""
        if len(self._offered) == self._depth and seconds:
            time.sleep(min(seconds, _NAP))
            seconds = max(0, seconds - _NAP)
        for key, outcome, successor in self._executor.wait(seconds):
            job, demand, _ = self._running.pop(key)
            assert isinstance(job, Job)
            job.tries += 1
            job.seconds = outcome.usage.seconds
            if successor:
                self._running[successor] = self._offered.pop(successor), demand, time.monotonic()
            else:
                self.budget.refund(demand)
            if job.node and job.attempt and job.attempt.relays:
                self._quick[job.node.step] = job.seconds < _QUICK
            yield job, outcome

    def hashed(self) -> Iterator[tuple[Dataset, Future[list[Seen]]]]:
        for dataset in [dataset for dataset, future in self._reading.items() if future.done()]:
            self.budget.refund(self._running.pop(dataset)[1])
            yield dataset, self._reading.pop(dataset)

    def wake(self) -> None:
        self._executor.wake()

    def close(self) -> None:
        self._cancel.set()
        if self._threads:
            self._threads.shutdown()

    def _is_quick(self, job: Job | Dataset) -> bool:
        return isinstance(job, Job) and job.node is not None and self._quick.get(job.node.step, False)

    def _start(self, job: Job) -> None:
        assert job.attempt
        self.budget.charge(job.demand)
        self._running[job.key] = job, job.demand, time.monotonic()
        self._executor.start(job.attempt, job)

    def _read(self, dataset: Dataset, cores: int) -> None:
        if self._threads is None:
            from concurrent.futures import ThreadPoolExecutor

            self._threads = ThreadPoolExecutor(self._cores_here, "ligase-hash")
        self.budget.charge(Demand(cores))
        self._running[dataset] = dataset, Demand(cores), time.monotonic()
        future = self._reading[dataset] = self._threads.submit(self.reader, dataset, cores, self._cancel)
        future.add_done_callback(lambda _: self.wake())
