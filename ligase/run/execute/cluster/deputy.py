"""A worker process on a machine of the cluster.

Before each attempt it gets the files and checks the machine against the key, and afterwards it puts the outputs in the
shared store. Without a store, it must see the run's cache, and stores its outputs there as a local worker would.
"""

from __future__ import annotations

import gc
import importlib
import os
import pickle
import signal
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from typing import NoReturn

from ligase import settings
from ligase.errors import LigaseError
from ligase.run.execute import channel
from ligase.run.execute.attempt import STOPPING, Attempt, Outcome
from ligase.run.execute.cluster.footing import Ground
from ligase.run.execute.cluster.holdings import Held, Holdings
from ligase.run.execute.cluster.order import Done, Lacking, Lost, Order, Reply, Run, Unfit
from ligase.run.execute.worker import Ends, Site, Worker, serve
from ligase.run.keys.needs import Difference, Mirror
from ligase.store import shared
from ligase.store.objects import remove
from ligase.version import build

_LONGEST_LOG = 4 << 20
_SIGNALS_APART = 1.0


def main(built: str, home: str, machine: str, project: str, cache: str, scratch: str, store: str) -> NoReturn:
    run, fault = Run(project, cache, scratch, store or None), None
    if build() != built:
        fault = f"its Ligase has changed from {built} to {build()} since it was started. Start it again"
    elif not (store or os.path.isdir(scratch)):
        fault = f"it cannot see the cache, {cache}. Give the run a shared store that it can reach, with --store"
    os.chdir(home)
    settings.configure(cache=home)
    site = Site(project, cache, scratch, f"{os.urandom(4).hex()}-")
    site = Site(project, home, home) if store or fault else site
    serve(site, Ends(3, 4, 5, 6), work=lambda worker, ends: _Deputy(worker, run, home, machine, fault).work(ends))


class _Deputy:
    def __init__(self, worker: Worker, run: Run, home: str, machine: str, fault: str | None) -> None:
        self._worker, self._run, self._home, self._fault = worker, run, home, fault
        worker.refuge = f"{run.cache}/rescued"  # `home` is deleted when the run ends
        self._ground = Ground(run.project, f"{home}/mirrors/{os.getpid()}", home, machine)
        self._holdings: Holdings | None = None
        self._told_to_stop = threading.Event()
        for number in STOPPING:
            signal.signal(number, lambda *_: self._told_to_stop.set())

    def work(self, ends: Ends) -> None:
        inbox = channel.Inbox(ends.requests)
        while True:
            for message in inbox.receive():
                os.chdir(self._home)
                try:
                    reply = Unfit(self._fault, for_all=True) if self._fault else self._carry_out(pickle.loads(message))
                except (LigaseError, OSError) as error:
                    reply = Unfit(str(error))
                channel.send(ends.replies, pickle.dumps(reply, pickle.HIGHEST_PROTOCOL))
                self._worker.folder.clear()
                if self._holdings:
                    self._holdings.let_go()

    def _carry_out(self, order: Order) -> Reply:
        run, ground = self._run, self._ground
        store = shared.at(run.store) if run.store else None
        holdings = self._holdings = self._holdings or Holdings(self._home, store, order.secret)
        sees = ground.sees_project(order)
        cargo = {**order.inputs, **{path: each for path, each in order.files.items() if each and not sees}}
        held = holdings.gather(cargo, order.enclosed)
        if lacking := [path for path in cargo if path not in held]:
            return Lacking(lacking)
        mirror = Mirror(run.project) if sees else ground.mirror(order.files, held)
        footing = order.needs and ground.footing(order.needs, mirror)
        if footing and footing.differences:
            return Unfit("; ".join(map(_told, footing.differences[:3])), footing.differences[0])
        attempt = _here(order, held, mirror, footing.variables if footing else os.environ)
        if footing and not isinstance(attempt.work, str):
            attempt = attempt._replace(covered=attempt.covered | footing.found.covered)
        self._worker.project = mirror.root + run.project
        self._worker.stand_ins = {held[path].path for path, each in cargo.items() if each.sealed}
        outcome = self._worker.perform(attempt)
        # A batch system that ends the job signals each of its processes, and may get to the step before it does to us.
        if outcome.error and self._told_to_stop.wait(_SIGNALS_APART if "SIGTERM" in outcome.error else 0):
            self._told_to_stop.clear()
            return Lost()
        if footing and (moved := footing.found.moved()):
            ground.discard(mirror)
            name = moved.removeprefix(self._worker.project + "/")
            if not outcome.final:
                outcome = outcome._replace(error=f"{name} changed while it ran, so the result was not kept", final=True)
        return self._published(outcome, holdings) if run.store else Done(outcome)

    def _published(self, outcome: Outcome, holdings: Holdings) -> Done:
        log = _taken(f"{self._home}/logs/{outcome.log}") if outcome.log else b""
        if not outcome.error:
            try:
                holdings.publish([name for stored in outcome.outputs.values() for name in stored.names])
            except (LigaseError, OSError) as error:
                outcome = outcome._replace(error=f"its output could not be put in the shared store: {error}")
        outputs = {field: each._replace(stamps=("",) * len(each.names)) for field, each in outcome.outputs.items()}
        return Done(outcome._replace(outputs=outputs), log)


