"""Show what the cache holds, by what the last run of each pipeline needed.

Usage:
  status [<pipeline>]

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

extend = loading.add_cache


def main(args: Namespace) -> int:
    folder = loading.enter(args)
    status = upkeep.status(Workspace(Path.cwd(), folder))
    if args.json:
        print_json(status)
        return 0
    rows = {
        "cache": status.cache,
        "pipelines": ", ".join(status.pipelines) or "none has run",
        "outputs": units.objects(status.outputs),
        "intermediates": units.objects(status.intermediates),
        "unreached": units.objects(status.unreached) + (", for `ligase store gc`" if status.unreached.objects else ""),
        "the rest": f"{units.size(status.other_bytes)} of databases, logs and derived inputs",
        "steps": f"{status.steps:,} cached, {status.records:,} in provenance",
        "running now": status.running or "nothing",
    }
    print("\n".join(f"{name:<15}{value}" for name, value in rows.items()))
    return 0
