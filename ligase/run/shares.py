"""A worker's share of a pipeline: the order in which it tries steps, and when it looks again at those that are taken.

Each worker tries the calls of a step in an order of its own, so that few reach for the same one. What follows from its
own results comes first, since those need no download. A step that someone else holds comes last, so one is taken over
only by a worker that has nothing else to do.
"""

from __future__ import annotations

import random
import time

from ligase.graph.nodes import Node
from ligase.kinds.datasets import Dataset
from ligase.run.budget import Budget
from ligase.run.flow import parents
from ligase.run.request import Request
from ligase.run.slots import Job
from ligase.store.shared import Shared
from ligase.store.shared.leases import Busy, Leases

_SHUFFLE = 1 << 30
_LAST = 1 << 62
_LONGEST_PAUSE = 15.0


class Share:
    def __init__(self, request: Request, shared: Shared, budget: Budget[Job | Dataset]) -> None:
        assert request.worker
        self.leases = Leases(shared, *request.worker)
        self._budget, self._progress = budget, request.progress
        self._places = {step: place for place, step in enumerate(dict.fromkeys(n.step for n in request.nodes), 1)}
        self._random = random.Random()  # not the module's, which a pipeline may have seeded
        self._made: set[object] = set()
        self._aside: dict[Job, float] = {}
        self._since: dict[str, float] = {}

    @property
    def is_waiting(self) -> bool:
        return bool(self._aside)

    def rank(self, node: Node) -> int:
        place = self._places[node.step]
        if not self._made.isdisjoint(parents(node)):
            return -place
        return place * _SHUFFLE + self._random.randrange(_SHUFFLE)

    def made(self, node: Node) -> None:
        self._made.add(node)

    def put_aside(self, job: Job, busy: Busy) -> None:
        """The longer a step has been going, the less often it is asked after, but always as its lease runs out."""
        now = time.monotonic()
        waited = now - self._since.setdefault(job.key, now)
        self._aside[job] = now + min(waited / 4, _LONGEST_PAUSE, busy.left)
        if self._progress and not job.announced:
            self._progress.event("waiting", job.title, f"worker {busy.holder} has it")
        job.announced = True

    def tick(self) -> None:
        now = time.monotonic()
        for job in [job for job, due in self._aside.items() if due <= now]:
            del self._aside[job]
            self._budget.add(job, job.demand, _LAST)
