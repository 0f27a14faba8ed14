"""Print a script that completes Ligase's commands, options and files. In bash: eval "$(ligase completion bash)"

Usage:
  completion <shell>

Arguments:
  <shell>  bash; zsh, likewise, after compinit; fish, piped to `source`; or tcsh, saved and then sourced.
"""

import re
from argparse import SUPPRESS, Action, ArgumentParser, Namespace, _SubParsersAction
from collections.abc import Iterator

import shtab

from ligase.cli.main import overview
from ligase.cli.output import print_json

SHELLS = ("bash", "zsh", "fish", "tcsh")
_PATHS = {
    **dict.fromkeys(["file", "pipeline", "reference", "html", "bibtex"], shtab.FILE),
    **dict.fromkeys(["folder", "cache", "store", "results", "bundle", "verify", "crate"], shtab.DIRECTORY),
}
_EVERY_FILE = {"zsh": ('"(*):', '"*:'), "tcsh": ("'p/*/()/'", "'p/*/f/'")}
"""shtab's scripts for these complete only the first of `ligase diff`'s files."""


def extend(parser: ArgumentParser) -> None:
    next(action for action in parser._actions if action.dest == "shell").choices = SHELLS


def main(args: Namespace) -> int:
    parser = overview(whole=True)
    for action in _actions(parser):
        if action.dest in _PATHS:
            action.complete = _PATHS[action.dest]  # type: ignore[attr-defined]  # how shtab is told
        if action.help != SUPPRESS:  # the help shows `--force[=STEP]`, and one types `--force`
            action.option_strings = [re.sub(r"\[.*", "", flag) for flag in action.option_strings]
    script = shtab.complete(parser, args.shell)
    if args.shell in _EVERY_FILE:
        script = script.replace(*_EVERY_FILE[args.shell])
    if args.json:
        print_json({"shell": args.shell, "script": script})
    else:
        print(script)
    return 0


def _actions(parser: ArgumentParser) -> Iterator[Action]:
    for action in parser._actions:
        if isinstance(action, _SubParsersAction):
            for command in action.choices.values():
                yield from _actions(command)
        else:
            yield action
