"""Show a step's command, what it printed, its time and its peak memory, from the last time that it ran.

Usage:
  log [options] <step> [<pipeline>]

Arguments:
  <step>  The step's name.
  <pipeline>  The pipeline's file (default: pipeline.py).

Options:
  --sample=NAME  Only this sample's call, or the call of this label.
"""

from __future__ import annotations

import os
import shutil
import sys
import textwrap
from argparse import Namespace

from ligase import units
from ligase.cli import loading
from ligase.cli.output import print_json
from ligase.errors import UsageError
from ligase.run.logs import StepLog
from ligase.run.report import subject
from ligase.words import abridge

extend = loading.extend


def main(args: Namespace) -> int:
    here = os.getcwd()
    every = loading.load(args).logs(args.step)
    logs = [log for log in every if args.sample is None or args.sample in (log.sample, log.label)]
    if not logs:
        known = abridge(filter(None, (log.label or log.sample for log in every)), 12)
        raise UsageError(f"`{args.step}` has no call for {args.sample!r}" + (f". It has {known}" if known else ""))
    if args.json:
        print_json(logs)
        return 0
    for number, log in enumerate(logs):
        print("\n" * bool(number) + _heading(log, here))
        if log.log:
            with open(log.log, errors="replace") as printed:
                shutil.copyfileobj(printed, sys.stdout)
    return 0


def _heading(log: StepLog, here: str) -> str:
    title = subject(log.step, log.label)
    if log.outcome == "not run":
        return f"{title} has not run"
    unseen = "something, which is in the cache of the machine that ran it" if log.log_elsewhere else "nothing"
    rows = [
        ("error", log.error),
        ("command", textwrap.dedent(log.command).strip() if log.command else "(Python)"),
        ("time", f"{units.duration(log.seconds or 0)}, and {units.duration(log.cpu_seconds or 0)} of CPU"),
        ("memory", f"{units.size(log.peak_bytes or 0)} at the peak of its largest process"),
        ("attempts", log.attempts > 1 and str(log.attempts)),
        ("output", "\n".join(str(path).removeprefix(here + "/") for path in log.outputs)),
        ("printed", "what follows" if log.log else unseen),
    ]
    lines = [f"  {name:<10}" + text.replace("\n", "\n" + " " * 12) for name, text in rows if text]
    return "\n".join([f"{title} {log.outcome}" + (f" at {log.started}" if log.started else ""), *lines])
