"""Say which ingredient of a step has moved: why it would run now, or else why it ran the last time.

Usage:
  why [options] <step> [<pipeline>]

Arguments:
  <step>  The step's name.
  <pipeline>  The pipeline's file (default: pipeline.py).

Options:
  --sample=NAME  Only this sample's call.
"""

from argparse import Namespace

from ligase.cli.loading import extend, load
from ligase.cli.output import print_json
from ligase.errors import UsageError
from ligase.words import abridge

__all__ = ["extend", "main"]

_VERDICTS = {"run": "will run", "maybe": "may run", "cached": "is up to date"}


def main(args: Namespace) -> int:
    pipeline = load(args)
    pipeline.select(args.step)
    steps = [step for step in pipeline.plan().steps if step.step == args.step]
    if args.sample is not None:
        known = [step.sample for step in steps if step.sample is not None]
        if args.sample not in known:
            has = f"It has {abridge(dict.fromkeys(known))}" if known else "It is not run for single samples"
            raise UsageError(f"step `{args.step}` has no sample {args.sample!r}. {has}.")
        steps = [step for step in steps if step.sample == args.sample]
    if args.json:
        print_json({"steps": steps})
        return 0

    # A cohort's samples mostly move for one reason, which is then given once.
    groups: dict[tuple[str, ...], list[str | None]] = {}
    for step in steps:
        reasons = step.last_reasons if step.outcome == "cached" else step.reasons
        groups.setdefault((step.outcome, *reasons), []).append(step.label)
    for (outcome, *reasons), labels in groups.items():
        named = [label for label in labels if label]
        which = f" ({abridge(named)})" if named else f" ({len(labels):,} calls)" if len(labels) > 1 else ""
        lead = "" if not reasons else ". It last ran because:" if outcome == "cached" else ":"
        print(f"{args.step}{which} {_VERDICTS[outcome]}{lead}", *reasons, sep="\n  ")
    return 0
