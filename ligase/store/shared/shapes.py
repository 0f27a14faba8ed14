"""Named tuples to and from JSON, with their fields by name and their types checked. A row is someone else's work."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache
from types import UnionType
from typing import Any, Literal, TypeVar, get_args, get_origin, get_type_hints

T = TypeVar("T")

_hints = cache(get_type_hints)


def plain(value: Any) -> Any:
    """In JSON's types, with each named tuple as an object."""
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, Mapping):
        return {name: plain(item) for name, item in value.items()}
    return [plain(item) for item in value] if isinstance(value, tuple | list) else value


def shaped(kind: type[T], value: Any) -> T:
    """What `plain` was given. Raises `TypeError` or `ValueError`. A field that a later release has added is ignored."""
    made: T = _shaped(kind, value)
    return made


def _shaped(hint: Any, value: Any) -> Any:
    if type(value) is hint or hint is Any or (hint is float and type(value) is int):
        return value
    origin, arguments = get_origin(hint), get_args(hint)
    if hasattr(hint, "_fields") and type(value) is dict:
        return hint(**{name: _shaped(each, value[name]) for name, each in _hints(hint).items() if name in value})
    if origin is UnionType or type(None) in arguments:
        return None if value is None else _shaped(arguments[0], value)
    if origin is Literal and value in arguments:
        return value
    if origin in (dict, Mapping) and type(value) is dict:
        return {name: _shaped(arguments[1], item) for name, item in value.items()}
    if origin in (tuple, Sequence) and type(value) is list:
        alike = origin is Sequence or arguments[-1] is ...
        return tuple(
            _shaped(*pair) for pair in zip(arguments[:1] * len(value) if alike else arguments, value, strict=True)
        )
    raise TypeError(f"{type(value).__name__} in place of {hint}")
