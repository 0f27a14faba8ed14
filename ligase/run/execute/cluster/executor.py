"""Sends each attempt to a Dask worker that has room for it, until one gives its outcome.

A task is tied to the worker chosen for it, so Dask never moves or repeats one. The scheduler's thread makes every
decision; the client's event loop and the uploads only post it word of what has happened.
"""

from __future__ import annotations

import os
import pickle
import queue
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

from blake3 import blake3

from ligase.errors import LigaseError
from ligase.graph.calls import Call
from ligase.run.budget import Demand
from ligase.run.execute.attempt import Attempt, Ended, Failed, Outcome
from ligase.run.execute.cluster import roster
from ligase.run.execute.cluster.line import Line
from ligase.run.execute.cluster.order import Cargo, Done, Lacking, Order, Reply, Run, Unfit
from ligase.run.execute.cluster.packing import Packer
from ligase.run.execute.cluster.roster import Member
from ligase.run.execute.cluster.transit import Transit
from ligase.run.execute.cluster.uploads import Uploads
from ligase.store import shared

if TYPE_CHECKING:
    from ligase.run.report import Progress
    from ligase.run.slots import Job
    from ligase.run.workspace import Workspace

_MOST_LOSSES = 4
_DOUBT = 2.0


@dataclass(eq=False)
class _Ticket:
    attempt: Attempt
    job: Job
    order: Order | None = None
    asked: set[tuple[str, str]] = field(default_factory=set)
    """Each path that a worker has lacked, with that worker's address."""
    refusals: dict[str, str] = field(default_factory=dict)
    """By the worker's address."""
    losses: int = 0


