"""Delete the stored objects that no pipeline reaches. Provenance and the results folder are never touched.

Usage:
  gc [options] [<pipeline>]

Arguments:
  <pipeline>  The pipeline's file (default: pipeline.py, if there is one).

Options:
  --intermediates  Delete all but the pipelines' outputs. They are made again only when a step needs them.
  --max-size=SIZE  Delete only until this is left, such as 50G: the unreached, then intermediates, then outputs.
  -n, --dry-run  Say what would be deleted.
"""

import os
import sys
from argparse import Namespace

from ligase import settings, units
from ligase.cli import loading
from ligase.cli.output import print_json
from ligase.errors import LigaseError, UsageError
from ligase.run import upkeep
from ligase.run.workspace import Workspace
from ligase.units import parse_size

extend = loading.extend


def main(args: Namespace) -> int:
    max_size = None if args.max_size is None else 0 if args.max_size == "0" else parse_size(args.max_size)
    here = os.getcwd()
    loading.enter(args)
    os.chdir(here)
    current = _current(args) if args.pipeline or os.path.isfile(loading.DEFAULT) else {}
    workspace = Workspace(*settings.current()[:2])
    done = upkeep.collect(workspace, current, intermediates=args.intermediates, max_size=max_size, dry_run=args.dry_run)
    if args.json:
        print_json(done)
        return 0
    spared = f" {done.in_use:,} more would have gone, but a run is using them." if done.in_use else ""
    verb = "Would delete" if done.dry_run else "Deleted"
    print(f"{verb} {units.objects(done.deleted)}, leaving {units.objects(done.kept)}.{spared}")
    return 0


def _current(args: Namespace) -> dict[str, bool]:
    try:
        pipe = loading.load(args)
        plan = pipe.plan()
    except UsageError:
        raise
    except LigaseError as error:  # its inputs may well have been archived by the time that space is wanted
        cause = str(error).removeprefix("error: ").partition("\n")[0]
        print(f"warning: going by the pipeline's last run, as it could not run now: {cause}", file=sys.stderr)
        return {}
    finals = {output.node for output in pipe.graph.outputs}
    keyed = sorted(
        (node in finals, step.key) for node, step in zip(pipe.graph.nodes, plan.steps, strict=True) if step.key
    )
    return {key: final for final, key in keyed}
