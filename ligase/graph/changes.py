"""Shallow copies of what a call of a step can reach, from which `run/in_place.py` puts things back as they were.

Python tells no one that a list has changed, so each call compares. That must not cost a graph the square of its size,
nor a large table twice its memory: what does not fit a budget is left out, and so is never held against a pipeline.
"""

from __future__ import annotations

import sys
from argparse import Namespace
from collections import OrderedDict, UserList, deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from enum import Enum
from functools import lru_cache, partial
from itertools import chain
from types import BuiltinMethodType, FunctionType, MemberDescriptorType, MethodType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple, cast

from ligase.graph.owners import Owner, module_owner

BAGS = (SimpleNamespace, Namespace)

# In items of a list, of which one takes about 50 ns to compare.
_BUDGETS = ((100_000, 100), (300, 300))
"""The most that one look takes in, and what each call earns towards such looks. The small keeps settings in sight."""
_ALLOWANCE = 1_000_000
_OF_AN_OBJECT = 10
_COPYING = 10
"""Times the cost of comparing."""

credits: dict[tuple[object, int], int] = {}
"""By step and budget."""
_ABSENT = object()
_HANDLE = -1
"""The size of what leads outside this process: a file, a connection, a mapped array."""


class _Form(NamedTuple):
    """How to treat the values of one type."""

    parts: Callable[[Any], list[Any]]
    put: Callable[[Any, list[Any]], object] | None = None
    size: Callable[[Any], int] = lambda _: 0
    same: Callable[[Any, Any], bool] | None = None
    """For an array or a frame, whose one part is a copy of it."""


class _Left:
    """Stands for a part that a copy must not keep alive, as it is too large."""

    def __init__(self, part: object) -> None:
        self.id = id(part)

    def __repr__(self) -> Any:
        raise LookupError

    __bool__ = __repr__


class Copy(NamedTuple):
    value: Any
    form: _Form
    parts: list[Any]
    mark: int

    @property
    def is_current(self) -> bool:
        """By addresses, so that no one's `__eq__` is called."""
        try:
            if self.form.same:
                return self.form.same(self.value, self.parts[0])
            return self.look() == self.mark
        except Exception:  # another thread is changing it
            return False

    def matches(self, other: Copy) -> bool:
        return self is other or (not self.form.same and self.mark == other.mark)

    def look(self) -> int:
        """Differs once the value is changed."""
        return 0 if self.form.same else _mark(self.form.parts(self.value))

    def restore(self, alive: dict[int, Any]) -> None:
        """`alive` is what the value held before anything was restored, by `id`."""
        if self.form.put:
            self.parts[:] = [alive.get(each.id, each) if type(each) is _Left else each for each in self.parts]
            self.form.put(self.value, self.parts)


Snapshot = dict[int, Copy]
"""By the `id` of each value."""


class Camera:
    """Takes the snapshots of one step. Calls between which nothing changed share one."""

    def __init__(self, step: object) -> None:
        self._step = step
        self._last: dict[int, tuple[list[int], Snapshot, int]] = {}

    def take(self, roots: list[object]) -> Snapshot:
        """Empty where none can be afforded."""
        if not (roots := [each for each in roots if may_change(each)]):
            return {}
        for budget, earned in _BUDGETS:
            credit = credits[self._step, budget] = credits.get((self._step, budget), _ALLOWANCE) + earned
            if credit > 0:
                ids, snapshot, cost = self._last.get(budget, ([], {}, 0))
                if ids != (now := list(map(id, roots))) or not all(each.is_current for each in snapshot.values()):
                    snapshot, cost = copies(roots, budget, snapshot)
                    self._last[budget] = now, snapshot, cost
                    cost *= _COPYING
                credits[self._step, budget] = credit - cost
                return snapshot
        return {}


def copies(roots: list[object], budget: int, before: Snapshot) -> tuple[Snapshot, int]:
    """Of these and what is in them, nearest first, with the cost. Those in `before` serve again where they can.

    None are made if there is a handle among them. A copy would keep it open, and its body is not safe to try.
    """
    found: Snapshot = {}
    left: set[int] = set()
    queue, cost = deque(roots), 0
    while queue:
        if (place := id(value := queue.popleft())) in found or place in left:
            continue
        left.add(place)
        with suppress(Exception):  # whatever cannot be read is left out
            form = cast(_Form, _form(type(value)))
            if (size := form.size(value)) == _HANDLE:
                return {}, cost
            if (total := cost + _OF_AN_OBJECT + size) <= budget:
                if (copy := before.get(place)) and copy.is_current:
                    parts = [] if form.same else form.parts(value)
                else:
                    copy = Copy(value, form, parts := form.parts(value), _mark(parts))
                queue += () if form.same else filter(may_change, parts)
                found[place], cost = copy, total
                left.remove(place)
    for copy in found.values() if left else ():
        if not left.isdisjoint(map(id, copy.parts)):
            copy.parts[:] = [_Left(part) if id(part) in left else part for part in copy.parts]
    return found, cost


