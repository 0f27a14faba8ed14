"""Notices what is changed in place while steps are being called. Whether that matters is for `run/in_place.py`.

Python tells no one that a list has changed. So all that a call can reach is copied once, and later calls compare it
with the copy. A large value cannot be compared at every call, or building a graph would take the square of its size:
its changes are known only to lie between two looks.
"""

from __future__ import annotations

import weakref
from collections.abc import Iterable, Iterator
from itertools import chain, compress, count, repeat
from operator import is_
from typing import Any, NamedTuple

from ligase.graph import contents

# In comparisons of a list's items, of which each takes a few nanoseconds.
_ALLOWANCE = 10_000_000
_EARNED_BY_A_CALL = 1000
_OF_AN_OBJECT = 10
_OF_A_DIFFERENCE = 10
"""Times the cost of a comparison."""
_FEW = 32
_FIRST_CALLS = 2
"""Those of each step that are looked at whatever it costs."""

tick = count(1).__next__
_trackers: dict[int, weakref.ref[Tracker]] = {}
"""By the `id` of each object that one holds."""


class Change(NamedTuple):
    value: object
    what: contents.Difference
    since: int
    """The last time at which it had not been made."""
    until: int
    """The first at which it had."""


class Tracker:
    """Some values and all that is in them, apart from what another tracker had first."""

    def __init__(self, values: list[Any], now: int) -> None:
        self.changes: list[Change] = []
        self.others: set[Tracker] = set()
        self._kinds: dict[type, tuple[list[Any], list[Any]]] = {}
        """The objects of each type, and the copies of their contents."""
        self._cost = 0
        self._credit = _ALLOWANCE
        self._looked, self._visited = now, 0
        self._callers: dict[object, int] = {}
        self._ref = weakref.ref(self)
        self._take(values)

    def __del__(self, trackers: dict[int, weakref.ref[Tracker]] = _trackers) -> None:
        for objects, _ in self._kinds.values():
            for each in map(id, objects):
                if trackers.get(each) is self._ref:
                    del trackers[each]

    def _take(self, level: list[Any]) -> None:
        """A level at a time, and a type at a time, so that the loops over a large table are Python's own."""
        while groups := self._unheld(level):
            views = {kind: _views(kind, objects) for kind, objects in groups.items()}
            cost = sum(_OF_AN_OBJECT * len(each) + sum(map(len, each)) for each in views.values())
            if 0 < self._cost <= _EARNED_BY_A_CALL < 2 * cost:
                # Settings are still looked at for every call, though a large table is among them.
                rest = list(chain(*groups.values()))
                for part in [[each] for each in rest] if len(rest) <= _FEW else [rest]:
                    self.others.add(Tracker(part, self._looked))
                return
            self._cost += cost
            level = []
            for kind, objects in groups.items():
                _trackers.update(zip(map(id, objects), repeat(self._ref)))
                copies = contents.copies(views[kind])
                held = self._kinds.setdefault(kind, ([], []))
                held[0].extend(objects)
                held[1].extend(copies)
                level += contents.parts(copies)
                if contents.class_owner(kind) == "user":
                    level.append(kind)

    def _unheld(self, values: list[Any]) -> dict[type, list[Any]]:
        """Those that may change and that no tracker has yet, by type."""
        groups = {}
        for kind in filter(contents.viewer, set(map(type, values))):
            objects = list(compress(values, map(is_, map(type, values), repeat(kind))))
            by_id = dict(zip(map(id, objects), objects, strict=True))
            for each in by_id.keys() & _trackers.keys():
                if other := _trackers[each]():
                    del by_id[each]
                    if other is not self:
                        self.others.add(other)
            if by_id:
                groups[kind] = list(by_id.values())
        return groups

    def visit(self, now: int, caller: object) -> bool:
        """Look, if that can be afforded."""
        if self._visited == now:
            return False
        self._visited = now
        self._credit += _EARNED_BY_A_CALL
        calls = self._callers[caller] = self._callers.get(caller, 0) + 1
        if self._looked == now:
            return True
        cost = self._cost + _EARNED_BY_A_CALL // 4 * max(len(self.others) - _FEW, 0)
        if cost > self._credit and calls > _FIRST_CALLS:
            return False
        self._credit -= cost if calls > _FIRST_CALLS else 0
        self._look(now)
        return True

    def _look(self, now: int) -> None:
        arrivals: list[Any] = []
        for kind, (objects, copies) in self._kinds.items():
            views = _views(kind, objects)
            if contents.alike(views, copies):
                continue
            self._credit -= _OF_A_DIFFERENCE * _OF_AN_OBJECT * len(views)
            for at, (view, then) in enumerate(zip(views, copies, strict=True)):
                if not contents.alike(view, then):
                    for what in contents.differences(objects[at], then, view):
                        self.changes.append(Change(objects[at], what, self._looked, now))
                        arrivals += (*what.added, *(new for _, new in what.replaced.values()))
                    [copies[at]] = contents.copies([view])
                    self._cost += len(view) - len(then)
                    self._credit -= _OF_A_DIFFERENCE * len(view)
                    arrivals += view if isinstance(view, contents.Cells) else ()
        self._looked = now
        if arrivals:
            self._take(arrivals)

    @property
    def is_behind(self) -> bool:
        return self._looked < self._visited

    def catch_up(self, now: int) -> None:
        self._look(now)
        self._callers.clear()


def _views(kind: type, objects: list[Any]) -> list[Any]:
    view = contents.viewer(kind)
    return objects if view is contents.itself else list(map(view, objects))


def watch(values: Iterable[object], now: int, caller: object) -> set[Tracker]:
    """Note that a call can reach these values."""
    found = set()
    for value in values:
        if contents.viewer(type(value)):
            ref = _trackers.get(id(value))
            found.add((ref and ref()) or Tracker([value], now))
    stack = list(found)
    while stack:
        if (tracker := stack.pop()).visit(now, caller):
            stack += tracker.others
    return found


def within(trackers: Iterable[Tracker]) -> Iterator[Tracker]:
    """These, and those that have what is in their values."""
    seen = set(trackers)
    stack = list(seen)
    while stack:
        yield (tracker := stack.pop())
        stack += tracker.others - seen
        seen |= tracker.others


def catch_up(trackers: Iterable[Tracker]) -> None:
    """Look at what the last calls could not afford to, before anything is changed on purpose for a later run."""
    now = tick()
    for tracker in within([each for each in within(trackers) if each.is_behind]):
        tracker.catch_up(now)
