"""What a key takes for granted of the machine that it was made on, and whether another machine grants it.

The other machine is asked every question that this one was, and must give the answers that the key holds. Checking
only what the key lists would not do: a program that is missing here, and so is in no key, may be installed there.
"""

from __future__ import annotations

import os
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from ligase import tools
from ligase.graph.owners import owner_of
from ligase.run.command.environment import Environment, Whereabouts
from ligase.run.keys.found import Found
from ligase.run.keys.mentions import Mentions
from ligase.run.keys.prepare import in_words
from ligase.run.keys.surroundings import Surroundings
from ligase.run.keys.task import Task
from ligase.run.keys.values import portable

_FILES = ("file", "folder", "module")
_INSTALLED = ("tool", "package", "R package", "env")
_QUESTIONS: dict[str, Callable[[Surroundings, Any], Found]] = {
    "mentions": Surroundings.resolve,
    "packages": lambda around, names: around.installed(names, list(map(os.path.abspath, sys.path))),
    "file": lambda around, word: around.named(word, declared=True),
    "tool": lambda around, name: around.declared(name, in_python=False),
    "tool of Python": lambda around, name: around.declared(name, in_python=True),
}


class Needs(NamedTuple):
    project: str
    asked: list[tuple[str, Any]]
    answers: dict[str, str]
    """Those of the key's ingredients that are files, programs, packages or the environment."""
    variables: dict[str, str]
    """The values of those that the key holds."""
    hashes: dict[tuple[str, str | None], str]
    """Of the files that the key holds, by path and stamp."""
    libraries: dict[str, str]
    """Versions that the user has registered."""
    search: list[str]
    """Where Python finds the user's own modules."""
    env: Whereabouts | None


class Mirror(NamedTuple):
    """Where another machine has the project: under `root`, or in the same place if that is empty."""

    project: str
    root: str = ""

    def moved(self, value: Any) -> Any:
        """Text, or a question, that names the mirror wherever it named the project."""
        if not self.root:
            return value
        if isinstance(value, str):
            return portable(value, self.project, self.root + self.project)
        if isinstance(value, Mentions):
            return Mentions(**{name: self.moved(each) for name, each in vars(value).items()})
        return type(value)(map(self.moved, value))

    def label(self, label: str) -> str:
        """What the key calls an ingredient that was found here."""
        kind, colon, name = label.partition(":")
        name = name.replace(self.root, "", 1) if self.root else name
        return kind + colon + (name.removeprefix(self.project + "/") if kind in _FILES else name)


class Difference(NamedTuple):
    label: str
    keyed: str | None
    found: str | None


def of(task: Task) -> Needs:
    plan, found = task._plan, task._found
    around = plan.shared.around
    asked = [*found.asked, ("mentions", plan.mentions)]
    asked += [("tool" if plan.template else "tool of Python", name) for name in plan.shared.tools]
    if mentions := in_words(plan, task._values, anywhere=True) if plan.open_words else task._mentions:
        asked.append(("mentions", mentions))
    named = (label.removeprefix("variable:") for label in found.ingredients if label.startswith("variable:"))
    return Needs(
        around.project,
        asked,
        {label: text for label, text in found.ingredients.items() if _is_of_the_machine(label)},
        {name: around.variables[name] for name in named},
        {file: around.hashes[file] for file in found.stamps.items() if file in around.hashes},
        {name: version for name in plan.shared.tools if (version := tools.registered(name))},
        [entry for entry in map(os.path.abspath, sys.path) if owner_of(entry + "/") == "user"],
        plan.shared.env.whereabouts if plan.shared.env else None,
    )


def ask(needs: Needs, mirror: Mirror, around: Surroundings, env: Environment | None) -> list[Found]:
    """This machine's answers. Raises a `LigaseError` for a declared tool that it lacks."""
    for name, version in needs.libraries.items():
        tools.register_library(name, version)
    around.hashes |= needs.hashes
    answers = [_QUESTIONS[kind](around, mirror.moved(question)) for kind, question in needs.asked]
    return [*answers, Found({"env": env.digest})] if env else answers


def differences(needs: Needs, mirror: Mirror, answers: list[Found]) -> Iterator[Difference]:
    found: dict[str, set[str]] = defaultdict(set)
    for label, given in (item for answer in answers for item in answer.ingredients.items()):
        if _is_of_the_machine(label):
            found[mirror.label(label)].add(given)
    keyed = {mirror.label(label): text for label, text in needs.answers.items()}
    for label in sorted(found.keys() | keyed.keys()):
        text = keyed.get(label)
        others = found[label] - {text}
        # A tool has two descriptions if it is both declared and mentioned. A file has two only if there are two.
        if text not in found[label] or (others and label.startswith(_FILES)):
            yield Difference(label, text, min(others, default=None))


def unkeyed_variables(needs: Needs, answers: list[Found]) -> set[str]:
    """Those that the step names and this machine sets, and that were not set where the key was made."""
    labels = (label for answer in answers for label in answer.ingredients if label.startswith("variable:"))
    return {label.removeprefix("variable:") for label in labels} - needs.variables.keys()


def _is_of_the_machine(label: str) -> bool:
    kind = label.partition(":")[0]
    # A module that is loaded is keyed as it is in memory, under its name, and travels in that form.
    return label.endswith((".py", ".so")) if kind == "module" else kind in (*_FILES, *_INSTALLED)
