"""Read every stored object and both databases. A damaged object is deleted, and is made again when it is needed.

Usage:
  verify [<pipeline>]

Arguments:
  <pipeline>  A pipeline's file, or its folder (default: the working directory).
"""

from argparse import Namespace
from pathlib import Path

from ligase import units
from ligase.cli import loading
from ligase.cli.output import print_json
from ligase.run import upkeep
from ligase.run.workspace import Workspace
from ligase.units import available_cores

extend = loading.add_cache


def main(args: Namespace) -> int:
    folder = loading.enter(args)
    found = upkeep.verify(Workspace(Path.cwd(), folder), available_cores())
    if args.json:
        print_json(found)
    else:
        verdict = f"{len(found.damaged):,} damaged, and deleted. A run will make again what it needs"
        lines = [*(f"damaged  {name}" for name in found.damaged), *found.faults]
        print("\n".join([*lines, f"Read {units.objects(found.checked)}: {verdict if found.damaged else 'all sound'}."]))
    return 1 if found.damaged or found.faults else 0
