"""The cores and the memory that a run may use, and the jobs that are waiting for them."""

from __future__ import annotations

import heapq
import os
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from pathlib import PurePath
from typing import Generic, NamedTuple, TypeVar

from ligase.graph.nodes import Node
from ligase.units import available_cores

T = TypeVar("T")


class Demand(NamedTuple):
    cores: int = 1
    memory: int = 0


def demand_of(node: Node) -> Demand:
    """A step's cores are its `lg.Cores` parameter, or else one called `threads`."""
    cores = node.params.get(node.step.cores or "threads")
    return Demand(max(cores, 1) if type(cores) is int else 1, node.step.memory or 0)


def available_memory() -> int:
    """The machine's memory, or what a container or a batch system has allowed this process if that is less."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for variable, times in (("SLURM_MEM_PER_NODE", 1), ("SLURM_MEM_PER_CPU", available_cores())):
        if (megabytes := os.environ.get(variable, "")).isdecimal() and int(megabytes):  # 0 is all that the node has
            limits.append(int(megabytes) * times << 20)
    with suppress(OSError), open("/proc/self/cgroup") as lines:
        for _, controllers, group in (line.rstrip("\n").split(":", 2) for line in lines):
            name = {"": "memory.max", "memory": "memory.limit_in_bytes"}.get(controllers)
            for level in (PurePath(group), *PurePath(group).parents) if name else ():
                with suppress(OSError, ValueError), open(f"/sys/fs/cgroup/{controllers}/{level}/{name}") as file:
                    limits.append(int(file.read()))
    return min(limits)


class Budget(Generic[T]):
    """Gives out the earliest job that fits. One that is larger than the whole budget fits when nothing else runs."""

    def __init__(self, cores: int, memory: int) -> None:
        self.total = self.free = Demand(cores, memory)
        self.waiting = 0
        self._queues: dict[Demand, list[tuple[int, int, T]]] = {}
        self._arrivals = count()

    def within(self, demand: Demand) -> Demand:
        too_large = demand.cores > self.total.cores or demand.memory > self.total.memory
        return self.total if too_large else demand

    def add(self, job: T, demand: Demand, rank: int) -> None:
        heapq.heappush(self._queues.setdefault(demand, []), (rank, next(self._arrivals), job))
        self.waiting += 1

    def next(self) -> T | None:
        """A job that there is room for. It takes no room until it is charged."""
        cores, memory = self.free
        fitting = [queue for need, queue in self._queues.items() if queue and need[0] <= cores and need[1] <= memory]
        if not fitting:
            return None
        self.waiting -= 1
        return heapq.heappop(min(fitting, key=lambda queue: queue[0][:2]))[2]

    def next_of(self, demand: Demand, suits: Callable[[T], bool]) -> T | None:
        """The earliest job with this demand, if it suits, whether or not there is room."""
        queue = self._queues.get(demand)
        if not (queue and suits(queue[0][2])):
            return None
        self.waiting -= 1
        return heapq.heappop(queue)[2]

    def charge(self, demand: Demand) -> None:
        self.free = Demand(self.free.cores - demand.cores, self.free.memory - demand.memory)

    def refund(self, demand: Demand) -> None:
        self.free = Demand(self.free.cores + demand.cores, self.free.memory + demand.memory)
