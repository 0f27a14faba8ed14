"""Refuses two calls that read one thing, if it was changed in place between them: both would run with its last value.

`graph/changes.py` says what changed and when, and `reads.py` what each call reads. Most changes are read by no call on
their earlier side, as when a table gains a sample's entry just before that sample's call.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, cast

from ligase.errors import StepDefinitionError
from ligase.graph import arguments, contents, variables
from ligase.graph.changes import Change
from ligase.graph.contents import ABSENT, ALL
from ligase.graph.nodes import Node
from ligase.run.keys.code import is_wiring
from ligase.run.lookups import UNKNOWN, How
from ligase.run.reads import Reader

Same = Callable[[object, object], bool]


class _Span(NamedTuple):
    """The earliest and the latest of some calls."""

    first: Node
    last: Node


class _Conflict(NamedTuple):
    change: Change
    key: object
    calls: _Span


def require_unread(changes: Iterable[Change], nodes: Sequence[Node], same: Same) -> None:
    calls = [node for node in nodes if node.seen and node.seen.trackers]
    whole = _joined(_Span(node, node) for node in calls)
    changes = [change for change in changes if _first(whole) <= change.since < _last(whole)]
    if not changes:
        return
    # First for all of a step's calls at once, whatever their arguments, which is enough to clear most pipelines.
    groups: dict[object, list[Node]] = {}
    for node in calls:
        groups.setdefault((node.step.function, _loop(node), *map(id, arguments.shared(node.params))), []).append(node)
    rough = _Reads(changes, same, roughly=True)
    for group in groups.values():
        objects = {name: value for name, value in group[0].params.items() if arguments.shared({name: value})}
        rough.add(_joined(_Span(node, node) for node in group), objects)
    if rough.conflict():
        exact = _Reads(changes, same, roughly=False)
        for node in calls:
            exact.add(_Span(node, node), node.inputs | node.params)
        if conflict := exact.conflict():
            raise StepDefinitionError(_told(conflict))


class _Reads:
    """Which calls read each part of what changed. `roughly` takes a key that is not known for every key."""

    def __init__(self, changes: list[Change], same: Same, *, roughly: bool) -> None:
        self._changes, self._same, self._roughly = changes, same, roughly
        self._changed = {id(change.value) for change in changes}
        self._spans: dict[tuple[int, str], dict[Any, dict[Any, _Span]]] = {}
        """By the object and how it is read, then by key, then by column."""
        self._deep: dict[str, dict[tuple[int, bool], tuple[Any, _Span]]] = {"whole": {}, "some": {}}
        self._groups: dict[object, Any] = {}
        self._loops: dict[object, _Span] = {}

    def add(self, span: _Span, known: Mapping[str, Any]) -> None:
        step, loop = span.first.step, _loop(span.first)
        self._loops[loop] = _joined([span, self._loops.get(loop, span)])
        Reader(partial(self._note, span), step.helpers, self._groups).follow(span.first, known)

    def _note(self, span: _Span, value: Any, how: How, key: Any, column: Any) -> None:
        if how in self._deep and contents.viewer(type(value)):
            place = id(value), key is UNKNOWN
            self._deep[how][place] = value, _joined([span, self._deep[how].get(place, (value, span))[1]])
        if not (how == "some" and key is UNKNOWN):
            self._record(span, value, how, key, column)

    def _record(self, span: _Span, value: Any, how: str, key: Any = ALL, column: Any = ALL) -> None:
        if id(value) in self._changed:
            columns = self._spans.setdefault((id(value), how), {}).setdefault(key, {})
            columns[column] = _joined([span, columns.get(column, span)])

    def conflict(self) -> _Conflict | None:
        for how in self._deep:
            self._descend(how, _first)
            self._descend(how, lambda span: -_last(span))
        for change in self._changes:
            for key, spans, is_doubtful, values in self._readers(change):
                if not spans or _first(calls := _joined(spans)) > change.since:
                    continue
                if _last(calls) <= change.since and values and not _is_blank(values[0]):
                    # It is that call's own entry, and the loop that made the call has gone on to set it again.
                    calls, is_doubtful = _joined([calls, self._loops[_loop(calls.first)]]), True
                # Where it may well be honest, a call that came between two looks is taken to be before it.
                straddles = _last(calls) >= change.until if is_doubtful else _last(calls) > change.since
                if straddles and not (values and values[1] is not ABSENT and self._same(*values)):
                    return _Conflict(change, key, calls)
        return None

    def _descend(self, how: str, order: Callable[[_Span], int]) -> None:
        """Pass reads on to what is inside. In order, so that an object is entered once, for the call that matters."""
        entered: set[int] = set()
        for value, span in sorted(self._deep[how].values(), key=lambda each: order(each[1])):
            stack = [value]
            while stack:
                if id(holder := stack.pop()) not in entered:
                    entered.add(id(holder))
                    for key, part in _inside(holder):
                        if how == "whole" and _is_private(holder, key):
                            self._note(span, part, "some", ALL, ALL)
                        else:
                            self._record(span, part, "inside" if how == "whole" else how)
                            stack.append(part)

    def _readers(self, change: Change) -> Iterator[tuple[object, list[_Span], bool, tuple[Any, Any] | None]]:
        """Each part of a change: its key, the calls that read it, whether it may be a filling in, its values."""
        value, what = change.value, change.what

        def reading(how: str, key: object = ALL) -> list[_Span]:
            keys = self._spans.get((id(value), how), {})
            found = keys.values() if key is ALL else [keys.get(key, {})]
            spans = [
                span
                for columns in found
                for column, span in columns.items()
                if what.columns is None or column is ALL or column is UNKNOWN or column in what.columns
            ]
            return spans and [_joined(spans)]

        # What the steps' own code sets is a cache or a tally, and no loop's. `ABSENT` is for any key that it adds.
        own = {} if self._roughly else self._spans.get((id(value), "sets"), {})
        whole, inside, some = reading("whole"), reading("inside"), reading("some")
        any_entry = some + reading("at", UNKNOWN)
        for key, (old, new) in what.replaced.items():
            is_filled = _is_blank(old) and not self._roughly
            if key not in own and not (ABSENT in own and type(value) is not list and (is_filled or new is ABSENT)):
                spans = reading("at", key) + ([] if is_filled else any_entry)
                if not (is_filled and _is_private(value, key)):
                    spans += whole + ([] if is_wiring(new) else inside)
                yield key, spans, is_filled and not (whole or inside), (old, new)
        members = set() if ABSENT in own else what.members - {*own, *([ABSENT] if own else [])}
        was_empty, is_list = ABSENT in what.members, isinstance(value, Sequence | set)
        named = [key for key in members if key is not ABSENT and not _is_private(value, key)]
        spans = reading("keys") if what.is_reshaped and not (own and (was_empty or not is_list)) else []
        if named or (is_list and what.added and not (own and was_empty)):
            spans += whole
            if not (what.added and all(map(is_wiring, what.added))):
                spans += inside + (some if self._roughly or (is_list and not was_empty) else [])
        spans = spans and [_joined(spans)]
        yield (min(named, key=repr) if named and not is_list else ALL), spans, False, None
        for key in members - {ALL}:
            yield (ALL if is_list else key), reading("has", key) + spans, not self._roughly, None
        if self._roughly and members:
            yield ALL, reading("has") + some, False, None


def _first(span: _Span) -> int:
    return cast(variables.Seen, span.first.seen).first


def _last(span: _Span) -> int:
    return cast(variables.Seen, span.last.seen).last


def _loop(node: Node) -> object:
    """The same for the calls that one file or cell made of one step."""
    runs, code = cast(variables.Seen, node.seen).occasion
    return node.step.function.__code__, runs, id(code)


def _joined(spans: Iterable[_Span]) -> _Span:
    spans = list(spans)
    return _Span(min(spans, key=_first).first, max(spans, key=_last).last)


def _is_blank(value: object) -> bool:
    """Whether it only holds a place."""
    if isinstance(value, float):
        return value != value
    return value is None or (type(value) in (str, list, tuple, dict, set) and not value)


def _is_private(holder: object, key: object) -> bool:
    return type(key) is str and key.startswith("_") and not isinstance(holder, Mapping)


def _inside(value: object) -> Iterator[tuple[object, object]]:
    """What it holds that may hold more, by key."""
    held = contents.viewer(type(value))(value)
    is_ordered = type(held) in (list, tuple)
    for key, part in held.items() if type(held) is dict else enumerate(held):
        if contents.viewer(type(part)):
            yield (key if is_ordered or type(held) is dict else ALL), part


def _spelt(holder: object, key: object) -> str:
    if key is ALL or key is ABSENT or isinstance(holder, set | bytearray) or (callable(holder) and type(key) is int):
        return ""
    if contents.viewer(type(holder)) in (contents.Array, contents.Frame):
        return ""
    return f".{key}" if type(key) is str and not isinstance(holder, Mapping) else f"[{key!r}]"


def _name(value: object, roots: Iterable[tuple[str, object]]) -> str | None:
    """The shortest way to it."""
    queue, seen = deque(each for each in roots if contents.viewer(type(each[1]))), set()
    while queue:
        name, holder = queue.popleft()
        if holder is value:
            return name
        if id(holder) not in seen:
            seen.add(id(holder))
            queue += ((name + _spelt(holder, key), part) for key, part in _inside(holder))
            if contents.class_owner(type(holder)) == "user":
                queue.append((type(holder).__name__, type(holder)))
    return None


def _told(conflict: _Conflict) -> str:
    change, key, (first, last) = conflict
    part = _spelt(change.value, key)
    places = f"({first.location}, {last.location})"
    if first.step.name == last.step.name:
        calls = f"two calls of step `{first.step.name}` {places}"
    else:
        calls = f"the calls of steps `{first.step.name}` and `{last.step.name}` {places}"
    variables_read = [(variable.shown, value) for variable, value in cast(variables.Seen, first.seen).values]
    if name := _name(change.value, variables_read):
        remedy = "Pass each call a copy of it as a parameter."
    elif name := _name(change.value, first.params.items()):
        remedy = "Give each call a copy of its own, as `copy.deepcopy` makes."
    else:
        name, remedy = type(change.value).__name__, "Pass each call a copy of it as a parameter."
    when = "between them"
    if _last(conflict.calls) < change.until:
        when = "between them, or soon after: it is too large to be looked at for every call"
    return (
        f"{calls} read `{name}`, and `{name}{part}` changed {when}. It is read when the pipeline runs, so both would "
        f"get the last value. {remedy} If one value is meant for both, finish it before either call is made."
    )
