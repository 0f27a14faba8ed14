"""The variables that a step's body reads from outside itself, as they stood at each call.

A body runs long after its call. One that reads a loop's variable would give every call the loop's last value. So each
call notes what the body and its helpers would have read, and a run compares those notes.
"""

from __future__ import annotations

import ast
import builtins
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property, partial
from itertools import count
from types import CellType, FrameType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

from ligase.graph import arguments, changes
from ligase.graph.bytecode import names_in
from ligase.graph.owners import module_owner

UNSET = object()
_runs = 0
_clock = count()


class Variable(NamedTuple):
    """A name, or an attribute or an item that is taken from it: `config['call'].depth`."""

    name: str
    holder: dict[str, Any] | CellType
    root: str
    path: tuple[tuple[str, bool], ...]
    """Each key after the root, and whether it is an item's."""

    def value(self) -> object:
        """Runs no property and no `__getitem__`. Where one would be needed, it gives the object that has it."""
        try:
            value = self.holder[self.root] if isinstance(self.holder, dict) else self.holder.cell_contents
        except (KeyError, ValueError):
            return UNSET
        for key, is_item in self.path:
            if not isinstance(value, dict) if is_item else type(getattr(type(value), key, None)) is cached_property:
                break
            found = dict.get(value, key, UNSET) if is_item else _attributes(value).get(key, UNSET)
            if found is UNSET:
                return UNSET if is_item else value
            value = found
        return value

    @property
    def shown(self) -> str:
        """Its name without the end that `value` does not follow, such as a method's."""
        value = self.value()
        path = next(self.path[:n] for n in count() if self._replace(path=self.path[:n]).value() is value)
        return self.root + "".join(f"[{key!r}]" if is_item else f".{key}" for key, is_item in path)


class Seen(NamedTuple):
    """What a call could read, or the identical calls that one file or cell has made."""

    occasion: tuple[int, object]
    values: list[tuple[Variable, object]]
    snapshots: list[tuple[int, changes.Snapshot]]
    """Each with the time at which it was taken."""
    held: tuple[tuple[str, dict[str, object]], ...]
    """The parameters that are objects, each with its state."""


class Watch:
    """The variables of one body, and of the user's functions and classes that it leads to."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._given: dict[int, Watch] = {}
        """Those of the last call's parameters, which the next is likely to have too."""
        self._camera = changes.Camera(getattr(function, "__code__", None))
        self._survey()

    def note(self, params: Mapping[str, Any], before: Seen | None) -> Seen | None:
        """Their values at a call, with those of the functions and objects among its parameters.

        `before` is from an identical call, which a loop may have made with other values.
        """
        values, reached = self._read()
        if given := arguments.shared(params):
            leads: list[Any] = [each if type(each) is FunctionType else type(each) for each in given]
            with suppress(Exception):  # an object need not bear being looked into
                self._given = {id(lead): self._given.get(id(lead)) or Watch(lead) for lead in leads}
                for watch in self._given.values():
                    theirs, more = watch._read()
                    # A class has methods that the step never calls, such as its `__init__`.
                    values += theirs if type(watch._function) is FunctionType else ()
                    reached = [*reached, *more, *(value for _, value in theirs)]
        elif not (values or reached):
            return None
        snapshot = self._camera.take([*given, *reached, *(value for _, value in values)])
        held = arguments.held(params) if given else ()
        now = Seen(_occasion(), values, [(next(_clock), snapshot)] if snapshot else [], held)
        if before is None or before.occasion[0] != now.occasion[0] or before.occasion[1] is not now.occasion[1]:
            return now
        known = {(id(each), id(value)) for each, value in before.values[-len(values) :]}
        if any((id(each), id(value)) not in known for each, value in values):
            before.values.extend(values)
        if not before.snapshots or before.snapshots[-1][1] is not snapshot:
            before.snapshots.extend(now.snapshots)
        return before

    def _read(self) -> tuple[list[tuple[Variable, object]], list[object]]:
        """The variables' values, and the other objects that the code can reach."""
        if self._leads and any(each.value() is not value for each, value in self._leads):
            self._survey()
        reached = self._defaults + [each.value() for each in self._own] if self._own else self._defaults
        return [(each, each.value()) for each in self._variables], reached

    def _survey(self) -> None:
        found: list[tuple[Variable, tuple[str, ...]]] = []
        assigned: set[str] = set()
        self._leads: list[tuple[Variable, object]] = []
        """Those that may lead to other code once they are set again."""
        functions = list(functions_of(self._function))
        for function in functions:
            names = names_in(function.__code__)
            assigned |= names.assigned
            cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
            for root, *taken in names.chains + names.entries:
                parts = (root, *(each if each[0] == "[" else f".{each}" for each in taken))
                path = tuple((ast.literal_eval(each)[0], True) if each[0] == "[" else (each, False) for each in taken)
                variable = Variable("".join(parts), cells.get(root, function.__globals__), root, path)
                value = variable.value()
                if isinstance(value, ModuleType) or (value is UNSET and not path and root in vars(builtins)):
                    continue
                found.append((variable, parts))
                helpers = list(functions_of(value))
                functions += [each for each in helpers if each not in functions]
                if helpers or value is UNSET:
                    self._leads.append((variable, value))
        # What that code sets for itself, as a table that is loaded on first use, is not a loop's.
        self._variables = [variable for variable, parts in found if assigned.isdisjoint(parts)]
        self._own = [variable for variable, parts in found if not assigned.isdisjoint(parts)]
        defaults = (value for f in functions for value in (*(f.__defaults__ or ()), *(f.__kwdefaults__ or {}).values()))
        self._defaults = [value for value in defaults if changes.may_change(value)]


def start_afresh() -> None:
    """Have the calls from here on replace what identical ones have noted: those have had their run."""
    global _runs
    _runs += 1
    changes.credits.clear()


def _occasion() -> tuple[int, object]:
    """Differs after a run, and for each execution of a file or a cell."""
    frame: FrameType = sys._getframe(1)
    while frame.f_back and frame.f_code.co_name != "<module>":
        frame = frame.f_back
    return _runs, frame.f_code


def _attributes(value: object) -> Any:
    if isinstance(value, ModuleType):
        return vars(value) if module_owner(value.__name__, vars(value)) == "user" else {}
    return vars(value) if type(value).__dictoffset__ else {}


def functions_of(value: object) -> Iterator[FunctionType]:
    """The user's functions that a value is, wraps, or has as methods."""
    if isinstance(value, FunctionType) and module_owner(value.__globals__.get("__name__"), value.__globals__) == "user":
        yield value
    elif isinstance(value, partial | MethodType | staticmethod | classmethod | property):
        for name in ("func", "__func__", "fget"):
            yield from functions_of(getattr(value, name, None))
    elif callable(value) and "__wrapped__" in _attributes(value):
        yield from functions_of(_attributes(value)["__wrapped__"])
    else:
        for kind in (value if isinstance(value, type) else type(value)).__mro__:
            if changes.class_owner(kind) == "user":
                for member in vars(kind).values():
                    if isinstance(member, FunctionType | staticmethod | classmethod | property):
                        yield from functions_of(member)
