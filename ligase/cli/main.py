"""Chooses the command, parses its arguments, and is the one place where an error becomes a message.

A command's module has a docopt docstring, `main(args) -> int`, and `extend(parser)` if it takes options that docopt
cannot express. Only the chosen module is imported: start-up is most of the time that a small job takes.
"""

from __future__ import annotations

import gc
import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from importlib import import_module
from types import ModuleType

from argopt import argopt

from ligase.errors import LigaseError
from ligase.version import __version__

COMMANDS = {
    "demo": "write an example pipeline and run it",
    "check": "refuse what does not line up; run nothing",
    "run": "check a pipeline, then run what is not cached",
    "why": "say which ingredient of a step has moved",
    "log": "show a step's command, output, time and memory",
    "graph": "print the pipeline as a Mermaid graph",
    "methods": "write up a pipeline, check its claims, or verify a bundle",
    "audit": "run a step twice, to see whether it repeats itself",
    "hash": "print the digest of what files mean",
    "diff": "say how two files differ in meaning",
    "inspect": "show what files are about",
    "store status": "show what the cache and the shared store hold",
    "store push": "send the shared store what it lacks",
    "store verify": "check stored objects against their names",
    "store gc": "delete stored objects that are not needed",
    "completion": "print a script that completes these commands in your shell",
}


def overview(whole: bool = False) -> ArgumentParser:
    """The parser that lists the commands. A `whole` one has their options too, and so imports them all."""
    parser = ArgumentParser(prog="ligase", description="Checked, cached computational-biology pipelines.")
    parser.add_argument("--version", action="version", version=f"ligase {__version__}")
    groups = {"": parser.add_subparsers(title="commands", metavar="COMMAND", required=True)}
    for command, summary in COMMANDS.items():
        group, _, name = command.rpartition(" ")
        if group not in groups:
            members = ", ".join(c.split()[1] for c in COMMANDS if c.startswith(f"{group} "))
            groups[group] = groups[""].add_parser(group, help=members).add_subparsers(metavar="COMMAND", required=True)
        parents = [parser_of(command)[1]] if whole else []
        groups[group].add_parser(name, help=summary, description=summary, parents=parents, add_help=not whole)
    return parser


def parser_of(command: str) -> tuple[ModuleType, ArgumentParser]:
    module = import_module("ligase.cli." + command.replace(" ", "_"))
    parser: ArgumentParser = argopt(module.__doc__, prog=f"ligase {command}", allow_abbrev=False)
    listed = (module.__doc__ or "").partition("\nOptions:")[2]
    for actions in (parser._actions, parser._optionals._group_actions):  # argopt passes them through a set
        actions.sort(key=lambda action: listed.find(f" {action.option_strings[-1]}") if action.option_strings else -1)
    if hasattr(module, "extend"):
        module.extend(parser)
    parser.add_argument("--json", action="store_true", help="Print the result as JSON, and nothing else.")
    parser.add_argument("--debug", action="store_true", help="Show Ligase's own frames in a traceback.")
    return module, parser


def _parse(argv: Sequence[str]) -> tuple[ModuleType, Namespace]:
    words = next((w for w in map(str.split, COMMANDS) if w == list(argv[: len(w)])), None)
    if words is None:
        listing = overview()
        listing.parse_args(argv or ["--help"])
        listing.error("the command comes first")
    module, parser = parser_of(" ".join(words))
    rest = list(argv[len(words) :])
    if hasattr(module, "prepare"):
        rest = module.prepare(rest)
    return module, parser.parse_args(rest) if "--" in rest else parser.parse_intermixed_args(rest)


def main(argv: Sequence[str]) -> int:
    """Run one command, and return its exit status."""
    debug = "--debug" in argv
    try:
        module, args = _parse(argv)
        status: int = module.main(args)
        sys.stdout.flush()
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return 130
    except BrokenPipeError:
        # The reader has what it wants (`| head`). Without this, Python fails again as it flushes on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except Exception as error:
        if debug:
            raise
        from ligase.cli.faults import describe

        print(describe(error), file=sys.stderr)
        return error.status if isinstance(error, LigaseError) else 2
    return status


def script() -> None:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="surrogateescape")  # type: ignore[union-attr]  # a file's name may be any bytes
    # A pipeline's graph is a great many objects that live to the end: there is little to collect, and no need to free
    # them one by one on the way out.
    gc.set_threshold(100_000)
    status = main(sys.argv[1:])
    gc.freeze()
    sys.exit(status)
