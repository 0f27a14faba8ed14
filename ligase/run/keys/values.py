"""Spells a Python value as text that differs whenever the value does, and is the same in every process.

Pickle is neither: it follows a set's order, and tells one string used twice from two equal ones. So containers are
walked here, and any other object is taken apart by pickle's own protocol, `__reduce_ex__`, and its parts walked.
"""

from __future__ import annotations

import copyreg
import io
import os
import re
import struct
import sys
from collections.abc import Callable
from functools import cached_property
from itertools import chain
from pathlib import PurePath
from types import GeneratorType, MappingProxyType, MethodType
from typing import Any

from blake3 import blake3

from ligase.graph.nodes import Node, Output
from ligase.graph.steps import Step
from ligase.kinds.datasets import Dataset
from ligase.run.keys.memory import digest

PLAIN = frozenset([int, float, bool, complex, type(None)])
MANY = 256
_CONTAINERS = frozenset([list, tuple, dict])
_LONGEST_PATH = 4096
_LONGEST_SPELLING = 80
_STATELESS = re.compile(r"_?thread\.(lock|RLock|_local)|threading\.\w+|weakref\.Weak\w+|_abc\._abc_data|logging\.\w+")

# Objects that pickle refuses, or would follow too far, and the parts of each that matter.
_PARTS: list[tuple[Any, Callable[[Any], object]]] = [
    (MappingProxyType, dict),
    (MethodType, lambda method: (method.__func__, method.__self__)),
    (staticmethod | classmethod, lambda method: method.__func__),
    (property, lambda found: (found.fget, found.fset, found.fdel)),
    (cached_property, lambda found: found.func),
    (re.Pattern, lambda pattern: (pattern.pattern, pattern.flags)),
    (struct.Struct, lambda layout: layout.format),
    (type({}.keys()) | type({}.values()) | type({}.items()), list),
    (Step, lambda step: (step.name, step.function)),
    (Output, lambda output: (output.node, output.field)),
    (Node, lambda node: (node.step.name, node.sample, dict(node.meta), node.params)),
    (Dataset, lambda data: (data.paths, data.sample, dict(data.meta), data.paired, dict(data.declared))),
]


class Unkeyable(Exception):
    """A value whose state cannot be read, such as an open connection. Its argument is the value's type."""


class Speller:
    """`definition` spells functions, classes and modules, and gives `None` for any other value."""

    def __init__(self, project: str, definition: Callable[[object], str | None]) -> None:
        self.strings: set[str] = set()
        """The text and paths met so far, any of which may name a file."""
        self._project = project
        self._definition = definition
        self._spelt: dict[int, tuple[object, str]] = {}  # holds each value, so that its id is not used again

    def spell(self, value: Any) -> str:
        if type(value) in PLAIN:
            return hex(value) if type(value) is int and value.bit_length() > 64 else repr(value)
        if type(value) is str:
            return self._text(value)
        if isinstance(value, PurePath):
            self.strings.add(os.path.join(".", value))
            return f"Path({portable(str(value), self._project)!a})"
        if type(value) in (bytes, bytearray):
            return f"{type(value).__name__}#{blake3(value).hexdigest()}"
        if id(value) not in self._spelt:
            self._spelt[id(value)] = value, f"cycle{len(self._spelt)}"
            try:
                text = self._definition(value) or self._compound(value)
            except BaseException:
                del self._spelt[id(value)]
                raise
            self._spelt[id(value)] = value, text if len(text) <= _LONGEST_SPELLING else f"#{digest(text)}"
        return self._spelt[id(value)][1]

    def _text(self, text: str) -> str:
        if len(text) < _LONGEST_PATH:
            self.strings.add(text)
        return ascii(portable(text, self._project))

    def _compound(self, value: Any) -> str:
        kind = type(value)
        if kind in _CONTAINERS and len(value) > MANY and (strings := _strings_if_plain(value)) is not None:
            self.strings |= strings
            return portable(ascii(value), ascii(self._project)[1:-1])
        if kind in (list, tuple):
            return f"{kind.__name__}({','.join(map(self.spell, value))})"
        if kind is dict:
            return "{" + ",".join(f"{self.spell(key)}:{self.spell(item)}" for key, item in value.items()) + "}"
        if isinstance(value, set | frozenset):
            state = self.spell(getattr(value, "__dict__", None))
            return f"{self.spell(kind)}({','.join(sorted(map(self.spell, value)))}){state}"
        if value is os.environ or _STATELESS.fullmatch(f"{kind.__module__}.{kind.__qualname__}"):
            return kind.__qualname__
        return f"{self.spell(kind)}({self.spell(_parts(value))})"


def portable(text: str, project: str, spelt: str = "<project>") -> str:
    """The text, with the project's folder spelt so that moving the project leaves it the same."""
    if project not in text or project == "/":
        return text
    return re.sub(rf"(?<![\w./]){re.escape(project)}(?![\w.-])", lambda _: spelt, text)


def _strings_if_plain(value: object) -> set[str] | None:
    """The text in a table that holds only text and numbers. Such a table can be spelt at once, by `ascii`."""
    strings: set[str] = set()
    level: list[Any] = [value]
    above: set[int] = set()
    while level:
        if not set(map(type, level)) <= PLAIN | _CONTAINERS | {str}:
            return None
        strings.update([item for item in level if type(item) is str])
        nested = [item for item in level if type(item) in _CONTAINERS]
        if not above.isdisjoint(ids := set(map(id, nested))):
            return None  # perhaps a cycle
        above |= ids
        level = list(chain(*nested, *[item.values() for item in nested if type(item) is dict]))
    return strings


def _parts(value: Any) -> object:
    for kind, parts in _PARTS:
        if isinstance(value, kind):
            return parts(value)
    if isinstance(value, io.IOBase) and not isinstance(value, io.StringIO | io.BytesIO):
        if value in (sys.stdout, sys.stderr) or value.closed or value.writable():
            return None
        raise Unkeyable("an open file")
    if "pandas" in sys.modules and isinstance(value, sys.modules["pandas"].DataFrame):
        # Its pickle shows how its columns happen to lie in memory.
        return value.columns, value.index, [column.array for _, column in value.items()]
    if isinstance(value, GeneratorType):
        raise Unkeyable("a generator")
    reducer = copyreg.dispatch_table.get(type(value))
    try:
        reduced = reducer(value) if reducer else value.__reduce_ex__(4)
    except Exception:
        raise Unkeyable(f"a {type(value).__module__}.{type(value).__qualname__}") from None
    if isinstance(reduced, str):
        return reduced
    return [*reduced[:3], *(items and list(items) for items in reduced[3:5])]
