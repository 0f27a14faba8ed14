"""What taking an attribute or an item of a live object reads of it, and gives. See `reads.py`."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from enum import Enum
from functools import cached_property, partial
from pathlib import PurePath
from types import FunctionType, MethodType, ModuleType
from typing import Any, Literal, NamedTuple

from ligase.graph.contents import ABSENT, ALL, Array, Frame, class_owner, viewer
from ligase.graph.nodes import Output
from ligase.graph.owners import module_owner
from ligase.graph.variables import functions_of
from ligase.kinds.datasets import Columns, Dataset

UNKNOWN = object()
How = Literal["at", "has", "keys", "whole", "some", "sets"]
"""The value at a key; whether there is one; which there are; all, at any depth; parts that cannot be told; a write."""
Values = list[Any]
"""What an expression may be."""
PLAIN = frozenset([str, int, float, bool, type(None)])

_KEYS: Any = (*PLAIN, Enum, PurePath)
_MOST_LINES = 4096
_PLACEHOLDER = re.compile(r"\{(\w+)((?:\.\w+)*)\}")
_READS_ITSELF = re.compile(r"__(?!set|del|init|new|post_init|i(add|or)_)\w+__")


class Method(NamedTuple):
    """One of a container or of a text."""

    owner: Any
    name: str


class Written(NamedTuple):
    """A list or a tuple that is written out, or the arguments that `*args` or `**keywords` gathers."""

    parts: dict[Any, Values]
    is_tuple: bool = False

    @property
    def values(self) -> Values:
        return [value for values in self.parts.values() for value in values]


class Keys(NamedTuple):
    """A container's keys or size, without its values."""

    owner: Any


class Above(NamedTuple):
    """What `super()` gives."""

    owner: Any


class Part(NamedTuple):
    """Of a frame."""

    frame: Any
    row: Any = ALL
    column: Any = ALL
    by: str = ""


class Rows(NamedTuple):
    """Those of a frame in which a column has some value."""

    labels: Values


