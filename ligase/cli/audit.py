"""Run each call of a step twice, and say whether it repeats itself. Exits 1 if it does not.

Usage:
  audit [options] <step> [<pipeline>]

Arguments:
  <step>  The step's name.
  <pipeline>  The pipeline's file (default: pipeline.py).

Options:
  -j N, --jobs=N  How many cores to use (default: all that are allowed).
"""

import sys
from argparse import Namespace
from contextlib import redirect_stdout

from ligase.cli import loading, progress
from ligase.cli.output import print_json

extend = loading.extend


def main(args: Namespace) -> int:
    jobs = loading.jobs(args)
    pipe = loading.load(args)
    with redirect_stdout(sys.stderr), progress.shown(sys.stderr) as display:
        report = pipe.audit(args.step, jobs=jobs, progress=display)
    if args.json:
        print_json(report)
    else:
        print(report)
    return int(report.verdict == "not reproducible")
