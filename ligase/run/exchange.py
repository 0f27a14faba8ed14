"""A run's dealings with the shared store. The scheduler hands a job over, and never waits for the network.

A job passes through here up to four times, each an errand on a thread:

    look_for   before it is queued: has someone published it? Then the job ends, and its node is a cache hit
    claim      a worker's, when there is room to start it: is someone running it? Then it is put aside
    fetch      its inputs that are not here. Nothing else is downloaded but the pipeline's outputs
    publish    once it has been recorded here: its objects, then its row. If another's came first, that is adopted

An errand's sequel runs on the scheduler's thread. It puts the job back in the queue, or gives it to `ended`.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeVar

from ligase.errors import LigaseError
from ligase.run import history, step_rows
from ligase.run.records import digest_of
from ligase.run.report import Divergence, Tally
from ligase.run.request import Request
from ligase.run.shares import Share, require_divisible
from ligase.run.slots import Job, Slots
from ligase.run.step_rows import StepRow
from ligase.run.workspace import Entry, Workspace
from ligase.store import stamps
from ligase.store.provenance import Provenance
from ligase.store.shared.leases import Busy, Hopeless, Taken, Verdict

T = TypeVar("T")

_ASKERS, _CARRIERS = 16, 4
_QUICKLY_SENT = 32 << 20
_GRACE = 3.0
_MOST_LOSSES = 3


class Exchange:
    def __init__(
        self, request: Request, workspace: Workspace, provenance: Provenance, slots: Slots, scratch: str
    ) -> None:
        assert workspace.shared
        self._workspace, self._shared, self._provenance = workspace, workspace.shared, provenance
        self._slots, self._progress = slots, request.progress
        self._bring = partial(workspace.bring, scratch=scratch)
        self._tally: Tally = workspace.tally
        self.share = request.worker and Share(request, workspace, slots)
        self._asking = ThreadPoolExecutor(_ASKERS, "ligase-ask")
        self._fetching = ThreadPoolExecutor(_CARRIERS, "ligase-fetch")
        self._sending = ThreadPoolExecutor(_CARRIERS, "ligase-send")
        self._out: dict[Future[Any], tuple[Job | None, Callable[[Any], None], bool]] = {}
        self._back: SimpleQueue[Future[Any]] = SimpleQueue()
        self._ended: list[tuple[Job, str | None]] = []
        self._learnt: dict[str, StepRow] = {}
        self._unsent: list[tuple[Job, StepRow]] = []
        self._uploads: set[Future[Any]] = set()
        self._published: set[str] = set()
        self._missed: set[str] = set()
        self._losses: Counter[str] = Counter()
        self._warned = False

    @property
    def is_busy(self) -> bool:
        return bool(self._out or self._ended or (self.share and self.share.is_waiting))

    def look_for(self, job: Job) -> None:
        if self.share and job.node and job.task:
            require_divisible(job.task)
            job.rank = self.share.rank(job.node)
        if job.cause == history.FORCED:
            self._slots.queue(job)
        elif entry := self._workspace.entry(job.key):
            self._errand(self._fetching, job, partial(self._recover, job, entry), partial(self._looked, job))
        else:
            self._ask_after(job)

    def claim(self, job: Job) -> bool:
        """Whether a job may go ahead. If not it has been taken, to be queued again or ended."""
        if not self.share or job.leased:
            return True
        entry = self._workspace.entry(job.key)
        self._errand(self._asking, job, partial(self._claim, job, entry), partial(self._claimed, job), holding=True)
        return False

    def fetch(self, job: Job, names: Sequence[str]) -> bool:
        """Whether any of these inputs is worth asking for. If so the job has been taken, to be queued again."""
        if wanted := [name for name in names if name not in self._workspace.gone]:
            work, sequel = partial(self._bring, wanted), lambda _: self._slots.queue(job)
            self._errand(self._fetching, job, work, sequel, holding=job.leased)
        return bool(wanted)

    def lost(self, job: Job, names: Sequence[str]) -> None:
        """Take a job whose inputs another machine could not get from the store, to be queued again."""
        self._workspace.gone.update(names)
        job.tries -= 1
        job.attempt = None

        def mend() -> None:
            for name in self._workspace.find(names):
                self._shared.send(name, self._workspace.objects.path(name))

        self._errand(self._sending, job, mend, lambda _: self._after_loss(job))

    def publish(self, job: Job, entry: Entry) -> None:
        """Take a job that has been recorded here. It ends when what is below it may start."""
        row = StepRow(entry, job.making)
        self._published.add(job.key)
        here = self._workspace.find(row.entry.objects)
        self._workspace.gone.difference_update(row.entry.objects)
        if self.share and job.node:
            self.share.made(job.node)
        # Only workers have to agree. A plain run does not hold up its next step for a long upload.
        size = sum(stamps.stamp(self._workspace.objects.path(name)).size for name in here)
        adopting = job.cause != history.FORCED and bool(self.share or size <= _QUICKLY_SENT)
        self._send(job, row, adopting, self._asking if size <= _QUICKLY_SENT else self._sending)
        if not adopting:
            self._ended.append((job, None))
            self._slots.wake()

    def release(self, job: Job, *, failed: bool) -> None:
        if self.share and job.leased:
            job.leased = False
            self._errand(self._asking, None, self.share.leases.drop(job.key, failed=failed), lambda _: None)

    def ended(self) -> Iterator[tuple[Job, str | None]]:
        """The jobs whose nodes are to be looked at again, or that have failed and why."""
        while not self._back.empty():
            future = self._back.get()
            job, sequel, holding = self._out.pop(future)
            self._uploads.discard(future)
            if job and holding:
                self._slots.budget.refund(job.demand)
            try:
                sequel(future.result())
            except (LigaseError, OSError) as error:
                if job:
                    self._ended.append((job, f"what it needs could not be fetched from the shared store: {error}"))
        while self._ended:
            yield self._ended.pop()

    def tick(self) -> None:
        if self.share:
            self.share.tick()
        self.commit()
        if self._progress and not self._warned and (trouble := self._shared.trouble()):
            self._warned = True
            self._progress.event("warning", "going on alone", trouble)
        if self._unsent and self._shared.is_up() and not self._shared.unwritable:
            unsent, self._unsent = self._unsent, []
            for job, row in unsent:
                self._tally.unpublished -= 1
                self._send(job, row, False, self._sending)

    def commit(self) -> None:
        """Keep what has been learnt: provenance first, as for a step that ran here. Raises `StoreError`."""
        if not self._learnt:
            return
        learnt, self._learnt, workspace = self._learnt, {}, self._workspace
        makings = [row.making for row in learnt.values() if row.making]
        sources = {each.record.produced.source or "": each.source for each in makings if each.source}
        self._provenance.add([each.record for each in makings], sources)
        with workspace.cache.batch():
            workspace.drop_receipts()
            for key, (entry, making) in learnt.items():
                if workspace.learnt.get(key) is entry:  # else it has run here since
                    workspace.put(key, entry)
                    if making and making.details:
                        workspace.put_details(key, making.details)

    def close(self) -> None:
        """After a stop, a finished step has a moment to be published, and every lease is given up."""
        for future in self._out.keys() - self._uploads:
            if self._out[future][0]:
                future.cancel()
        wait(self._uploads, _GRACE)
        self._shared.cancel.set()
        for pool in (self._fetching, self._sending):
            pool.shutdown(cancel_futures=True)
        self._asking.shutdown()
        self._shared.cancel.clear()
        if self.share:
            self.share.leases.close()

    def _errand(
        self,
        pool: ThreadPoolExecutor,
        job: Job | None,
        work: Callable[[], T],
        sequel: Callable[[T], None],
        *,
        holding: bool = False,
    ) -> Future[T]:
        """`holding` keeps the job's room meanwhile, or a worker would claim every step before it started one."""

        def back(future: Future[T]) -> None:
            self._back.put(future)
            self._slots.wake()

        if job and holding:
            self._slots.budget.charge(job.demand)
        future = pool.submit(work)
        self._out[future] = job, sequel, holding
        future.add_done_callback(back)
        return future

    def _ask_after(self, job: Job) -> None:
        self._errand(self._asking, job, partial(self._look_up, job), partial(self._looked, job))

    def _looked(self, job: Job, row: StepRow | None) -> None:
        if row:
            self._tally.hits += bool(job.node and not job.cause)
            self._learn(job.key, row)
            self._ended.append((job, None))
            return
        self._count_miss(job)
        if job.key in self._published and self._workspace.steps_elsewhere:
            self._after_loss(job)  # it has run already, and what it gave cannot be had
        else:
            self._slots.queue(job)

    def _after_loss(self, job: Job) -> None:
        self._losses[job.key] += 1
        if self._losses[job.key] >= _MOST_LOSSES:
            self._ended.append((job, self._shared.trouble() or f"{self._shared.url} keeps losing what is put there"))
        elif job.node or job.attempt:
            self._slots.queue(job)
        else:
            self._ended.append((job, None))  # the step that wants this index will see to its input

    def _claimed(self, job: Job, answer: tuple[Verdict | None, StepRow | None]) -> None:
        assert self.share
        verdict, row = answer
        if not isinstance(verdict, Busy):
            for following in self.share.to_look_ahead(job, was_done=bool(row)):
                self._ask_after(following)
        if isinstance(verdict, Busy):
            self.share.put_aside(job, verdict)
            return
        if isinstance(verdict, Hopeless):
            told = (
                f"it failed on workers {' and '.join(verdict.holders)}, whose reports say why, and was not tried here"
            )
            self._ended.append((job, told))
            return
        job.leased = bool(verdict)
        if row:
            self._looked(job, row)
            return
        if verdict and verdict.lapsed:
            self._tally.taken_over.append(
                f"{job.title} was taken over from worker {verdict.lapsed}, whose lease ran out"
            )
        self._count_miss(job)
        self._slots.queue(job)

    def _count_miss(self, job: Job) -> None:
        if job.node and self._shared.outage:
            self._missed.add(job.key)
            self._tally.missed = len(self._missed)

    def _learn(self, key: str, row: StepRow) -> None:
        if row.entry != self._workspace.entry(key):
            self._workspace.learnt[key], self._learnt[key] = row.entry, row

    def _send(self, job: Job, row: StepRow, adopting: bool, pool: ThreadPoolExecutor) -> None:
        def sequel(first: StepRow | None) -> None:
            if first is None:
                self._tally.unpublished += 1
                self._unsent += [(job, row)] if self._shared.outage else []
            elif first is row:
                self._tally.published += bool(job.node)
            else:
                ours, theirs = digest_of(row.entry), digest_of(first.entry)
                if job.node and ours != theirs:
                    self._tally.divergences.append(Divergence(job.title, job.key, ours, theirs, adopting))
                if adopting:
                    self._learn(job.key, first)
            if adopting:
                self._ended.append((job, None))

        self._uploads.add(self._errand(pool, job, partial(self._upload, job.key, row), sequel))

    # What follows runs on the errands' threads.

    def _look_up(self, job: Job) -> StepRow | None:
        outputs = job.node.outputs if job.node else job.attempt.wanted if job.attempt else ()
        return step_rows.look_up(self._workspace, job.key, step_rows.kinds_of(outputs))

    def _recover(self, job: Job, entry: Entry) -> StepRow | None:
        """Fetch the objects of an entry that is known, or else those of the one that the store has now."""
        if self._bring(entry.objects):
            return StepRow(entry)
        row = self._look_up(job)
        return row if row and self._bring(row.entry.objects) else None

    def _claim(self, job: Job, entry: Entry | None) -> tuple[Verdict | None, StepRow | None]:
        assert self.share
        if not entry and (row := self._look_up(job)):
            return None, row
        verdict = self.share.leases.claim(job.key, take_over=job.announced)
        if not (isinstance(verdict, Taken) and verdict.generation):
            return verdict, None
        # The last holder may have finished since we looked.
        self._workspace.gone.difference_update(entry.objects if entry else ())
        return verdict, self._recover(job, entry) if entry else self._look_up(job)

    def _upload(self, key: str, row: StepRow) -> StepRow | None:
        workspace = self._workspace
        here = workspace.find(row.entry.objects)
        with suppress(OSError, LigaseError):  # an object that cannot be read here is one that is not published
            if all(
                self._shared.send(name, workspace.objects.path(name)) if name in here else workspace.steps_elsewhere
                for name in row.entry.objects
            ):
                return step_rows.publish(workspace, key, row)
        return None
