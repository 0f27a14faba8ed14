"""The variables that a step's body reads from outside itself, as they stood at each call.

A body runs long after its call. One that reads a loop's variable would give every call the loop's last value.
"""

from __future__ import annotations

import dis
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from types import CellType, CodeType, ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple

from ligase.errors import StepDefinitionError

if TYPE_CHECKING:
    from ligase.graph.nodes import Node

_UNSET = object()


class Variable(NamedTuple):
    name: str
    holder: dict[str, Any] | CellType

    def value(self) -> object:
        if isinstance(self.holder, dict):
            return self.holder.get(self.name, _UNSET)
        with suppress(ValueError):
            return self.holder.cell_contents
        return _UNSET


def read_by(function: Callable[..., Any]) -> tuple[Variable, ...]:
    """Those that hold data now. Modules, classes and functions are not what a loop varies."""
    code, cells = function.__code__, function.__closure__ or ()
    found = [Variable(name, function.__globals__) for name in dict.fromkeys(_globals_in(code))]
    found += map(Variable, code.co_freevars, cells)
    values = ((each, each.value()) for each in found)
    return tuple(each for each, now in values if not (now is _UNSET or callable(now) or isinstance(now, ModuleType)))


def _globals_in(code: CodeType) -> Iterator[str]:
    yield from (op.argval for op in dis.get_instructions(code) if op.opname == "LOAD_GLOBAL")
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _globals_in(inner)


def require_steady(nodes: Iterable[Node]) -> None:
    """Refuse calls that were made with different values of one variable, since all would run with its last."""
    first: dict[tuple[str, int], tuple[object, Node]] = {}
    for node in nodes:
        for (name, holder), value in node.seen:
            earlier, other = first.setdefault((name, id(holder)), (value, node))
            if not _same(earlier, value):
                raise StepDefinitionError(
                    f"step `{other.step.name}` reads the variable `{name}`, which was {_shown(earlier)} at its "
                    f"call ({other.location}) and {_shown(value)} at a call of `{node.step.name}` "
                    f"({node.location}). A step's body runs later, so both would get the last value. "
                    "Pass it as a parameter."
                )


def _same(a: object, b: object) -> bool:
    if a is b or a is _UNSET or b is _UNSET:
        return True
    with suppress(TypeError, ValueError):  # arrays and frames compare cell by cell, and have no one answer
        return bool(a.equals(b) if hasattr(a, "equals") else a == b)
    return False


def _shown(value: object) -> str:
    text = repr(value)
    return text if len(text) <= 60 and "\n" not in text else f"one {type(value).__name__}"
