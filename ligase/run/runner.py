"""One run, from opening the store to the report. The engine proper is not even imported if a receipt holds."""

from __future__ import annotations

import os
import signal
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress

from ligase.errors import LigaseError, UsageError
from ligase.kinds import scans
from ligase.run import cell, receipt, results
from ligase.run.keys import Preparer
from ligase.run.receipt import Receipt
from ligase.run.report import RunReport, StepRun, Tally
from ligase.run.request import Request, Stopped
from ligase.run.workspace import Workspace
from ligase.store.errors import StoreError
from ligase.store.provenance import Provenance, Run, moment
from ligase.store.scratch import Scratch
from ligase.version import build


def run(request: Request, workspace: Workspace) -> RunReport:
    began, before = time.monotonic(), scans.counts.copy()
    if request.worker:
        _require_company(request, workspace)
    try:
        with (
            _sharing(workspace) as tally,
            closing(Provenance(workspace.folder)) as provenance,
            _scratch(workspace) as scratch,
            cell.shown(request.progress) as progress,
        ):
            done, published = _logged(request._replace(progress=progress), workspace, provenance, scratch)
    except Stopped as stop:
        with suppress(KeyboardInterrupt):  # raised below, without the engine's frames
            signal.raise_signal(stop.args[0])  # now that all is put away, it does what it would have done
        raise KeyboardInterrupt from None
    counts = scans.counts - before
    return RunReport(
        done.steps,
        len(request.nodes) - len(done.steps),
        counts["hashed"],
        counts["canonicalised"],
        None if request.worker else request.results,
        published.unwritten,
        [*(tally.warnings if tally else ()), *_repairs(workspace), *done.notes, *published.notes],
        time.monotonic() - began,
        remote=request.graph.remote,
        store=tally,
        _graph=request.graph,
    )


def _logged(
    request: Request, workspace: Workspace, provenance: Provenance, scratch: Scratch
) -> tuple[Receipt, results.Published]:
    started, began = moment(time.time()), time.monotonic()

    def log(outcome: str, worked: Sequence[StepRun] = (), *counts: int) -> None:
        seconds, asked = time.monotonic() - began, len(request.nodes)
        run = Run(request.pipeline, started, seconds, build(), request.jobs, outcome, asked, *counts)
        provenance.log(run, [(step.step, step.label, step.outcome, step.key, step.canonical) for step in worked])

    try:
        done, published = _run(request, workspace, provenance, scratch)
    except (LigaseError, KeyboardInterrupt) as error:
        with suppress(StoreError):
            log("refused" if isinstance(error, LigaseError) else "interrupted")
        raise
    worked = [step for step in done.steps if step.outcome != "cached"]
    failed = sum(step.outcome == "failed" for step in worked)
    outcome = "failed" if failed or published.unwritten else "ok"
    try:
        log(outcome, worked, len(worked) - failed, len(done.steps) - len(worked), failed)
    except StoreError as error:  # each step has its own record already
        done.notes.append(f"this run could not be added to the log of runs: {error}")
    return done, published


def _run(
    request: Request, workspace: Workspace, provenance: Provenance, scratch: Scratch
) -> tuple[Receipt, results.Published]:
    graph, name = request.graph, request.pipeline
    preparer = Preparer(workspace.project, workspace.folder, workspace, request.budgets[0])
    whole = len(request.nodes) == len(graph.nodes) and not request.worker
    held = receipt.held(workspace, name) if whole and not request.forced else None
    outline = receipt.outline(graph, request.nodes, preparer) if held else None
    if held and outline and (done := receipt.redeem(held, outline, graph, workspace)):
        inputs = results.Inputs(graph, outline.named)
        return done, results.publish(request, inputs, done.results, workspace, withdraw=True, final=True)

    from ligase.run.resolver import Resolver
    from ligase.run.session import conduct

    resolver = Resolver(workspace, graph, request.nodes, preparer)
    if not held:  # after the check, which should come before any tool is probed
        outline = receipt.outline(graph, request.nodes, preparer)
    inputs = results.Inputs(graph, outline.named if outline else ())
    workspace.cache.put("receipts", workspace.name_of(name), None)  # the history is about to be this run's
    steps, wanted, published, notes = conduct(request, inputs, workspace, resolver, provenance, scratch)
    done = Receipt(steps, wanted, notes)
    if whole and outline and all(step.outcome != "failed" for step in steps):
        with suppress(LigaseError):  # an input that has gone since
            receipt.issue(workspace, name, outline, done)
    return done, published


def _require_company(request: Request, workspace: Workspace) -> None:
    """A worker that cannot meet the others would do all the work alone, and look like a success."""
    if request.forced:
        raise UsageError("a worker cannot be forced: each one would run the steps again. Use --force in a plain run")
    if not (shared := workspace.shared):
        raise UsageError(
            "a worker divides its work with others through a shared store, and there is none. "
            "Give --store, or set url under [store] in ligase.toml"
        )
    if not shared.replace("workers", "greeting", True):
        shared.close()
        raise StoreError(f"a worker needs its store, and {shared.trouble()}")


@contextmanager
def _sharing(workspace: Workspace) -> Iterator[Tally | None]:
    if not (shared := workspace.shared):
        yield None
        return
    from ligase.run.tallies import complete

    with closing(shared):
        yield workspace.tally
        complete(workspace.tally, shared)


@contextmanager
def _scratch(workspace: Workspace) -> Iterator[Scratch]:
    try:
        scratch = Scratch(workspace.folder)
    except OSError as error:
        raise StoreError(f"cannot write to {workspace.folder}: {error.strerror}") from None
    workspace.pins = scratch.pins
    try:
        yield scratch
    finally:
        workspace.pins = None
        with suppress(StoreError):  # every step is in already; the rest only saves time
            workspace.cache.flush()
        scratch.close()


def _repairs(workspace: Workspace) -> Iterator[str]:
    if workspace.cache.was_damaged:
        workspace.cache.was_damaged = False
        yield f"{os.path.relpath(workspace.folder)}/cache.sqlite was damaged, and has been started again"
    for name in workspace.damaged:
        yield f"the stored object {name[:12]} was damaged, and has been dropped"
