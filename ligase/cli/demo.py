"""Write the HIV-1 drug resistance example into a folder, run it, and print its calls and its methods.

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
from ligase.check import problems
from ligase.cli import loading, progress
from ligase.cli.output import print_json
from ligase.demo.simulation import POL_ONLY
from ligase.pipeline import Pipeline
from ligase.run import wording


def main(args: Namespace) -> int:
    here, folder = os.getcwd(), Path(args.folder or "ligase-demo")
    demo.write(folder)

    def load(*settings: str) -> Pipeline:
        return loading.load(
            Namespace(pipeline=os.path.join(here, folder), cache=None, store=None, remote=None, set=settings)
        )

    pipe = load()
    if not args.json:
        tools = dict.fromkeys(tool for node in pipe.graph.nodes for tool in node.step.tools if tool != "hivdb")
        instead = f", in place of the programs {', '.join(demo.PROGRAMS)}" if "mappy" in tools else ""
        print("HIV-1 drug resistance from simulated reads. For research, not for clinical decisions.")
        _heading(f"A run, with {', '.join(tools)}{instead}")
    with progress.shown(sys.stderr) as display:
        report = pipe.run(progress=display)
    if trouble := wording.trouble(report):
        print(trouble, file=sys.stderr)
    if args.json:
        print_json(report)
        return 0 if report.ok else 1
    print(wording.summary(report, here))
    if not report.ok:
        return 1

    for step in report.steps:
        if step.step == "cohort_table" and step.output:
            _heading("The calls, with each drug's HIVdb score")
            print(*demo.calls(step.output), sep="\n")
    _heading("A second run")
    print(pipe.run())
    _heading(f"A mix-up: a reference of pol alone (--set reference={POL_ONLY}) is refused before anything runs")
    print(problems.report(load(f"reference={POL_ONLY}").errors()))
    _heading("What `ligase methods` writes")
    print(load().methods())
    _heading("Next")
    print(f"Open {folder / 'results/picture.svg'}, read {folder / 'pipeline.py'}, and find s2's N155H with:")
    print(f"  ligase run {shlex.quote(str(folder))} --set mixture=0.05")
    return 0


def _heading(text: str) -> None:
    print(f"\n== {text}\n", flush=True)
