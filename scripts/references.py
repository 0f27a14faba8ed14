"""Writes docs/commands.md and docs/api.md from the code. Run `make docs` after changing an option or a docstring."""

import inspect
import re
from argparse import SUPPRESS
from importlib import import_module
from pathlib import Path

import ligase as lg
from ligase.cli.main import COMMANDS, parser_of

DOCS = Path(__file__).parents[1] / "docs"
NOTICE = "<!-- Written by `make docs`. Edit the code, or scripts/references.py. -->"
EVERYWHERE = ("help", "json", "debug")
_USAGE = {"?": "[{}]", "+": "{}...", "*": "[{}...]"}

COMMAND_LINE = """\
| every command takes | |
| --- | --- |
| `--json` | print the result as JSON, and nothing else, to standard output |
| `--debug` | show Ligase's own frames in a traceback |
| `-h`, `--help` | |

| exit status | |
| --- | --- |
| 0 | all is well |
| 1 | a finding: a refusal, a failed step, a difference, a claim that does not hold |
| 2 | a wrong call, or an input that cannot be loaded |
| 130 | Ctrl-C |
"""

SECTIONS = {
    "Loading inputs": ("kinds.loaders", "kinds.sheets", "kinds.cohorts", "kinds.lists", "kinds.molecules", "fetch"),
    "Kinds": ("kinds",),
    "Writing steps": ("graph", "notes"),
    "Running": ("pipeline", "run", "settings", "version"),
    "Writing up": ("writeup",),
    "Single files": ("formats", "check.inspection"),
    "Conversions": ("steps",),
    "Errors": ("errors", "check"),
}
"""A name goes in the first section that has its module."""
CALLED = (lg.Pipeline, lg.Claim, lg.Note, lg.Requires, lg.Gives, lg.Unrelated)
"""The classes that users make themselves."""


def commands():
    lines = ["# The command line", NOTICE, COMMAND_LINE.rstrip()]
    for command in COMMANDS:
        module, parser = parser_of(command)
        shown = [action for action in parser._actions if action.help != SUPPRESS and action.dest not in EVERYWHERE]
        words = [_USAGE.get(action.nargs, "{}").format(_spelt(action)) for action in shown if not action.option_strings]
        rows = [f"| `{_spelt(action)}` | {_cell(action.help)} |" for action in shown if action.help]
        lines += [f"## `{' '.join(['ligase', command, *words])}`", module.__doc__.partition("\n\nUsage:")[0]]
        if rows:
            lines.append("\n".join(["| | |", "| --- | --- |", *rows]))
    return "\n\n".join(lines) + "\n"


def _spelt(action):
    value = " or ".join(action.choices) if action.choices and action.option_strings else None
    value = value or (action.metavar or action.dest).strip("<>").upper()
    if action.option_strings:
        return ", ".join(action.option_strings) + ("" if action.nargs == 0 else f" {value}")
    return value


def _cell(text):
    return " ".join(text.split()).replace("|", "\\|").replace("%%", "%")


def api():
    lines = ["# The Python API", NOTICE, "All of this is reached from `import ligase as lg`. Anything else may change."]
    public = {name: getattr(lg, name) for name in sorted(lg._HOME_OF, key=lambda name: (name.lower(), name))}
    homes = {name: lg._HOME_OF[name] for name in public}
    for title, modules in SECTIONS.items():
        lines.append(f"## {title}")
        for name in [name for name, home in homes.items() if home.startswith(modules)]:
            del homes[name]
            lines += _entry(f"lg.{name}", public[name])
    assert not homes, f"no section has {homes}"
    for package in lg._PACKAGES:
        module = import_module(f"ligase.{package}")
        lines += [f"## `lg.{package}`", inspect.getdoc(module).partition("\n\n")[0]]
        for name in module.__all__:
            if callable(value := getattr(module, name)) and value not in public.values():
                lines += _entry(f"lg.{package}.{name}", value)
    return "\n\n".join(lines) + "\n"


def _entry(name, value):
    if value is lg.Cores:  # an alias, which can have no docstring
        return [
            f"### `{name}`",
            "The type of a parameter that is a number of cores: capped at `--jobs`, and in no key.",
        ]
    value = value.function if isinstance(value, lg.Step) else inspect.unwrap(value)
    called = inspect.isfunction(value) or value in CALLED
    lines = [f"### `{name}{_signature(value) if called else ''}`", _doc(value)]
    if inspect.isclass(value):
        fields = [field for field in inspect.get_annotations(value) if not field.startswith("_")]
        if fields and not called and not issubclass(value, lg.Dataset | lg.Step):
            lines.append("Fields: " + ", ".join(f"`{field}`" for field in fields) + ".")
        lines.append("\n".join(_members(value)))
    return filter(None, lines)


def _members(kind):
    for name, member in {"named": kind.named}.items() if kind is lg.Step else vars(kind).items():
        if not name.startswith("_") and (inspect.isfunction(member) or isinstance(member, property)):
            said = " ".join(_doc(member).split())
            yield f"- `.{name}{_signature(member) if callable(member) else ''}`{said and ': '}{said}"


def _doc(value):
    written = inspect.cleandoc(value.__doc__ or "")
    return "" if re.match(r"\w+\(", written) else written  # what dataclasses and named tuples make up


def _signature(function):
    parameters = [
        each.replace(annotation=each.empty)
        for each in inspect.signature(function).parameters.values()
        if each.name != "self"
    ]
    return re.sub(r"<[^>]*>", "...", str(inspect.Signature(parameters)))


PAGES = {DOCS / "commands.md": commands, DOCS / "api.md": api}

if __name__ == "__main__":
    for page, write in PAGES.items():
        page.write_text(write())
