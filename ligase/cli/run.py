"""Check a pipeline, then run the steps that the cache does not have.

Usage:
  run [options] [<pipeline>]

Arguments:
  <pipeline>  The pipeline's file (default: pipeline.py).

Options:
  -j N, --jobs=N  How many cores to use (default: all that are allowed).
  --memory=SIZE  The memory that steps' memory= may add up to, such as 64G (default: all that is allowed).
  --results=DIR  Where to put the outputs (default: results, beside the pipeline).
  -n, --dry-run  Say what would run and why, and run nothing.
"""

from __future__ import annotations

import gc
import os
import sys
from argparse import SUPPRESS, ArgumentParser, Namespace
from contextlib import redirect_stdout

from ligase.cli import loading, progress, run_report
from ligase.cli.output import print_json
from ligase.errors import UsageError

_EVERY_STEP = "*"


def extend(parser: ArgumentParser) -> None:
    # The first is only for the help, as argparse has no way to show a value that must follow `=`.
    again = "Run again although cached: every step, or that one. Repeatable."
    parser.add_argument("--force[=STEP]", action="store_true", help=again)
    parser.add_argument("--force", action="append", default=[], help=SUPPRESS)
    repeatable = {
        "--until": ("STEP", "Run only this step, and what it needs."),
        "--sample": ("NAME", "Run only this sample's steps."),
    }
    for flag, (value, text) in repeatable.items():
        parser.add_argument(flag, action="append", default=[], metavar=value, help=f"{text} Repeatable.")
    loading.extend(parser)


def prepare(argv: list[str]) -> list[str]:
    """`--force` takes a value only after `=`, so that it does not take the pipeline's file for a step."""
    return [f"--force={_EVERY_STEP}" if word == "--force" else word for word in argv]


def main(args: Namespace) -> int:
    if _EVERY_STEP in args.force and args.pipeline and not os.path.exists(args.pipeline):
        raise UsageError(f"there is no {args.pipeline}. To force one step, write --force={args.pipeline}")
    jobs = loading.jobs(args)
    here = os.getcwd()
    results = os.path.abspath(args.results) if args.results else "results"
    pipe = loading.load(args)
    gc.disable()  # the engine makes next to no cycles, and looking for them is a quarter of a large run
    force = _EVERY_STEP in args.force or args.force
    if args.dry_run:
        with redirect_stdout(sys.stderr):  # a step's body may print
            plan = pipe.plan(jobs=jobs, force=force, until=args.until, samples=args.sample)
        if args.json:
            print_json(plan)
        else:
            print(run_report.planned(plan))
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
        )
    if trouble := run_report.trouble(report):
        print(trouble, file=sys.stderr)
    if args.json:
        print_json(report)
    else:
        print(run_report.summary(report, here))
    return 0 if report.ok else 1
