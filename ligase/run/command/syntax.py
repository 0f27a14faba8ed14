"""The parts of a bash command: its words, how each placeholder is quoted, and where a failure could hide.

The text is a template in which each placeholder is the character `SLOT`, so it is read once, whatever the values.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

SLOT = "\0"
UNKNOWN = "\1"
"""Stands, in a word, for what a substitution will print."""

Quoting = Literal["bare", "single", "double", "ansi", "comment", "arithmetic", "heredoc", "expansion"]


class Span(NamedTuple):
    start: int
    end: int


class Word(NamedTuple):
    text: str
    """With its quotes removed. Variables stay as they were written."""
    slots: tuple[int, ...]
    """The number of the placeholder behind each `SLOT` in the text."""


@dataclass
class Command:
    """A simple command. A loop's list and a test's operands are given as the arguments of `for` and `[[`."""

    words: list[Word] = field(default_factory=list)
    assignments: list[Word] = field(default_factory=list)
    reads: list[Word] = field(default_factory=list)
    writes: list[Word] = field(default_factory=list)
    documents: list[Word] = field(default_factory=list)
    """Here-documents and here-strings."""
    fed_by: Command | None = None
    """The command before it in a pipeline."""


@dataclass
class Syntax:
    """What was found in a command. Spans and places count characters of the text."""

    text: str
    quoting: dict[int, Quoting] = field(default_factory=dict)
    commands: list[Command] = field(default_factory=list)
    delimiters: set[str] = field(default_factory=set)
    ands: list[int] = field(default_factory=list)
    """Each `&&` that no later `||` of its list answers."""
    feeders: list[Span] = field(default_factory=list)
    """Commands that write to a pipe."""
    drains: list[Span] = field(default_factory=list)
    """Simple commands that end a pipeline."""
    background: list[Span] = field(default_factory=list)
    substitutions: list[Span] = field(default_factory=list)
    """The insides of `$(...)`, `<(...)`, `>(...)` and backquotes."""
