"""Delete the stored objects that no pipeline reaches, and workers' spent caches. Provenance and results are kept.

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
from ligase.run import upkeep, worker_caches
from ligase.run.worker_caches import Swept
from ligase.run.workspace import Workspace
from ligase.units import parse_size

extend = loading.extend


def main(args: Namespace) -> int:
    max_size = None if args.max_size is None else 0 if args.max_size == "0" else parse_size(args.max_size)
    here = os.getcwd()
    loading.enter(args, or_store=True)
    os.chdir(here)
    current = _current(args) if args.pipeline or os.path.isfile(loading.DEFAULT) else {}
    workspace = Workspace(*settings.current()[:2])
    done = upkeep.collect(workspace, current, intermediates=args.intermediates, max_size=max_size, dry_run=args.dry_run)
    swept = _sweep(workspace, args.dry_run)
    if args.json:
        print_json({**done._asdict(), "workers": swept})
        return 0
    spared = f" {done.in_use:,} more would have gone, but a run is using them." if done.in_use else ""
    verb = "Would delete" if done.dry_run else "Deleted"
    print(f"{verb} {units.objects(done.deleted)}, leaving {units.objects(done.kept)}.{spared}")
    if swept.deleted:
        print(f"{verb} {_caches(swept.deleted)} ({units.size(swept.bytes)}).")
    if swept.in_use:
        print(f"Kept {_caches(swept.in_use)}, which may be in use.")
    if swept.needed:
        remedy = "Try `ligase store push` first" if settings.current().store else "Name that with --store"
        print(f"Kept {_caches(swept.needed)}, with what may not be in the shared store. {remedy}.")
    return 0


def _sweep(workspace: Workspace, dry_run: bool) -> Swept:
    if not worker_caches.within(workspace.folder):
        return Swept()
    from ligase.run import pushing
    from ligase.store import shared

    return pushing.sweep_workers(workspace.project, workspace.folder, shared.current(), dry_run=dry_run)


def _caches(count: int) -> str:
    return "1 worker's cache" if count == 1 else f"{count:,} workers' caches"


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
