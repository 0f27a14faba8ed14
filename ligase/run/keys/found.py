"""What has been found for a key, with what is needed to run the step that it was found for."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from ligase.run.keys.memory import stamp

ABOVE = "_up"
"""Stands for `..` in the staged name of a file that lies above the project."""


class NamedFile(NamedTuple):
    name: str | None
    """Where it goes in the step's folder; `None` if it is used where it lies."""
    path: Path
    is_folder: bool = False
    """An empty folder. One that holds files is given as those files."""


@dataclass(eq=False)
class Found:
    ingredients: dict[str, str] = field(default_factory=dict)
    files: dict[NamedFile, None] = field(default_factory=dict)
    covered: set[str] = field(default_factory=set)
    tools: dict[str, str] = field(default_factory=dict)
    imported: set[str] = field(default_factory=set)
    """The packages that code names. The others among the ingredients are only required by these."""
    stamps: dict[str, str | None] = field(default_factory=dict)
    above: set[str] = field(default_factory=set)
    """The words that name a file through `..`."""
    asked: list[tuple[str, Any]] = field(default_factory=list)
    """What the surroundings were asked, so that another machine can be asked the same: see `needs`."""
    unfinished: bool = False
    awaits: set[Found] = field(default_factory=set)
    """Scripts name one another, so part of this may have been unfinished when it was added."""

    def moved(self) -> str | None:
        """A named file or a tool that has changed since it was found."""
        return next((path for path, then in self.stamps.items() if stamp(path) != then), None)

    def add(self, other: Found) -> None:
        self.ingredients |= other.ingredients
        self.files |= other.files
        self.covered |= other.covered
        self.tools |= other.tools
        self.imported |= other.imported
        self.stamps |= other.stamps
        self.above |= other.above
        self.asked += other.asked
        for part in [other] if other.unfinished else list(other.awaits - {other}):
            if part.unfinished:
                self.awaits.add(part)
            else:
                self.add(part)


def staged_name(relative: str) -> str:
    return "/".join(ABOVE if part == ".." else part for part in os.path.normpath(relative).split("/"))
