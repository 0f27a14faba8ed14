"""Refuse what does not line up, and run nothing.

Usage:
  check [<pipeline>]

Arguments:
  <pipeline>  The pipeline's file (default: pipeline.py).
"""

import sys
from argparse import Namespace

from ligase.check.checker import Checker
from ligase.check.installed import missing_tools
from ligase.check.problems import report
from ligase.cli import loading
from ligase.cli.output import print_json
from ligase.units import counted

extend = loading.extend


def main(args: Namespace) -> int:
    graph = loading.load(args).graph
    checker = Checker(graph)
    problems, notes = checker.problems(), [note for _, note in checker.notes()]
    notes += missing_tools(graph)
    if args.json:
        print_json({"steps": len(graph.nodes), "problems": problems, "notes": notes})
        return 1 if problems else 0
    for note in notes:
        print(f"note: {note}")
    if problems:
        sys.stdout.flush()
        print(report(problems), file=sys.stderr)
        return 1
    print(f"ok: {counted(len(graph.nodes), 'step')} checked, and nothing refused")
    return 0
