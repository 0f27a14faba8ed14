"""What a value holds, one level down, in a form that can be copied and compared: a dict, a list, a set or `Cells`.

Copies are shallow. They hold the very objects that the value holds, so to compare the two is only to compare addresses.
"""

from __future__ import annotations

import sys
from argparse import Namespace
from array import array
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, MutableSequence
from contextlib import suppress
from enum import Enum
from functools import cached_property, lru_cache, partial
from itertools import chain
from types import BuiltinMethodType, FunctionType, MemberDescriptorType, MethodType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple, cast

from ligase.graph.owners import Owner, module_owner

BAGS = (SimpleNamespace, Namespace)
ABSENT = object()
ALL = object()
"""Stands for every key, where they are not told apart."""
_FEW_CELLS = 4096
_MOST_ROWS = 100_000


class Difference(NamedTuple):
    replaced: dict[Any, tuple[Any, Any]]
    """The old and the new value under each key that had one. A table's keys are its rows."""
    members: set[Any]
    """Those for which `in` has another answer, and `ABSENT` if it has become empty or ceased to be."""
    added: list[Any]
    is_reshaped: bool
    """Whether it has other keys, or another length."""
    columns: set[Any] | None = None
    """Those of a table that differ, unless all may."""


EVERYTHING = Difference({ALL: (ALL, ABSENT)}, set(), [], True)


@lru_cache(maxsize=1024)
def _class_owner(kind: type) -> Owner:
    module = sys.modules.get(kind.__module__)
    return module_owner(module.__name__, vars(module)) if module else "user"


class_owner: Callable[[type], Owner] = _class_owner


def _viewer(kind: type) -> Any:
    """What gives the contents of a value of this type. None for one that cannot change, or is no data, as a logger."""
    owner = class_owner(kind)
    if kind in (dict, list, set, tuple):
        return itself
    if owner == "engine" or issubclass(kind, Enum | FunctionType | ModuleType):
        return None
    if issubclass(kind, type):
        return _members
    for module, names in (("numpy", ["ndarray"]), ("pandas", ["DataFrame", "Series"])):
        if any(issubclass(kind, getattr(sys.modules.get(module), name, ())) for name in names):
            return Array if module == "numpy" else Frame
    for kinds, view in _VIEWS:
        if issubclass(kind, kinds):
            return view
    if owner == "python" and not issubclass(kind, (*BAGS, Mapping, MutableSequence)):
        return None
    slots = [each for base in kind.__mro__ for each in vars(base).values() if type(each) is MemberDescriptorType]
    # What a library keeps to itself is mostly caches, unless it is a mapping of settings.
    private = owner != "package" or issubclass(kind, Mapping)
    if private and kind.__dictoffset__ and not slots:
        return vars
    return partial(_attributes, slots, private) if slots or kind.__dictoffset__ else None


viewer: Callable[[type], Any] = lru_cache(maxsize=1024)(_viewer)


def itself(value: Any) -> Any:
    return value


_VIEWS: list[tuple[Any, Callable[[Any], Any]]] = [
    (dict, lambda table: dict(dict.items(table))),
    (list | deque, list),
    (bytearray | array, lambda data: _pieces(bytes(data))),
    (set, set),
    (tuple, tuple),
    (partial, lambda call: (call.args, call.keywords)),
    (MethodType | BuiltinMethodType, lambda method: (method.__self__,)),
]


def _pieces(data: bytes) -> list[bytes]:
    return [data[at : at + 256] for at in range(0, len(data), 256)]


def _members(kind: type) -> dict[str, object]:
    if class_owner(kind) != "user" or issubclass(kind, Enum):
        return {}
    found = {name: member for base in reversed(kind.__mro__[:-1]) for name, member in vars(base).items()}
    return {name: member for name, member in found.items() if not name.startswith(("__", "_abc_"))}


def _attributes(slots: list[Any], private: bool, value: object) -> dict[str, object]:
    found = dict(vars(value)) if type(value).__dictoffset__ else {}
    for slot in slots:
        with suppress(AttributeError):
            found[slot.__name__] = slot.__get__(value)
    return found if private else {name: part for name, part in found.items() if name[:1] != "_"}


def copies(views: list[Any]) -> list[Any]:
    """Of the contents of values of one type."""
    return views if type(views[0]) is tuple else list(map(type(views[0]).copy, views))


def parts(views: list[Any]) -> Iterator[Any]:
    """All that the values of one type hold."""
    return chain.from_iterable(map(dict.values, views) if type(views[0]) is dict else views)


def alike(now: object, then: object) -> bool:
    try:
        return bool(now == then)
    except Exception:  # something was replaced by what has no one answer to `==`, as an array
        return False


def differences(value: object, then: Any, now: Any) -> list[Difference]:
    return then.differences(now) if isinstance(then, Cells) else [_difference(value, then, now)]