def may_change(value: object) -> bool:
    try:
        return _form(type(value)) is not None
    except Exception:  # its metaclass is out of the ordinary
        return False


def _mark(parts: list[Any]) -> int:
    return hash(tuple(map(id, parts)))


@lru_cache(maxsize=1024)
def _class_owner(kind: type) -> Owner:
    module = sys.modules.get(kind.__module__)
    return module_owner(module.__name__, vars(module)) if module else "user"


class_owner: Callable[[type], Owner] = _class_owner


def _form_of(kind: type) -> _Form | None:
    """None for a type whose values cannot change, or are no data, as loggers."""
    owner = class_owner(kind)
    if owner == "engine" or issubclass(kind, Enum | FunctionType | ModuleType):
        return None
    if owner != "user" and (hasattr(kind, "close") or hasattr(kind, "__del__")):
        return _Form(list, size=lambda _: _HANDLE)
    for name in ("DataFrame", "Series"):
        if issubclass(kind, base := getattr(sys.modules.get("pandas"), name, ())):
            return _frame(base)
    if issubclass(kind, getattr(sys.modules.get("numpy"), "ndarray", ())):
        return _Form(lambda cells: [_bare(cells).copy()], _put_cells, _array_size, _same_cells)
    for base, form in _FORMS.items():
        if issubclass(kind, base):
            return form
    if owner == "python" and not issubclass(kind, (*BAGS, Mapping, UserList)):
        return None
    slots = [each for base in kind.__mro__ for each in vars(base).values() if type(each) is MemberDescriptorType]
    return _Form(partial(_attributes, slots), partial(_put_slots, slots)) if slots or kind.__dictoffset__ else None


_form: Callable[[type], _Form | None] = lru_cache(maxsize=1024)(_form_of)


def _bare(cells: Any) -> Any:
    """Without its subclass, whose methods may leave a trace in it, and so in a key."""
    return sys.modules["numpy"].asarray(cells)


def _same_cells(cells: Any, copy: Any) -> bool:
    return bool(cells.shape == copy.shape and _bare(cells).tobytes() == copy.tobytes())


def _array_size(cells: Any) -> int:
    """One whose memory is not its own may be mapped from a file, or shared."""
    owner = cells
    while hasattr(owner, "flags") and owner.base is not None:
        owner = owner.base
    return cells.nbytes // 64 if hasattr(owner, "flags") or not cells.flags.writeable else _HANDLE


def _put_cells(cells: Any, parts: list[Any]) -> None:
    _bare(cells)[...] = parts[0]


def _frame(base: Any) -> _Form:
    def put(frame: object, parts: list[Any]) -> None:
        base.__init__(frame, parts[0].copy())

    return _Form(lambda frame: [base.copy(frame)], put, lambda frame: 2000 + frame.size // 2, base.equals)


def _table(base: Any) -> _Form:
    def put(table: object, parts: list[Any]) -> None:
        base.clear(table)
        deque(map(partial(base.__setitem__, table), parts[::2], parts[1::2]), 0)

    return _Form(lambda table: list(chain.from_iterable(base.items(table))), put, lambda table: 2 * base.__len__(table))


def _collection(base: Any) -> _Form:
    def put(items: Any, parts: list[Any]) -> None:
        base.clear(items)
        (base.update if base is set else base.extend)(items, parts)

    return _Form(lambda items: list(base.__iter__(items)), None if base is tuple else put, base.__len__)


def _members(kind: type) -> list[Any]:
    if class_owner(kind) != "user":
        return []
    own = ((name, member) for name, member in vars(kind).items() if not name.startswith("__"))
    return [*chain.from_iterable(own), kind.__bases__]


def _put_members(kind: type, parts: list[Any]) -> None:
    for name in _members(kind)[:-1:2]:
        type.__delattr__(kind, name)
    for name, member in zip(parts[::2], parts[1::2], strict=False):
        type.__setattr__(kind, name, member)


def _attributes(slots: list[Any], value: object) -> list[Any]:
    parts = [_ABSENT] * len(slots)
    for at, slot in enumerate(slots):
        with suppress(AttributeError):
            parts[at] = slot.__get__(value)
    return [*parts, type(value), vars(value) if type(value).__dictoffset__ else None]


def _put_slots(slots: list[Any], value: object, parts: list[Any]) -> None:
    for slot, part in zip(slots, parts, strict=False):
        with suppress(AttributeError):
            slot.__delete__(value) if part is _ABSENT else slot.__set__(value, part)


_FORMS: dict[Any, _Form] = {
    **{base: _table(base) for base in (OrderedDict, dict)},
    **{base: _collection(base) for base in (list, deque, bytearray, set, tuple)},
    type: _Form(_members, _put_members),
    partial: _Form(lambda call: [call.args, call.keywords]),
    (MethodType, BuiltinMethodType): _Form(lambda method: [method.__self__]),
}
