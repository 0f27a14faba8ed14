"""Write an example pipeline and its simulated reads into a folder, run it, and print the variants that it finds.

Usage:
  demo [<folder>]

Arguments:
  <folder>  Where to write it (default: ligase-demo). Files that are already there are kept.
"""

import os
import shlex
import sys
from argparse import Namespace
from pathlib import Path

from ligase import demo
from ligase.cli import loading, progress, run_report
from ligase.cli.output import print_json


def main(args: Namespace) -> int:
    here, folder = os.getcwd(), Path(args.folder or "ligase-demo")
    demo.write(folder)
    pipe = loading.load(Namespace(pipeline=str(folder), cache=None, set=[]))
    with progress.shown(sys.stderr) as display:
        report = pipe.run(progress=display)
    if trouble := run_report.trouble(report):
        print(trouble, file=sys.stderr)
    if args.json:
        print_json(report)
        return 0 if report.ok else 1
    print(run_report.summary(report, here))
    for step in report.steps:
        if step.step == "summary" and step.output:
            print(f"\n{step.output.read_text().expandtabs(10)}")
    print(f"Next, read {folder / 'pipeline.py'}, and try: ligase run {shlex.quote(str(folder))} --set threads=1")
    return 0 if report.ok else 1
