"""Show what the cache holds, by what the last run of each pipeline needed, and whether the shared store answers.

Usage:
  status [<pipeline>]

Arguments:
  <pipeline>  A pipeline's file, or its folder (default: the working directory).
"""

from argparse import Namespace
from pathlib import Path

from ligase import settings, units
from ligase.cli import loading
from ligase.cli.output import print_json
from ligase.run import pushing, upkeep
from ligase.run.workspace import Workspace
from ligase.store.shared.backends import INSTALL

extend = loading.add_cache


def main(args: Namespace) -> int:
    folder = loading.enter(args, or_store=True)
    local = upkeep.status(Workspace(Path.cwd(), folder)) if any(folder.glob("*.sqlite")) else None
    shared = pushing.status(settings.current().store)
    if args.json:
        print_json({**(local._asdict() if local else {}), "shared": shared})
    else:
        rows = (_local(local) if local else {"cache": f"{folder}, where nothing has run"}) | _shared(shared)
        print("\n".join(f"{name:<15}{value}" for name, value in rows.items()))
    return 1 if shared.trouble else 0


def _shared(status: pushing.SharedStatus) -> dict[str, object]:
    usable = ", ".join(name for name, there in status.backends.items() if there)
    rows: dict[str, object] = {"shared store": status.url or "none"}
    if status.trouble:
        rows["trouble"] = status.trouble
    elif status.objects:
        rows["it holds"] = f"{status.steps:,} steps and indexes, {units.objects(status.objects)}"
    return rows | {"backends": usable if all(status.backends.values()) else f"{usable}. Buckets need {INSTALL}"}


def _local(status: upkeep.StoreStatus) -> dict[str, object]:
    return {
        "cache": status.cache,
        "pipelines": ", ".join(status.pipelines) or "none has run",
        "outputs": units.objects(status.outputs),
        "intermediates": units.objects(status.intermediates),
        "unreached": units.objects(status.unreached) + (", for `ligase store gc`" if status.unreached.objects else ""),
        "the rest": f"{units.size(status.other_bytes)} of databases, logs and derived inputs",
        "steps": f"{status.steps:,} cached, {status.records:,} in provenance",
        "running now": status.running or "nothing",
    }
