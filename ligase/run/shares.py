"""A worker's share of a pipeline: the order in which it tries steps, and when it looks again at those that are taken.

Workers go through the pipeline a stage at a time, since following one sample to its end would leave most of them idle
during the last few. Each takes first the calls that follow from its own results, which need no download, and then the
rest in an order of its own, so that few reach for the same one. A call that someone else holds comes last of all, so
one is taken over only by a worker that has nothing else to do.

Every worker needs the digest of every input. Those of large files are published under the files' paths and stamps,
just as a cache remembers them, so that workers on one file system divide the hashing too.
"""

from __future__ import annotations

import json
import random
import re
import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence

from ligase.errors import UsageError
from ligase.graph.nodes import Node
from ligase.kinds import scans
from ligase.kinds.datasets import Dataset
from ligase.kinds.scans import Seen
from ligase.run import resolver
from ligase.run.flow import parents
from ligase.run.keys import Task
from ligase.run.request import Request
from ligase.run.slots import Job, Slots
from ligase.run.step_rows import checked_scan
from ligase.run.workspace import Workspace
from ligase.store.shared.leases import Busy, Leases

_SHUFFLE = 1 << 30
_INPUTS = "inputs"
_OF_ONE_JOB = re.compile(
    r"variable:(SLURM_(JOB_?ID|ARRAY_(JOB|TASK)_ID|PROCID|TASK_PID|(JOB_)?NODELIST|TMPDIR)|SLURMD_NODENAME"
    r"|PBS_(JOBID|ARRAY_?(ID|INDEX))|SGE_TASK_ID|LSB_JOB(ID|INDEX))"
)
_LAST = 1 << 62
_STREAK, _AHEAD = 4, 15
_LONGEST_PAUSE = 15.0


def require_divisible(task: Task) -> None:
    """Workers whose keys differ never meet: each would run the whole pipeline, and look like a success."""
    if own := next(filter(_OF_ONE_JOB.fullmatch, task.ingredients), None):
        raise UsageError(
            f"it reads ${own.partition(':')[2]}, which is in its key and differs from worker to worker, so they could "
            "not share it. Use $TMPDIR for scratch files, and an lg.Cores parameter for the number of cores"
        )


def _stages(nodes: Sequence[Node]) -> dict[Node, int]:
    """From 1, for the nodes with the longest way still to go below them."""
    below: Counter[object] = Counter()
    for node in reversed(nodes):
        for parent in parents(node):
            below[parent] = max(below[parent], below[node] + 1)
    longest = max(below.values(), default=0)
    return {node: longest - below[node] + 1 for node in nodes}


def _is_untried(job: Job | Dataset) -> bool:
    return isinstance(job, Job) and bool(job.node) and not (job.leased or job.announced or job.cause)


class Share:
    def __init__(self, request: Request, workspace: Workspace, slots: Slots) -> None:
        assert request.worker and workspace.shared
        self.leases = Leases(workspace.shared, *request.worker)
        self._shared, self._version = workspace.shared, workspace.version
        self._budget, self._progress = slots.budget, request.progress
        slots.reader = self._read
        self._stages = _stages(request.nodes)
        self._random = random.Random()  # not the module's, which a pipeline may have seeded
        self._streak = 0
        self._made: set[object] = set()
        self._aside: dict[Job, float] = {}
        self._since: dict[str, float] = {}

    @property
    def is_waiting(self) -> bool:
        return bool(self._aside)

    def rank(self, node: Node | Dataset) -> int:
        if isinstance(node, Dataset):
            return self._random.randrange(_SHUFFLE)
        own = not self._made.isdisjoint(parents(node))
        return self._stages[node] * _SHUFFLE + (0 if own else self._random.randrange(1, _SHUFFLE))

    def made(self, node: Node) -> None:
        self._made.add(node)

    def to_look_ahead(self, job: Job, *, was_done: bool) -> Iterator[Job]:
        """Where claim after claim finds its step done, the next in line, to be asked after all at once."""
        self._streak = self._streak + 1 if was_done else 0
        for _ in range(_AHEAD if self._streak >= _STREAK else 0):
            following = self._budget.next_of(job.demand, _is_untried)
            if not isinstance(following, Job):
                return
            yield following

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

    def _read(self, dataset: Dataset, cores: int, cancel: threading.Event) -> list[Seen]:
        lanes = dataset.lanes
        stamps = [scans.stamps_of(lane.paths) for lane in lanes]
        files = [(str(lane.format), *map(str, lane.paths)) for lane in lanes]
        key = json.dumps([self._version, dataset.kind, files, stamps])
        found = self._shared.row(_INPUTS, key, lambda value: list(map(Seen, map(checked_scan, value), stamps)))
        if found and len(found) == len(lanes):
            return found
        seen = resolver.read(dataset, cores, cancel)
        # The cache recalls only what it trusts the stamps of.
        recalled = [scans.recall(lane.paths, dataset.kind, lane.format) for lane in lanes]
        if [each and each.stamps for each in recalled] == stamps:
            self._shared.create(_INPUTS, key, [each.scan.to_json() for each in seen])
        return seen
