"""A node with its key, and all that is needed to run it. A cache hit asks only for the key, so the rest is lazy."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from ligase.run.command import staging
from ligase.run.command.render import Words
from ligase.run.command.staging import Staged
from ligase.run.keys.found import ABOVE, Found, NamedFile
from ligase.run.keys.mentions import Mentions
from ligase.run.keys.plan import Plan

_SHOWN_DIGITS = 16


class Keyed(NamedTuple):
    """What a key holds of one input dataset. A part that the step cannot tell is empty."""

    names: tuple[str, ...]
    canonical: str
    layout: str
    encoding: str
    raw: str
    about: str
    """For a Python step, a digest of its sample, sheet columns and dimensions."""


KeyedInputs = Mapping[str, Keyed | list[Keyed | None] | None]


@dataclass
class Task:
    key: str
    outputs: dict[str, tuple[str, ...]]
    """For each field, its name in the step's folder; two names for paired reads."""
    params: dict[str, Any]
    """The node's, with each path into the project made relative, and its cores capped at the run's."""
    _plan: Plan
    _inputs: KeyedInputs
    _own: dict[str, str]
    """The ingredients that are this node's alone."""
    _extra: Found | None
    _values: list[Words]
    _mentions: Mentions | None = None
    """What this node's parameters and columns may name."""

    @cached_property
    def _found(self) -> Found:
        if self._extra is None:
            return self._plan.found
        found = Found()
        found.add(self._extra)
        found.add(self._plan.found)
        return found

    @property
    def ingredients(self) -> dict[str, Any]:
        """What the key was made of, for `explain`."""
        inputs = {
            f"input:{name}": [_brief(item) for item in (bound if isinstance(bound, list) else [bound])]
            for name, bound in self._inputs.items()
        }
        return {**self._plan.shared.context, **self._found.ingredients, **self._own, **inputs}

    @property
    def command(self) -> str:
        """As its author would have typed it. Empty for a Python step."""
        return self._plan.template.command(self._values) if self._plan.template else ""

    @property
    def script(self) -> str:
        text = self._plan.template.script(self._values) if self._plan.template else ""
        for word in self._found.above:
            text = re.sub(rf"(?<![\w./]){re.escape(word)}", lambda match: match[0].replace("../", f"{ABOVE}/"), text)
        return text

    @property
    def staging(self) -> list[Staged]:
        return [
            Staged(name, index, item.names)
            for name, bound in self._inputs.items()
            for index, item in (enumerate(bound) if isinstance(bound, list) else [(None, bound)])
            if item
        ]

    @property
    def lists(self) -> dict[str, str]:
        """The text of each file of names that the command asks for."""
        slots = self._plan.template.slots if self._plan.template else []
        bound = {slot.name: self._inputs.get(slot.name) for slot in slots if slot.attributes == ("list",)}
        return {
            staging.list_name(name): "".join(f"{file}\n" for item in items if item for file in item.names)
            for name, items in bound.items()
            if isinstance(items, list)
        }

    @property
    def files(self) -> list[NamedFile]:
        return list(self._found.files)

    @property
    def covered(self) -> frozenset[str]:
        """The files and folders, outside its own folder, whose content the key holds."""
        return frozenset(self._found.covered)

    @property
    def tools(self) -> dict[str, str]:
        """The declared tools' versions."""
        own = {name.removeprefix("tool:"): version for name, version in self._own.items() if name.startswith("tool:")}
        return self._plan.shared.tools | own

    @property
    def found_tools(self) -> dict[str, str]:
        return {name: version for name, version in sorted(self._found.tools.items()) if name not in self.tools}

    @property
    def environment(self) -> dict[str, str] | None:
        """All the variables to run with, under `env=`."""
        return self._plan.shared.env.activated if self._plan.shared.env else None

    def cap(self, name: str, cores: int) -> None:
        """Lower the parameter that is the step's `lg.Cores`, which no key holds."""
        self.params[name] = min(self.params[name], cores)
        for at, slot in enumerate(self._plan.template.slots if self._plan.template else ()):
            if slot == (name, ()):
                self._values[at] = [str(self.params[name])]

    def moved(self) -> str | None:
        """A named file or a tool that has changed since it was keyed. A result made meanwhile is not this key's."""
        return self._found.moved()


def _brief(item: Keyed | None) -> list[str] | None:
    if item is None:
        return None
    digests = (item.canonical, item.layout, item.raw, item.about)
    return [" ".join(item.names), item.encoding, *(",".join(d[:_SHOWN_DIGITS] for d in ds.split()) for ds in digests)]
