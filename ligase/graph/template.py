"""Parses a command's template into literal text and placeholders, and refuses a placeholder that names nothing.

A placeholder is a name and its attributes:

| placeholder | stands for |
| --- | --- |
| `{out}`, `{out.r1}`, `{out.r2}` | a single output; the mates of output `Reads` |
| `{out.FIELD}`, `{out.FIELD.r1}` | one of several outputs |
| `{x}`, `{x.path}`, `{x.r1}`, `{x.r2}` | an input's files: a word a mate, a word an item, none where it is None |
| `{x.sample}`, `{x.meta.COLUMN}` | its sample or a column of its sheet; for a list, a word an item |
| `{x.column}`, `{x.column_number}` | the heading of a set's or a ranking's identifiers; that column's place, from 1 |
| `{x.list}` | a file that names a list's files |
| `{p}`, `{p.ATTRIBUTE}` | a parameter |
"""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from ligase.dimensions.families import LISTS
from ligase.errors import StepDefinitionError
from ligase.graph.signature import Signature
from ligase.words import nearest

_BRACES = re.compile(r"(\{\{|\}\}|\{[^{}]*\}|[{}])")
_MATES = (("r1",), ("r2",))

OF_COLUMN = ("column", "column_number")
DESCRIBING = frozenset((name,) for name in ("sample", "meta", *OF_COLUMN))
"""The first attributes of the placeholders that tell of an input, and are not its files."""


class Placeholder(NamedTuple):
    name: str
    attributes: tuple[str, ...] = ()

    def __str__(self) -> str:
        return "{" + ".".join((self.name, *self.attributes)) + "}"


@lru_cache(maxsize=1024)
def parse(template: str) -> tuple[str | Placeholder, ...]:
    """The template's parts in order, with `{{` and `}}` made single. No two pieces of text are adjacent."""
    parts: list[str | Placeholder] = []
    for index, piece in enumerate(_BRACES.split(template)):
        if index % 2 and piece not in ("{{", "}}"):
            words = piece[1:-1].split(".")
            if not all(word.isidentifier() for word in words):
                doubled = piece.replace("{", "{{").replace("}", "}}")
                raise StepDefinitionError(
                    f"`{piece}` in the command is not a placeholder. To give the shell a brace, double it: `{doubled}`."
                )
            parts.append(Placeholder(words[0], tuple(words[1:])))
        elif text := piece[:1] if index % 2 else piece:
            if parts and isinstance(parts[-1], str):
                parts[-1] += text
            else:
                parts.append(text)
    return tuple(parts)


def output_of(placeholder: Placeholder, signature: Signature) -> tuple[str, tuple[str, ...]]:
    """The field that an `{out...}` placeholder names, and the attributes that follow it."""
    if "" in signature.outputs or not placeholder.attributes:
        return "", placeholder.attributes
    return placeholder.attributes[0], placeholder.attributes[1:]


def _fault(placeholder: Placeholder, signature: Signature) -> str | None:
    name, attributes = placeholder
    if name == "out":
        field, rest = output_of(placeholder, signature)
        if field not in signature.outputs:
            return "names no output. The step has " + ", ".join(f"{{out.{each}}}" for each in signature.outputs) + "."
        if rest and not (signature.outputs[field].kind == "Reads" and rest in _MATES):
            return "names nothing: of an output, only Reads have parts, .r1 and .r2."
    elif name in signature.inputs:
        spec = signature.inputs[name]
        known = ["path", "sample", *(["r1", "r2"] if "Reads" in spec.kinds else []), *(["list"] if spec.many else [])]
        known += OF_COLUMN if LISTS.issuperset(spec.kinds) else ()
        if attributes and ".".join(attributes) not in known and not (attributes[0] == "meta" and len(attributes) == 2):
            return f"names nothing. `{name}` has .{', .'.join(known)} and .meta.COLUMN."
    elif name not in signature.params:
        names = [*signature.call.parameters, "out"]
        return (
            f"names no parameter. The step has {', '.join(names)}.{nearest(name, names)} "
            f"To give the shell a brace, double it: `{{{placeholder}}}`."
        )
    return None


def validate(template: str, signature: Signature) -> tuple[Placeholder, ...]:
    """The template's distinct placeholders, each of which names something."""
    placeholders = tuple(dict.fromkeys(part for part in parse(template) if isinstance(part, Placeholder)))
    for placeholder in placeholders:
        if fault := _fault(placeholder, signature):
            raise StepDefinitionError(f"`{placeholder}` in the command {fault}")
    written = {output_of(placeholder, signature)[0] for placeholder in placeholders if placeholder.name == "out"}
    for field in signature.outputs:
        if field not in written:
            missing = Placeholder("out", (field,) if field else ())
            raise StepDefinitionError(f"the command never names `{missing}`, so it cannot write that output.")
    return placeholders
