"""Check a pipeline, then run the steps that the cache does not have.

Usage:
  run [options] [<pipeline>]

Arguments:
  <pipeline>  The pipeline's file (default: pipeline.py).

Options:
  -j N, --jobs=N  How many cores to use (default: all that are allowed).
  --memory=SIZE  The memory that steps' memory= may add up to, such as 64G (default: all that is allowed).
  --results=DIR  Where to put the outputs (default: results, beside the pipeline).
  --dask=ADDRESS  Run the steps on the workers of this Dask scheduler. Its --scheduler-file will also do.
  --lease=TIME  How long a silent worker keeps its steps, such as 90s or 5m (default: 2m).
  -n, --dry-run  Say what would run and why, and run nothing.
"""

from __future__ import annotations

import gc
import os
import sys
from argparse import SUPPRESS, ArgumentParser, Namespace
from collections.abc import Callable
from contextlib import ExitStack, redirect_stdout

from ligase.cli import loading, progress
from ligase.cli.output import print_json
from ligase.errors import UsageError
from ligase.run import wording
from ligase.run.request import Worker

_BARE = "*"


def extend(parser: ArgumentParser) -> None:
    # Each first is only for the help, as argparse has no way to show a value that must follow `=`.
    again = "Run again although cached: every step, or that one. Repeatable."
    parser.add_argument("--force[=STEP]", action="store_true", help=again)
    parser.add_argument("--force", action="append", default=[], help=SUPPRESS)
    shared = "Divide the steps with other workers, through the shared store."
    parser.add_argument("--worker[=NAME]", action="store_true", help=shared)
    parser.add_argument("--worker", help=SUPPRESS)
    repeatable = {
        "--until": ("STEP", "Run only this step, and what it needs."),
        "--sample": ("NAME", "Run only this sample's steps."),
    }
    for flag, (value, text) in repeatable.items():
        parser.add_argument(flag, action="append", default=[], metavar=value, help=f"{text} Repeatable.")
    loading.extend(parser)


def prepare(argv: list[str]) -> list[str]:
    """These take a value only after `=`, so that they do not take the pipeline's file for one."""
    return [f"{word}={_BARE}" if word in ("--force", "--worker") else word for word in argv]


def main(args: Namespace) -> int:
    if args.worker is None:
        if args.lease is not None:
            raise UsageError("--lease is for a worker. Add --worker, or leave it out")
        return _run(args)
    from ligase.cli import worker

    with ExitStack() as stack:
        this = worker.of(args, None if args.worker == _BARE else args.worker)
        return _run(args, this, lambda: worker.move_in(this, args, stack))


def _run(args: Namespace, worker: Worker | None = None, settle: Callable[[], None] = lambda: None) -> int:
    if _BARE in args.force and args.pipeline and not os.path.exists(args.pipeline):
        raise UsageError(f"there is no {args.pipeline}. To force one step, write --force={args.pipeline}")
    jobs = loading.jobs(args)
    here = os.getcwd()
    results = os.path.abspath(args.results) if args.results else "results"
    dask = os.path.abspath(args.dask) if args.dask and args.dask.endswith(".json") else args.dask
    pipe = loading.load(args, settle)
    if dask is None:
        gc.disable()  # the engine makes next to no cycles, and looking for them is a quarter of a large run
    force = _BARE in args.force or args.force
    if args.dry_run:
        with redirect_stdout(sys.stderr):  # a step's body may print
            plan = pipe.plan(jobs=jobs, force=force, until=args.until, samples=args.sample)
        if args.json:
            print_json(plan)
        else:
            print(wording.planned(plan))
        return 0
    with redirect_stdout(sys.stderr), progress.shown(sys.stderr) as display:
        report = pipe.run(
            jobs,
            memory=args.memory,
            force=force,
            until=args.until,
            samples=args.sample,
            results=results,
            progress=display,
            executor=dask,
            worker=worker,
        )
    if trouble := wording.trouble(report):
        print(trouble, file=sys.stderr)
    if args.json:
        print_json(report)
    else:
        print(wording.summary(report, here))
    return 0 if report.ok else 1
