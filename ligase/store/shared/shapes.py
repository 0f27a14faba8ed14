"""Named tuples to and from JSON, with their fields by name and their types checked. A row is someone else's work."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from types import UnionType
from typing import Any, Literal, TypeVar, get_args, get_origin, get_type_hints

T = TypeVar("T")

_SCALARS = frozenset([str, int, float, bool, type(None)])


def plain(value: Any) -> Any:
    """In JSON's types, with each named tuple as an object."""
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, tuple | list):
        return [item if type(item) in _SCALARS else plain(item) for item in value]
    if isinstance(value, Mapping):
        return {name: item if type(item) in _SCALARS else plain(item) for name, item in value.items()}
    return value


def shaped(kind: type[T], value: Any) -> T:
    """What `plain` was given. Raises `TypeError` or `ValueError`. A field that a later release has added is ignored."""
    made: T = _shaper(kind)(value)  # type: ignore[arg-type]
    return made


@cache
def _shaper(hint: Any) -> Callable[[Any], Any]:
    """A hint is taken apart once, since that costs far more than checking a value does."""
    origin, arguments = get_origin(hint), get_args(hint)

    def checked(value: Any, kind: type = hint) -> Any:
        if type(value) is kind or (kind is float and type(value) is int) or (origin is Literal and value in arguments):
            return value
        raise TypeError(f"{type(value).__name__} in place of {hint}")

    if hint is Any:
        return lambda value: value
    if hasattr(hint, "_fields"):
        fields = {name: _shaper(each) for name, each in get_type_hints(hint).items()}
        return lambda value: hint(**{n: fields[n](item) for n, item in checked(value, dict).items() if n in fields})
    if origin is None or origin is Literal:
        return checked
    if origin in (dict, Mapping):
        shape = _shaper(arguments[1])
        return lambda value: {name: shape(item) for name, item in checked(value, dict).items()}
    shape = _shaper(arguments[0])
    if origin is UnionType or type(None) in arguments:
        return lambda value: None if value is None else shape(value)
    if origin is Sequence or arguments[-1] is ...:
        return lambda value: tuple(map(shape, checked(value, list)))
    shapes = [_shaper(each) for each in arguments]
    return lambda value: tuple(shape(item) for shape, item in zip(shapes, checked(value, list), strict=True))