class Lookups:
    """Tells `note` of each read: the object, how, the key, and a table's column."""

    def __init__(self, note: Callable[[Any, How, Any, Any], None], helpers: Iterable[FunctionType]) -> None:
        self._note = note
        self._helpers = helpers
        self._given: dict[str, Values] = {}
        self._mentioned: set[str] = set()
        """The parameters that a template names."""
        self._used: dict[tuple[int, How], object] = {}

    def _call(self, callee: Any, args: list[Values] | None, keywords: Mapping[str, Values]) -> Values:
        """`args` is None where they are not known."""
        raise NotImplementedError

    def _use(self, values: Values, how: How = "whole") -> None:
        """These go where they cannot be followed."""
        for value in values:
            if type(value) is str:
                for name, attributes in _PLACEHOLDER.findall(value) if "{" in value else ():
                    found = self._given.get(name, [])
                    self._mentioned.add(name)
                    for attribute in attributes.split(".")[1:]:
                        found = [each for base in found for each in self._attribute(base, attribute)]
                    self._use([each for each in found if type(each) is not str])
            elif type(value) not in PLAIN and value is not UNKNOWN and (id(value), how) not in self._used:
                self._used[id(value), how] = value
                self._use_object(value, how)

    def _use_object(self, value: Any, how: How) -> None:
        if type(value) is Written:
            self._use(value.values, how)
        elif type(value) is Keys:
            self._note(value.owner, "keys", ALL, ALL)
        elif type(value) is Part:
            self._note(value.frame, how if value.row is ALL else "at", value.row, value.column)
        elif type(value) is Method:
            self._use([value.owner], "some" if value.name in ("get", "__getitem__") else how)
        elif isinstance(value, FunctionType | MethodType | partial):
            self._use(self._call(value, None, {}), how)
        elif viewer(type(value)):
            self._note(value, how, ALL, ALL)
            for function in functions_of(value):
                if _READS_ITSELF.fullmatch(function.__name__):
                    self._use(self._call(MethodType(function, value), None, {}), how)

    def _attribute(self, owner: Any, name: str) -> Values:
        kind = type(owner)
        if isinstance(owner, Output | Dataset):
            return [getattr(owner, name) if name in ("sample", "meta") else UNKNOWN]
        if isinstance(owner, ModuleType):
            return [vars(owner).get(name, UNKNOWN) if module_owner(owner.__name__, vars(owner)) == "user" else UNKNOWN]
        if kind is str or kind is Columns:
            return [Method(owner, name) if hasattr(kind, name) else UNKNOWN]
        if kind is Above or owner is UNKNOWN:
            helpers = self._helpers if owner is UNKNOWN else functions_of(owner.owner)
            methods = [partial(each, getattr(owner, "owner", UNKNOWN)) for each in helpers if each.__name__ == name]
            return [UNKNOWN, *methods]
        view = viewer(kind)
        if view in (Array, Frame) and name in ("shape", "size", "index", "columns", "empty"):
            return [Keys(owner)]
        if kind is Part or view is Frame:
            part = owner if kind is Part else Part(owner)
            if name in ("loc", "at", "iloc", "iat"):
                return [part._replace(by=name)]
            if name == "get":
                return [Method(part, name)]
            if name in getattr(part.frame, "columns", ()) and not hasattr(type(part.frame), name):
                return [part._replace(column=name)]
        elif view and (found := self._member(owner, name, view)):
            return found
        self._use([owner])
        return [UNKNOWN]

    def _member(self, owner: Any, name: str, view: Callable[[Any], Any]) -> Values | None:
        kind = owner if isinstance(owner, type) else type(owner)
        member = next((vars(base)[name] for base in kind.__mro__ if name in vars(base)), ABSENT)
        if isinstance(owner, tuple) and name in getattr(owner, "_fields", ()):
            return [getattr(owner, name)]
        if isinstance(member, property) and class_owner(kind) == "user":
            return self._call(member.fget, [[owner]], {})
        if isinstance(member, staticmethod | classmethod | FunctionType) and any(functions_of(member)):
            return [member.__get__(None if owner is kind else owner, kind)]
        if isinstance(owner, Mapping | list | set) and member is not ABSENT:
            return [Method(owner, name)]
        held = view(owner)
        if isinstance(member, cached_property) and name not in held:
            return self._call(member.func, [[owner]], {})
        if type(held) is not dict or not (name in held or (member is not ABSENT and not hasattr(member, "__get__"))):
            return None
        self._note(owner, "at", name, ALL)
        if member is not ABSENT:
            self._note(owner, "has", name, ALL)
            self._note(kind, "at", name, ALL)
        return [held.get(name, member)]

    def _has(self, owner: Any, key: Any) -> None:
        owner = owner.owner if type(owner) is Keys else owner.frame if type(owner) is Part else owner
        if isinstance(owner, dict | list | set) or viewer(type(owner)) is Frame:
            self._note(owner, "has", as_key(key), ALL)
        else:
            self._use([owner], "some")

    def _item(self, owner: Any, key: Any) -> Values:
        kind = type(owner)
        view = viewer(kind)
        if kind is Part or view is Frame:
            return self._of_frame(owner if kind is Part else Part(owner), key)
        if not is_key(key):
            self._use([key])
            key = UNKNOWN
        if kind is Written:
            return [*owner.values, UNKNOWN]
        if view is Array:
            row, column, *_ = (*key, ALL, ALL) if type(key) is tuple else (key, ALL)
            columns = _lines(column if row is not None else ALL, owner.shape[1:])
            for each in _lines(row, owner.shape):
                self._note(owner, "whole" if each is ALL else "at", each, columns[0] if len(columns) == 1 else ALL)
            self._note(owner, "some", UNKNOWN, ALL)
        elif (own := getattr(kind, "__getitem__", None)) and any(functions_of(own)):
            return self._call(own, [[owner], [key]], {})
        elif isinstance(owner, dict | list | tuple | str) and (view or kind in (str, Columns)):
            return self._entry(owner, key)
        else:
            self._use([owner], "some")
        return [UNKNOWN]

    def _entry(self, owner: Any, key: Any) -> Values:
        if key is ALL or type(key) is slice or (type(key) is int and key < 0 and not isinstance(owner, dict)):
            self._use([owner])
        else:
            self._note(owner, "at", key := as_key(key), ALL)
            if hasattr(type(owner), "__missing__"):
                self._note(owner, "has", key, ALL)
            if key is UNKNOWN:
                self._note(owner, "some", UNKNOWN, ALL)
        with suppress(Exception):
            return [dict.get(owner, key, UNKNOWN) if isinstance(owner, dict) and viewer(type(owner)) else owner[key]]
        return [UNKNOWN]

    def _of_frame(self, part: Part, key: Any) -> Values:
        frame, row, column, by = part
        self._note(frame, "some", UNKNOWN, ALL)
        rows, columns, headings = [row], [column], getattr(frame, "columns", None)
        if by and headings is not None and len(pair := _pair(key)) == 2:
            rows = self._labels(pair[0], frame.index, by)
            columns = self._labels(pair[1], headings, by) if frame.index.nlevels == 1 else [ALL]
        elif row is ALL and (by or column is not ALL or headings is None or type(key) in (Rows, slice)):
            rows = self._labels([key], frame.index, by)
        elif column is ALL:
            columns = self._labels([key], headings, by)
        parts = [Part(frame, row, column) for row in rows for column in columns]
        if all(each.row is not ALL and (each.column is not ALL or headings is None) for each in parts):
            self._use(parts)
            return [UNKNOWN]
        return parts

    def _labels(self, keys: Values, labels: Any, by: str) -> Values:
        found: Values = []
        for key in keys:
            if type(key) is Rows:
                found += key.labels
            elif type(key) is Written:
                found += self._labels(key.values, labels, by)
            elif key is ALL or type(key) is slice or (by[:1] == "i" and type(key) is int and key < 0):
                found.append(ALL)
            elif by[:1] == "i":
                found.append(labels[key] if type(key) is int and key < len(labels) else UNKNOWN)
            else:
                self._use([key])
                # Among dates, intervals or several levels, a key may stand for labels that do not equal it.
                found.append(as_key(key) if type(labels).__name__ in ("Index", "RangeIndex") else UNKNOWN)
        return found

    def _rows(self, part: Part, key: Any, groups: dict[object, Any]) -> Rows:
        """`frame[column] == key`. `groups` keeps each column's rows by value, or every call would search them all."""
        self._use([part], "some")
        try:
            if (place := (id(part.frame), part.column)) not in groups:
                groups[place] = part.frame.groupby(part.column).groups
            labels = [UNKNOWN] if as_key(key) is UNKNOWN else list(groups[place].get(key, ()))
        except (KeyError, TypeError, ValueError):
            labels = [UNKNOWN]
        for label in labels:
            self._note(part.frame, "has", label, ALL)
        return Rows(labels)


def is_key(value: object) -> bool:
    if type(value) is tuple:
        return all(map(is_key, value))
    return isinstance(value, _KEYS) or type(value) is slice or value is ALL or value is UNKNOWN


def as_key(value: Any) -> Any:
    parts = value if type(value) is tuple else [value]
    return value if all(isinstance(part, _KEYS) for part in parts) else UNKNOWN


def _pair(key: Any) -> list[Values]:
    """A key's parts, as in `frame.loc[row, column]`."""
    if type(key) is Written and key.is_tuple:
        return list(key.parts.values())
    return [[each] for each in (key if type(key) is tuple else [key])]


def _lines(key: Any, shape: tuple[int, ...]) -> Values:
    """The rows, or the columns, of an array that a key takes."""
    with suppress(IndexError, TypeError, ValueError):
        taken = range(shape[0])[key]
        return [taken] if type(taken) is int else list(taken) if len(taken) <= _MOST_LINES else [ALL]
    return [ALL if key is ALL else UNKNOWN]