def _difference(value: object, then: Any, now: Any) -> Difference:
    emptied = {ABSENT} if bool(then) != bool(now) and hasattr(value, "__len__") else set()
    if isinstance(then, set):
        return Difference({}, then ^ now | emptied, list(now - then), True)
    if isinstance(then, list):
        replaced = {at: pair for at, pair in enumerate(zip(then, now, strict=False)) if pair[0] is not pair[1]}
        replaced |= {at: (then[at], ABSENT) for at in range(len(now), len(then))}
        return Difference(replaced, _hashable(then) ^ _hashable(now) | emptied, now[len(then) :], len(then) != len(now))
    replaced = {key: (old, now.get(key, ABSENT)) for key, old in then.items() if now.get(key, ABSENT) is not old}
    members = then.keys() ^ now.keys()
    if not isinstance(value, Mapping):
        members = {name for name in members if not isinstance(getattr(type(value), name, None), cached_property)}
    return Difference(replaced, members | emptied, [now[key] for key in members if key in now], bool(members))


def _hashable(items: Iterable[Any]) -> set[Any]:
    try:
        return set(items)
    except TypeError:
        return set()


class Cells:
    """An array or a frame."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def copy(self) -> Cells:
        return type(self)(self.value.copy())

    def __len__(self) -> int:
        """What a comparison costs, in comparisons of a list's items. A small one's is always afforded."""
        return 200 if self.value.size <= _FEW_CELLS else 10_000 + int(self.value.size) // 2

    def __iter__(self) -> Iterator[Any]:
        """The cells that may be any object."""
        raise NotImplementedError

    def differences(self, now: Any) -> list[Difference]:
        raise NotImplementedError


class Array(Cells):
    def __init__(self, value: Any) -> None:
        numpy = sys.modules["numpy"]
        # One that is mapped from a file may be larger than memory.
        self.value = numpy.asarray(() if isinstance(value, numpy.memmap) and value.mode else value)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.value.flat if self.value.dtype == object else ())

    def __eq__(self, other: Any) -> bool:
        return self._fits(other) and not self._differ(other).any()

    def _fits(self, other: Array) -> bool:
        return (self.value.shape, self.value.dtype) == (other.value.shape, other.value.dtype)

    def _differ(self, other: Array) -> Any:
        """By their bytes, so that a NaN is itself."""
        a, b, size = self.value, other.value, self.value.itemsize
        if a.dtype.kind == "T":  # its bytes are offsets
            return a != b
        if a.dtype.hasobject:
            a, b = (sys.modules["numpy"].ndarray(each.shape, f"V{size}", each.tobytes()) for each in (a, b))
        bits = f"u{size}" if size in (1, 2, 4, 8) else f"V{size}"
        return a.view(bits) != b.view(bits)

    def differences(self, now: Array) -> list[Difference]:
        if not (self._fits(now) and self.value.ndim):
            return [EVERYTHING]
        differ = self._differ(now)
        rows = differ.reshape(len(differ), -1).any(axis=1).nonzero()[0]
        if len(rows) > _MOST_ROWS:
            return [EVERYTHING]
        columns = differ.any(axis=(0, *range(2, differ.ndim))).nonzero()[0].tolist() if differ.ndim > 1 else None
        return [Difference(dict.fromkeys(rows.tolist(), (ALL, ABSENT)), set(), [], False, columns and set(columns))]


class Frame(Cells):
    def __iter__(self) -> Iterator[Any]:
        frame = _framed(self.value)
        yield from frame.loc[:, (frame.dtypes == object).to_numpy()].to_numpy().flat  # noqa: E721

    def __eq__(self, other: Any) -> bool:
        return bool(self.value.equals(other.value))

    def differences(self, now: Frame) -> list[Difference]:
        """One for the labels, and one for each group of columns that differ in the same rows."""
        old, new = _framed(self.value), _framed(now.value)
        rows, columns = ({*a} ^ {*b} for a, b in zip(old.axes, new.axes, strict=True))
        same_rows = old.index.equals(new.index)
        found: dict[bytes, Difference] = {}
        try:
            kept = new.iloc[: len(old)] if new.index[: len(old)].equals(old.index) else new.reindex(old.index)
            for name, column in old.items():
                if name not in new or not column.equals(kept[name]):
                    was = column.to_numpy(dtype=object, na_value=None)
                    differ = was != (kept[name].to_numpy(dtype=object, na_value=None) if name in new else None)
                    if (pattern := differ.tobytes() + column.isna().to_numpy().tobytes()) not in found:
                        cells = {row: (cell, ABSENT) for row, cell in zip(old.index[differ], was[differ], strict=True)}
                        found[pattern] = Difference(cells, {ALL}, [], False, set())
                    cast(set[Any], found[pattern].columns).add(name)
        except (ValueError, TypeError):  # labels that come twice, or cells that are arrays
            return [EVERYTHING]
        changes = [each._replace(columns=None) if self.value.ndim == 1 else each for each in found.values()]
        if not (same_rows and old.columns.equals(new.columns)):
            changes.append(Difference({}, {ALL, *rows, *columns}, [], True, columns if same_rows else None))
        return changes


def _framed(value: Any) -> Any:
    return value.to_frame(0) if value.ndim == 1 else value
