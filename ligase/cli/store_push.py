"""Send the shared store the steps, provenance and pins that the cache has and it lacks.

Usage:
  push [<pipeline>]

Arguments:
  <pipeline>  A pipeline's file, or its folder (default: the working directory).
"""

import sys
from argparse import Namespace
from pathlib import Path

from ligase import units
from ligase.cli import loading
from ligase.cli.output import print_json
from ligase.errors import UsageError
from ligase.run import pushing
from ligase.store import shared
from ligase.words import abridge

extend = loading.add_cache


def main(args: Namespace) -> int:
    folder = loading.enter(args, or_store=True)
    if not (store := shared.current()):
        raise UsageError("there is no shared store to push to. Give --store, or set url under [store] in ligase.toml")
    done = pushing.push(Path.cwd(), folder, store)
    if done.trouble:
        print(f"error: {done.trouble}", file=sys.stderr)
    if args.json:
        print_json(done)
    elif done.published or not done.trouble:
        print("\n".join([*(f"note: {note}" for note in _notes(done)), _summary(done)]))
    return 1 if done.trouble else 0


def _notes(done: pushing.Pushed) -> list[str]:
    notes = list(done.faults)
    if done.diverged:
        steps = abridge([f"`{step}`" for step in dict.fromkeys(done.diverged)])
        notes.append(f"the store keeps another result for {len(done.diverged):,} of the calls of {steps}")
    if done.incomplete:
        notes.append(f"{done.incomplete:,} could not be sent, as an output or its provenance is no longer in the cache")
    return notes


def _summary(done: pushing.Pushed) -> str:
    pins = f" Offered {done.pins:,} pins and replies." if done.pins else ""
    return (
        f"Published {units.counted(done.published, 'step')} to {done.url}, with "
        f"{units.objects(done.sent)}. It had {done.present:,} already.{pins}"
    )
