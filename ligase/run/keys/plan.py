"""What all the nodes of one step have in common, worked out once: its code, its command, its tools and its files."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable
from itertools import pairwise
from types import FunctionType
from typing import Any, cast

from ligase import tools
from ligase.errors import InputError, StepDefinitionError
from ligase.graph.recipes import Shell
from ligase.graph.steps import Step
from ligase.graph.template import DESCRIBING, Placeholder
from ligase.run.command.environment import Environment
from ligase.run.command.render import Template
from ligase.run.command.syntax import SLOT, Word
from ligase.run.keys.code import Reach
from ligase.run.keys.found import Found, NamedFile
from ligase.run.keys.memory import digest
from ligase.run.keys.mentions import Mentions, Role
from ligase.run.keys.surroundings import Surroundings
from ligase.run.keys.values import portable

KEY_VERSION = 1
"""Moves whenever keys are composed differently, or the same ingredients would be run differently."""

Encodings = frozenset[tuple[str, str]]


class StepPlan:
    """What does not depend on the command's text."""

    def __init__(self, step: Step[..., Any], in_python: bool, around: Surroundings, env: Environment | None) -> None:
        self.around = around
        self.env = env
        self.reach = Reach(around.project, in_python=in_python)
        self.reach.step(cast(FunctionType, step.function))
        self.found = Found(dict(self.reach.ingredients))
        self.context: dict[str, str] = {}
        """Not keyed, but kept to explain a change."""
        if in_python:
            self.found.add(reached(self.reach, around))
        else:
            # A value can reach a command only through its text, which is keyed. So a table of all the samples'
            # settings does not rerun every sample when one is added.
            self.context = {name: text for name, text in self.reach.ingredients.items() if name.startswith("value:")}
            self.found.ingredients = {n: text for n, text in self.reach.ingredients.items() if n not in self.context}
        for word in step.uses:
            self.found.add(required(around, word, f"uses={word!r}"))
        declared = {name: around.declared(name, in_python=in_python) for name in step.tools}
        for found in declared.values():
            self.found.add(found)
        self.tools = {name: found.tools[name] for name, found in declared.items()}
        self.versions = {f"tool:{name}": found.ingredients[f"tool:{name}"] for name, found in declared.items()}
        """These outrank what is found of the same programs where a script mentions them."""
        if env:
            self.found.ingredients["env"] = env.digest
            self.context |= {f"env package:{name}": version for name, version in env.packages.items()}


class Plan:
    """A step with one template, or with its Python function."""

    def __init__(self, step: Step[..., Any], shared: StepPlan, recipe: Shell | None) -> None:
        self.shared = shared
        self.template = Template(recipe.parts) if recipe else None
        self.found = Found()
        self.found.add(shared.found)
        self.open_words: list[tuple[Word, Role]] = []
        """Words whose text comes from a parameter or a sheet, and so may name a file in one node and not the next."""
        self.written = shared.reach.written_names if recipe is None else set()
        """The parameters that name where something is written."""
        self.alike: dict[str, Encodings] = {}
        """For each input that only format-aware tools read, the encodings that all of them read alike."""
        self.mentions = Mentions()
        if recipe and self.template:
            self._read_command(step, self.template)
            self.found.ingredients["command"] = portable(recipe.template, shared.around.project)
        self.found.ingredients |= shared.versions
        self.crowded = crowding(self.found, step)
        self.digest = digest(KEY_VERSION, sorted(self.found.ingredients.items()))

    def _read_command(self, step: Step[..., Any], template: Template) -> None:
        around, slots = self.shared.around, template.slots
        read: set[str] = set()
        for word, role in self.mentions.shell(template.syntax, around.variables):
            holds = [slots[slot] for slot in word.slots]
            (self.written if role == "written" else read).update(each.name for each in holds if not each.attributes)
            if all(names_files(each, step) or each.name == step.cores for each in holds):
                self.mentions.word(word.text.replace(SLOT, "_"), role, around.variables)
            else:
                self.open_words.append((word, role))
        self.written -= read
        own = {*step.inputs, "out"}
        self.mentions.paths = {text for text in self.mentions.paths if not _within(text, own)}
        if "folder:." not in self.found.ingredients:
            _refuse_leaving(template, around.project)
        self.mentions.interpreters = frozenset(self.mentions.programs)
        self.mentions.programs -= set(step.tools)
        self.found.add(around.resolve(self.mentions))

        readers = dict(_readers(template))
        for number, slot in enumerate(slots):
            if slot.name in step.inputs and names_files(slot, step):
                alike = readers.get(number, frozenset())
                self.alike[slot.name] = self.alike.get(slot.name, alike) & alike


def names_files(slot: Placeholder, step: Step[..., Any]) -> bool:
    """Whether a placeholder stands for staged files, and not for a sample, a column or a parameter."""
    return slot.name == "out" or (slot.name in step.inputs and slot.attributes[:1] not in DESCRIBING)


def _refuse_leaving(template: Template, project: str) -> None:
    for command in template.syntax.commands:
        words = [word.text.rstrip("/") for word in command.words]
        if any(word == project and previous in ("cd", "pushd", "-C") for previous, word in pairwise(words)):
            raise StepDefinitionError(
                "its command changes to the project's folder, where it could read files that its key does not cover. "
                "Leave that out: files that it names, and those in uses=, are in its own folder under the same names."
            )


def crowding(found: Found, step: Step[..., Any]) -> list[NamedFile]:
    """The project's files that go into a folder where the step's inputs or outputs also go."""
    return [file for file in found.files if file.name and file.name.partition("/")[0] in (*step.inputs, "out")]


def _within(text: str, folders: set[str]) -> bool:
    """Whether a word is one of the step's own folders, or a pattern in one."""
    folder, _, rest = text.partition("/")
    return folder in folders and (not rest or "*" in rest)


def _readers(template: Template) -> Iterable[tuple[int, Encodings]]:
    """Each placeholder that is a whole argument of a format-aware tool."""
    for command in template.syntax.commands:
        name, subcommand, *_ = [*(word.text for word in command.words[:2]), "", ""]
        if name in tools.READS_ALIKE and (name, subcommand) not in tools.PARTICULAR_SUBCOMMANDS:
            words = (word for word in (*command.words, *command.reads) if word.text == SLOT)
            yield from ((word.slots[0], tools.READS_ALIKE[name]) for word in words)


def reached(reach: Reach, around: Surroundings) -> Found:
    """The files, programs, variables and packages that Python code has reached."""
    found = around.resolve(reach.mentions)
    if reach.packages:
        found.add(around.installed(reach.packages, list(map(os.path.abspath, sys.path))))
    found.covered |= reach.sources
    found.asked += [("mentions", reach.mentions), ("packages", reach.packages)]
    return found


def required(around: Surroundings, word: str, what: str) -> Found:
    found = around.named(word, declared=True)
    if not found.ingredients:
        raise InputError(f"{what} names no file or folder. A relative path starts from {around.project}.")
    found.asked.append(("file", word))
    return found
