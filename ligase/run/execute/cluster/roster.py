"""The workers of a cluster, as one run books them.

Dask gives each task one thread and knows nothing of its memory, unless every worker is started with resources of
agreed names. So the run chooses the worker, by its number of threads and its memory limit.
"""

from __future__ import annotations

import sys
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ligase.run.budget import Demand


@dataclass(eq=False)
class Member:
    address: str
    total: Demand
    free: Demand
    holds: set[str] = field(default_factory=set)
    """The files and objects that it has been given, or has made."""
    is_blind: bool = False
    """Whether it has been found not to see the project."""
    faults: dict[tuple[str, str | None], str] = field(default_factory=dict)
    """For each ingredient that it has been found to lack, what to tell the user."""
    shares_store: bool = False
    refusal: str | None = None
    """Why it can run no step at all."""
    doubted_until: float = 0.0

    def book(self, demand: Demand) -> Demand:
        booked = self.total if not _fits(demand, self.total) else demand
        self.free = Demand(self.free.cores - booked.cores, self.free.memory - booked.memory)
        return booked

    def refund(self, booked: Demand) -> None:
        self.free = Demand(self.free.cores + booked.cores, self.free.memory + booked.memory)


def update(members: dict[str, Member], workers: Mapping[str, Mapping[str, Any]]) -> None:
    """`workers` is as Dask's scheduler describes them."""
    for address in members.keys() - workers.keys():
        del members[address]
    for address in workers.keys() - members.keys():
        total = Demand(workers[address]["nthreads"], workers[address]["memory_limit"] or sys.maxsize)
        members[address] = Member(address, total, total)


def large_enough(members: Collection[Member], demand: Demand) -> list[Member]:
    """Those that could run a step when idle. One that is too large for all runs alone, on the largest."""
    if fitting := [each for each in members if _fits(demand, each.total)]:
        return fitting

    def size(member: Member) -> tuple[int, int]:
        return min(member.total.memory, demand.memory), member.total.cores

    largest = max(map(size, members), default=None)
    return [each for each in members if size(each) == largest]


def choose(members: Iterable[Member], demand: Demand, names: set[str]) -> Member | None:
    """Of those that have room now, the one with most of these files, and then the idlest."""
    with_room = (each for each in members if _fits(demand, each.free) or each.free == each.total)
    return max(with_room, key=lambda each: (len(names & each.holds), each.free.cores), default=None)


def _fits(demand: Demand, room: Demand) -> bool:
    return demand.cores <= room.cores and demand.memory <= room.memory