class DaskExecutor:
    def __init__(self, cluster: object, workspace: Workspace, scratch: str, progress: Progress | None) -> None:
        """`cluster` is a client, or what one can be made from. Nothing is asked of it until a step must run."""
        run = Run(
            str(workspace.project), str(workspace.folder), scratch, workspace.shared.url if workspace.shared else None
        )
        workspace.steps_elsewhere = run.store is not None
        self._cluster, self._run, self._progress = cluster, run, progress
        self._line: Line | None = None
        self._packer = Packer(run)
        self._members: dict[str, Member] = {}
        self._queues: dict[Demand, deque[_Ticket]] = {}
        self._flying: dict[_Ticket, tuple[Member, Demand, Future[Any]]] = {}
        self._news: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self._ended: list[Ended] = []
        self._uploads = Uploads(Transit(shared.at(run.store), self._packer.secret)) if run.store else None
        self._broken: str | None = None
        self._is_idle = False

    def start(self, attempt: Attempt, job: Job | None = None) -> None:
        assert job
        if self._line is None:
            self._line = Line(self._cluster, self._run, lambda news: self._news.put(partial(self._recount, news)))
            roster.update(self._members, self._line.workers)
        self._queues.setdefault(job.demand, deque()).append(_Ticket(attempt, job))

    def queued(self) -> set[str]:
        return {ticket.attempt.key for tickets in self._queues.values() for ticket in tickets}

    def offer(self, attempt: Attempt) -> bool:
        return False

    def withdraw(self) -> str | None:
        return None

    def wait(self, seconds: float | None) -> list[Ended]:
        self._dispatch()
        with suppress(queue.Empty):
            news = self._news.get(timeout=0 if self._ended else seconds)
            while True:
                if news:
                    news()
                news = self._news.get_nowait()
        self._dispatch()
        ended, self._ended = self._ended, []
        return ended

    def wake(self) -> None:
        self._news.put(None)

    def close(self) -> None:
        for _, _, flight in self._flying.values():
            flight.cancel()
        if self._line:
            self._line.close(is_up=not self._broken)
        if self._uploads:
            self._uploads.close()

    def _dispatch(self) -> None:
        if self._line is None:
            return
        for demand, tickets in self._queues.items():
            while self._broken and tickets:
                self._fail(tickets.popleft(), self._broken)
            if tickets and self._members:
                self._place(demand, tickets)
        waiting = sum(demand.cores * len(tickets) for demand, tickets in self._queues.items())
        self._line.ask_for(waiting)
        was_idle, self._is_idle = self._is_idle, bool(waiting and not self._members)
        if self._is_idle and not was_idle and self._progress:
            self._progress.event("waiting", "for a Dask worker", "the cluster has none yet")

    def _place(self, demand: Demand, tickets: deque[_Ticket]) -> None:
        """Send off the earliest tickets, as long as there is room for them."""
        now = time.monotonic()
        while tickets and any(each.free.cores for each in self._members.values()):
            ticket = tickets[0]
            try:
                order = ticket.order = ticket.order or self._packer.pack(ticket.attempt, ticket.job.task)
                faults = {member: self._fault(ticket, member) for member in self._members.values()}
                if not (fit := [member for member, fault in faults.items() if not fault]):
                    told = list({fault: f"\n  {member.address}: {fault}" for member, fault in faults.items()}.values())
                    raise Failed("no Dask worker can run it as this machine would:" + "".join(told[:3]))
                large = roster.large_enough(fit, demand)
                names = {each.name for each in order.inputs.values()}
                if not (chosen := roster.choose((each for each in large if each.doubted_until < now), demand, names)):
                    return
                self._send(ticket, chosen, max(each.total.cores for each in large))
            except (Failed, LigaseError, OSError) as error:
                self._fail(ticket, str(error))
            tickets.popleft()

    def _fault(self, ticket: _Ticket, member: Member) -> str | None:
        needs = ticket.order.needs if ticket.order else None
        known = (told for (label, text), told in member.faults.items() if needs and needs.answers.get(label) == text)
        return member.refusal or ticket.refusals.get(member.address) or next(known, None)

    def _send(self, ticket: _Ticket, member: Member, most_cores: int) -> None:
        assert self._line and ticket.order
        job = ticket.job
        if ticket.attempt.cores > most_cores:
            job.demand = job.demand._replace(cores=most_cores)
            ticket.attempt = _capped(ticket.attempt, job, most_cores)
            ticket.order = self._packer.pack(ticket.attempt, job.task)
        enclosed = {
            cargo.name: _read(path, cargo)
            for path, cargo in _cargo(ticket.order).items()
            if cargo.by_hand and member.is_blind
            if cargo.name not in member.holds or (path, member.address) in ticket.asked
        }
        message = pickle.dumps(ticket.order._replace(enclosed=enclosed), pickle.HIGHEST_PROTOCOL)
        flight = self._line.send(member.address, job.node.step.name if job.node else "index", message)
        self._flying[ticket] = member, member.book(job.demand), flight
        flight.add_done_callback(lambda _: self._news.put(partial(self._land, ticket, flight)))

    def _land(self, ticket: _Ticket, flight: Future[Reply]) -> None:
        member, booked, _ = self._flying.pop(ticket)
        member.refund(booked)
        reply = None if flight.cancelled() else flight.result()
        assert ticket.order
        if isinstance(reply, Done) and not self._shares_store(member, reply.outcome):
            reply = Unfit(
                f"what it puts in {self._run.store} does not arrive here. Is that the same store there?", None, True
            )
        if isinstance(reply, Done):
            member.holds.update(each.name for each in _cargo(ticket.order).values())
            member.holds.update(name for stored in reply.outcome.outputs.values() for name in stored.names)
            self._ended.append(Ended(ticket.attempt.key, self._logged(reply)))
        elif isinstance(reply, Lacking):
            self._supply(ticket, member, reply.paths)
        elif isinstance(reply, Unfit):
            ticket.refusals[member.address] = reply.reason
            if reply.for_all:
                member.refusal = reply.reason
            elif reply.difference and reply.difference.keyed:
                member.faults[reply.difference[:2]] = reply.reason
            self._again(ticket)
        else:
            self._lose(ticket, member)

    def _shares_store(self, member: Member, outcome: Outcome) -> bool:
        """Looked into once for each worker: a folder of the same name may be another folder."""
        if self._run.store and outcome.outputs and not (outcome.error or member.shares_store):
            store = shared.at(self._run.store)
            member.shares_store = store.has(next(iter(outcome.outputs.values())).names[0])
            # NFS may go on denying for a while a file that it was asked for before it was there.
            return member.shares_store or bool(store.outage) or any(e.shares_store for e in self._members.values())
        return True

    def _lose(self, ticket: _Ticket, member: Member) -> None:
        member.doubted_until = time.monotonic() + _DOUBT
        ticket.losses += 1
        if ticket.losses == _MOST_LOSSES:
            cause = "It may need more memory, or more time, than a worker is allowed"
            self._fail(ticket, f"{_MOST_LOSSES} Dask workers were lost while they ran it. {cause}")
            return
        if self._progress and not self._broken:
            self._progress.event("retry", ticket.job.title, f"its worker, {member.address}, was lost")
        self._again(ticket)

    def _supply(self, ticket: _Ticket, member: Member, paths: list[str]) -> None:
        """Get a worker what it lacks: in the next order, or by way of the store."""
        assert ticket.order
        cargo, uploads = _cargo(ticket.order), []
        if missing := [cargo[path] for path in paths if not cargo[path].stamp]:
            error = f"its input {missing[0].shown} is missing from the shared store, or damaged there"
            self._ended.append(Ended(ticket.attempt.key, Outcome(error, missing=tuple(each.name for each in missing))))
            return
        for path in paths:
            each = cargo[path]
            if (path, member.address) in ticket.asked or not (each.by_hand or self._run.store):
                remedy = "Does it reach the same store?" if self._run.store else "Give the run a store, with --store"
                ticket.refusals[member.address] = f"it cannot get {each.shown}. {remedy}"
            elif each.by_hand:
                member.is_blind = True
            elif self._uploads:
                uploads.append(self._uploads.begin(path, each))
            ticket.asked.add((path, member.address))
        self._await(ticket, uploads)

    def _await(self, ticket: _Ticket, uploads: list[Future[None]]) -> None:
        while uploads and uploads[-1].done():
            if error := uploads.pop().exception():
                self._fail(ticket, f"its input could not be put in the shared store: {error}")
                return
        if uploads:
            uploads[-1].add_done_callback(lambda _: self._news.put(partial(self._await, ticket, uploads)))
        else:
            self._again(ticket)

    def _again(self, ticket: _Ticket) -> None:
        self._queues.setdefault(ticket.job.demand, deque()).appendleft(ticket)

    def _fail(self, ticket: _Ticket, error: str) -> None:
        self._ended.append(Ended(ticket.attempt.key, Outcome(error, final=True)))

    def _recount(self, workers: dict[str, Any] | None) -> None:
        roster.update(self._members, workers or {})
        if workers is None:
            self._broken = "the connection to Dask's scheduler was lost. Run again: what had finished is kept"
        for member, _, flight in self._flying.values():
            if self._members.get(member.address) is not member:
                flight.cancel()

    def _logged(self, done: Done) -> Outcome:
        if done.log:
            os.makedirs(f"{self._run.cache}/logs", exist_ok=True)
            with open(f"{self._run.cache}/logs/{done.outcome.log}", "wb") as file:
                file.write(done.log)
        return done.outcome


def _cargo(order: Order) -> dict[str, Cargo]:
    return {**order.inputs, **{path: each for path, each in order.files.items() if each}}


def _capped(attempt: Attempt, job: Job, cores: int) -> Attempt:
    if not (job.node and job.task and (name := job.node.step.cores)):
        return attempt._replace(cores=cores)
    job.task.cap(name, cores)
    if isinstance(attempt.work, Call):
        attempt.work.arguments[name] = cores
        return attempt._replace(cores=cores)
    return attempt._replace(cores=cores, work=job.task.script, command=job.task.command)


def _read(path: str, cargo: Cargo) -> bytes:
    with open(path, "rb") as file:
        data = file.read()
    if blake3(data).hexdigest() != cargo.name:
        raise Failed(f"{cargo.shown} has changed since this run began. Run again")
    return data