def _here(order: Order, held: Mapping[str, Held], mirror: Mirror, variables: Mapping[str, str]) -> Attempt:
    """The attempt, with the paths that things have on this machine."""
    attempt, work = order.attempt, order.attempt.work
    covered = set(mirror.moved(attempt.covered))
    if isinstance(work, str):
        work = mirror.moved(work)
    elif order.needs:
        from ligase.run.execute.cluster.functions import Sent

        assert isinstance(work, Sent)
        _import(work.imports)
        work = work._replace(program=held[work.program].path, mirror=mirror)
        covered.add(work.program)

    def place(path: str, how: str) -> str:
        return mirror.root + path if how in ("copy", "folder") else held[path].path

    keyed = order.needs.variables if order.needs else {}
    assigned = {name: mirror.moved(value) for name, value in (attempt.environment or {}).items() if name not in keyed}
    return attempt._replace(
        work=work,
        environment={**variables, **assigned},
        placed=tuple(each._replace(sources=tuple(place(s, each.how) for s in each.sources)) for each in attempt.placed),
        watched=tuple(each._replace(**held[each.path]._asdict()) for each in attempt.watched),
        reference=attempt.reference and held[attempt.reference].path,
        covered=frozenset(covered),
    )


def _import(modules: frozenset[str]) -> None:
    """Once, and not in each step's child. A step that cannot import one says so itself."""
    for name in modules - sys.modules.keys():
        with suppress(Exception):
            importlib.import_module(name)
    gc.collect()
    gc.freeze()  # or the child would look through all of ours for files to close


def _told(difference: Difference) -> str:
    label, keyed, found = difference
    kind, _, name = label.partition(":")
    what = f"the {kind} {name}" if name else "the conda environment"
    if found is None:
        return f"it lacks {what}"
    if keyed is None:
        return f"it has {what}, which the step names and this machine lacks"
    if kind in ("tool", "package", "R package"):
        return f"it has {name} {found}, and this machine has {keyed}"
    return f"{what} is not the same there as here"


def _taken(log: str) -> bytes:
    """A log's text, or the two ends of a long one. The file is deleted."""
    with open(log, "rb") as file:
        text = file.read(_LONGEST_LOG // 2)
        if (left := os.path.getsize(log) - _LONGEST_LOG) > 0:
            file.seek(left, os.SEEK_CUR)
            text += f"\n[{left:,} bytes were left out here]\n".encode()
        text += file.read()
    remove(log)
    return text
