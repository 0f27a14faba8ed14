"""Which parts of which objects a call of a step will read, found by following its source and running none of it.

An expression stands for a list of what it may be: live objects, or `UNKNOWN`. Every branch is taken. So
`META[reads.sample]` reads one entry, through any helpers, and `" ".join(FLAGS)` reads all of a list.
"""

from __future__ import annotations

import ast
import builtins
import re
from collections import ChainMap
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from enum import Enum
from functools import cached_property, lru_cache, partial
from itertools import islice, product
from pathlib import PurePath
from types import FunctionType, MethodType, ModuleType
from typing import Any, Literal, NamedTuple, cast

from ligase.graph import variables
from ligase.graph.contents import ABSENT, ALL, Array, Frame, class_owner, viewer
from ligase.graph.nodes import Node, Output
from ligase.graph.owners import module_owner
from ligase.kinds.datasets import Columns, Dataset
from ligase.run.keys import functions

UNKNOWN = object()
How = Literal["at", "has", "whole", "some", "sets"]
"""The value at a key; whether there is one; all, at any depth; parts that cannot be told; a write, and no read."""
Values = list[Any]

_MOST_VALUES = 64
_DEEPEST = 25
_PLAIN = frozenset([str, int, float, bool, type(None)])
_KEYS: Any = (*_PLAIN, Enum, PurePath)
_PLACEHOLDER = re.compile(r"\{(\w+)((?:\.\w+)*)\}")
_WRITES = frozenset(["append", "extend", "add", "update", "insert", "clear", "discard", "remove", "move_to_end"])
_LOOKUPS = frozenset(["get", "setdefault", "pop"])
_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: lambda a, b: a + b,
    ast.Sub: lambda a, b: a - b,
    ast.Mod: lambda a, b: a % b,
}


class _Scope(NamedTuple):
    names: ChainMap[str, Values]
    function: Any
    returned: Values


class _Inner(NamedTuple):
    """A function that is defined in another."""

    tree: functions.Definition
    scope: _Scope


class _Method(NamedTuple):
    """One of a container or of a text."""

    owner: Any
    name: str


class _Written(NamedTuple):
    """A list or a tuple that is written out, by what its items may be."""

    items: Values


class _Part(NamedTuple):
    """Of a frame."""

    frame: Any
    row: Any = ALL
    column: Any = ALL
    by: str = ""


class Reader:
    """Tells `note` of each read: the object, how, the key, and a table's column."""

    def __init__(self, note: Callable[[Any, How, Any, Any], None], helpers: Iterable[FunctionType]) -> None:
        self._note = note
        self._helpers = helpers
        self._calls: dict[object, tuple[object, Values]] = {}
        self._given: dict[str, Values] = {}
        self._mentioned: set[str] = set()
        self._used: dict[tuple[int, How], object] = {}
        self._depth = 0

    def follow(self, node: Node, known: Mapping[str, Any]) -> None:
        """`known` are the arguments that are not to be taken for `UNKNOWN`."""
        self._given = {name: [known.get(name, UNKNOWN)] for name in (*node.inputs, *node.params)}
        self._use(self._call(node.step.function, [], self._given))
        names = _named(functions.read(cast(FunctionType, node.step.function)).tree)
        for name in node.params.keys() - names - self._mentioned:  # its command may come from anywhere
            self._use(self._given[name])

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
            elif type(value) in _PLAIN or value is UNKNOWN or isinstance(value, Output | Dataset | Columns):
                pass
            elif (id(value), how) not in self._used:
                self._used[id(value), how] = value
                self._use_object(value, how)

    def _use_object(self, value: Any, how: How) -> None:
        if type(value) is _Written:
            self._use(value.items, how)
        elif type(value) is _Part:
            whole = value.row is ALL
            self._note(value.frame, how if whole else "at", value.row, value.column)
        elif type(value) is _Method:
            self._use([value.owner], "some" if value.name in (*_LOOKUPS, "__getitem__") else how)
        elif isinstance(value, _Inner | FunctionType | MethodType | partial):
            self._use(self._call(value, None, {}), how)
        else:
            self._note(value, how, ALL, ALL)
            for function in variables.functions_of(value):
                if function.__name__.startswith("__") and function.__name__ != "__init__":
                    self._use(self._call(MethodType(function, value), None, {}), how)

    # Calls. `args` is None where they are not known.

    def _call(self, callee: Any, args: list[Values] | None, keywords: Mapping[str, Values]) -> Values:
        given = [*(args or ()), *keywords.values()]
        if type(callee) is _Inner:
            return self._enter(callee.tree, callee.scope, args, keywords)
        if type(callee) is _Method and args is not None:
            return self._method(callee.owner, callee.name, args, given)
        if isinstance(callee, partial | MethodType):
            first = callee.args if isinstance(callee, partial) else [callee.__self__]
            bound = {name: [value] for name, value in getattr(callee, "keywords", {}).items()}
            function = callee.func if isinstance(callee, partial) else callee.__func__
            return self._call(function, [*([each] for each in first), *(args or ())], bound | dict(keywords))
        found = list(variables.functions_of(callee)) if callable(callee) else []
        if found and not isinstance(callee, type):
            if (own := getattr(type(callee), "__call__", None)) in found:  # noqa: B004
                return self._call(MethodType(own, callee), args, keywords)
            is_function = isinstance(callee, FunctionType) or hasattr(callee, "__wrapped__")
            if is_function and (tree := functions.read(found[0]).tree):
                return self._enter(tree, _Scope(ChainMap(), found[0], []), args, keywords)
        for function in found:
            if not (reading := functions.read(function)).tree:
                for name, *_ in reading.chains:
                    self._use(self._name(name, _Scope(ChainMap(), function, [])), "some")
            elif function.__name__ in ("__init__", "__post_init__", "__new__"):
                self._call(function, None, {})
        if args and len(args) == len(given) and (callee is str or callee is int):
            return self._computed(callee, args)
        if callee is getattr and args and len(args) > 1 and all(type(name) is str for name in args[1]):
            found = [each for base in args[0] for name in args[1] for each in self._attribute(base, name)]
            return found + [each for default in args[2:] for each in default]
        if not isinstance(callee, FunctionType | _Method):
            self._use([callee], "some" if isinstance(callee, type) else "whole")
        if callee is not isinstance:
            for values in given:
                self._use(values, "some" if found else "whole")
        return [UNKNOWN]

    def _enter(self, tree: Any, outer: _Scope, args: list[Values] | None, keywords: Mapping[str, Values]) -> Values:
        """Follow a function's body, once for any one set of arguments."""
        given = [*(args or ()), *keywords.values()]
        is_inner = len(outer.names.maps) > 1
        key = (tree, id(outer.names if is_inner else outer.function), *keywords, *(tuple(map(id, v)) for v in given))
        if key in self._calls or self._depth > _DEEPEST:
            return self._calls.get(key, (None, [UNKNOWN]))[1]
        self._calls[key] = (outer, given), [UNKNOWN]
        spec, function = tree.args, outer.function
        places = [each.arg for each in (*spec.posonlyargs, *spec.args)]
        names: dict[str, Values] = {each.arg: [UNKNOWN] for each in (spec.vararg, spec.kwarg) if each}
        names |= {name: [UNKNOWN] for name in (*places, *(each.arg for each in spec.kwonlyargs))}
        if not is_inner:
            defaults = dict(zip(reversed(places), reversed(function.__defaults__ or ()), strict=False))
            names |= {name: [value] for name, value in (defaults | (function.__kwdefaults__ or {})).items()}
        else:
            pairs = zip(reversed(places), reversed(spec.defaults), strict=False)
            names |= {name: self._value(default, outer) for name, default in pairs}
        if args is None:
            names = {name: _joined(values, [UNKNOWN]) for name, values in names.items()}
        for values in [*(args or ())[len(places) :], *(each for name, each in keywords.items() if name not in names)]:
            self._use(values, "some")
        names |= dict(zip(places, args or (), strict=False)) | {n: v for n, v in keywords.items() if n in names}
        scope = _Scope(outer.names.new_child(names), function, [])
        self._depth += 1
        if isinstance(tree, ast.Lambda):
            scope.returned.extend(self._value(tree.body, scope))
        else:
            for statement in tree.body:
                self._statement(statement, scope)
        self._depth -= 1
        self._calls[key] = (outer, given), scope.returned or [UNKNOWN]
        return self._calls[key][1]

    def _method(self, owner: Any, name: str, args: list[Values], given: list[Values]) -> Values:
        if type(owner) is str:
            found = self._computed(getattr(str, name), [[owner], *given])
            return found if len(args) == len(given) else [UNKNOWN]
        if name in _WRITES or name in _LOOKUPS - {"get"}:
            self._note(owner, "sets", ABSENT, ALL)
        if args and (name in _LOOKUPS or name == "index"):
            for key in args[0]:
                self._note(owner, "has", _key(key), ALL)
            if name == "index":
                return [UNKNOWN]
            return [each for key in args[0] for each in self._item(owner, key)] + (args[1] if args[1:] else [None])
        for values in given:
            self._use(values)
        self._use([] if name in _WRITES else [owner])
        return [UNKNOWN]

    def _computed(self, function: Callable[..., Any], args: list[Values]) -> Values:
        """What a function with no effects gives for text and numbers."""
        found: Values = []
        for values in args:
            self._use(values)
        for each in islice(product(*args), _MOST_VALUES + 1):
            found.append(UNKNOWN)
            if _PLAIN.issuperset(map(type, each)) and len(found) <= _MOST_VALUES:
                with suppress(Exception):
                    found[-1] = function(*each)
        return found

    # Statements

    def _statement(self, node: Any, scope: _Scope) -> None:
        match node:
            case ast.FunctionDef():
                self._assign(ast.Name(node.name), [_Inner(node, scope)], scope)
            case ast.Return(value) if value:
                scope.returned.extend(self._value(value, scope))
            case ast.Assign(targets, value):
                values = self._value(value, scope)
                for target in targets:
                    self._assign(target, values, scope)
            case ast.AnnAssign(target, _, value):
                self._assign(target, self._value(value, scope) if value else [], scope)
            case ast.AugAssign(target, _, value):
                self._use(self._value(value, scope) + (self._value(target, scope) if type(target) is ast.Name else []))
                self._assign(target, [UNKNOWN], scope)
            case ast.Global(names) | ast.Nonlocal(names):
                scope.names.update({name: self._name(name, scope) for name in names})
            case ast.Delete(targets):
                for target in targets:
                    self._assign(target, [], scope)
            case ast.For(target, items) | ast.comprehension(target, items):
                self._loop(node, scope)
                self._assign(target, self._items(self._value(items, scope)), scope)
                self._children(node, scope, items, target)
            case ast.If(test) | ast.While(test) | ast.Assert(test):
                if isinstance(node, ast.While):
                    self._loop(node, scope)
                self._test(test, scope)
                self._children(node, scope, test)
            case ast.expr():
                self._use(self._value(node, scope))
            case _:
                self._children(node, scope)

    def _children(self, node: ast.AST, scope: _Scope, *done: ast.AST) -> None:
        for child in ast.iter_child_nodes(node):
            if child not in done:
                self._statement(child, scope)

    def _loop(self, node: ast.AST, scope: _Scope) -> None:
        """Its body is followed once, though a later turn sees what an earlier one has set."""
        for name in _named(node, ast.Store) & scope.names.maps[0].keys():
            scope.names[name] = _joined(scope.names[name], [UNKNOWN])

    def _assign(self, target: ast.expr, values: Values, scope: _Scope) -> None:
        match target:
            case ast.Name(name):
                scope.names[name] = _joined(scope.names.maps[0].get(name, []), values)
            case ast.Attribute(base) | ast.Subscript(base):
                keys = [target.attr] if isinstance(target, ast.Attribute) else self._value(target.slice, scope)
                for owner, key in product(self._value(base, scope), keys):
                    if not self._is_setting(owner, key):
                        self._note(owner, "sets", ABSENT if _key(key) is UNKNOWN else key, ALL)
                self._use(values, "some")
            case _:
                self._use(values)
                for name in _named(target, ast.Store):
                    self._assign(ast.Name(name), [UNKNOWN], scope)

    def _is_setting(self, owner: object, key: object) -> bool:
        """A parameter's public attribute is the caller's to set, even if the step then tidies it."""
        return type(key) is str and key[:1] != "_" and any(owner is each for [each] in self._given.values())

    def _items(self, values: Values) -> Values:
        found: Values = []
        for value in values:
            if type(value) is _Written:
                found += value.items
            else:
                self._use([value])
                few = type(value) in (list, tuple, range, dict) and len(value) <= _MOST_VALUES
                found += value if few else [UNKNOWN]
        return found

    def _test(self, node: ast.expr, scope: _Scope) -> Values:
        values = self._value(node, scope)
        for value in values:
            self._note(value, "has", ABSENT, ALL)
        return values

    # Expressions

    def _value(self, node: ast.expr, scope: _Scope) -> Values:
        found = self._expression(node, scope)
        if len(found) > _MOST_VALUES and len(found := _joined(found, [])) > 2 * _MOST_VALUES:
            self._use(found, "some")
            return [UNKNOWN]
        return found

    def _expression(self, node: ast.expr, scope: _Scope) -> Values:
        match node:
            case ast.Constant(value):
                return [value]
            case ast.Name(_, ast.Store()):
                self._assign(node, [UNKNOWN], scope)
            case ast.Name(name):
                return self._name(name, scope)
            case ast.Attribute(base, name):
                return [each for owner in self._value(base, scope) for each in self._attribute(owner, name)]
            case ast.Subscript(base, key):
                pairs = product(self._value(base, scope), self._value(key, scope))
                return [each for pair in pairs for each in self._item(*pair)]
            case ast.Call(function, args, keywords):
                callees, values = self._value(function, scope), [self._value(each, scope) for each in args]
                named = {each.arg: self._value(each.value, scope) for each in keywords if each.arg}
                self._use([value for each in keywords if not each.arg for value in self._value(each.value, scope)])
                return [each for callee in callees for each in self._call(callee, values, named)]
            case ast.JoinedStr(parts):
                return self._computed(lambda *texts: "".join(texts), [self._value(each, scope) for each in parts])
            case ast.FormattedValue(value, -1, None):
                return self._computed(format, [self._value(value, scope)])
            case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
                return self._computed(_OPERATORS[type(operator)], [self._value(left, scope), self._value(right, scope)])
            case ast.Tuple(items) | ast.List(items):
                values = [self._value(each, scope) for each in items]
                if isinstance(node, ast.Tuple) and all(len(each) == 1 and _is_key(each[0]) for each in values):
                    return [tuple(each[0] for each in values)]
                return [_Written([*(value for each in values for value in each), UNKNOWN])]
            case ast.Slice(None, None, None):
                return [ALL]
            case ast.Slice(lower, upper, step):
                bounds = [self._value(each, scope) if each else [None] for each in (lower, upper, step)]
                return self._computed(slice, bounds)
            case ast.UnaryOp(ast.USub(), operand):
                return self._computed(lambda number: -number, [self._value(operand, scope)])
            case ast.UnaryOp(ast.Not(), operand):
                self._test(operand, scope)
            case ast.BoolOp(_, operands):
                return [value for each in operands for value in self._test(each, scope)]
            case ast.IfExp(test, body, otherwise):
                self._test(test, scope)
                return self._value(body, scope) + self._value(otherwise, scope)
            case ast.Compare(left, [operator], [right]):
                self._compare(self._value(left, scope), operator, self._value(right, scope))
            case ast.NamedExpr(target, value):
                self._assign(target, found := self._value(value, scope), scope)
                return found
            case ast.Lambda():
                return [_Inner(node, scope)]
            case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
                inner = scope._replace(names=scope.names.new_child())
                for loop in node.generators:
                    self._statement(loop, inner)
                self._children(node, inner, *node.generators)
            case _:
                self._children(node, scope)
        return [UNKNOWN]

    def _compare(self, left: Values, operator: ast.cmpop, right: Values) -> None:
        if isinstance(operator, ast.In | ast.NotIn):
            self._use(left)
            for owner, key in product(right, left):
                if isinstance(owner, dict | list | set):
                    self._note(owner, "has", _key(key), ALL)
                else:
                    self._use([owner], "some")
        elif not isinstance(operator, ast.Is | ast.IsNot):
            for value in left + right:  # a column is compared so as to choose rows
                self._use([value], "some" if type(value) is _Part else "whole")

    def _name(self, name: str, scope: _Scope) -> Values:
        if name in scope.names:
            return scope.names[name]
        function = scope.function
        cells: dict[str, Any] = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
        value = variables.Variable(name, cells.get(name, function.__globals__), name, ()).value()
        return [vars(builtins).get(name, UNKNOWN) if value is variables.UNSET else value]

    def _attribute(self, owner: Any, name: str) -> Values:
        kind = type(owner)
        if isinstance(owner, Output | Dataset):
            return [getattr(owner, name) if name in ("sample", "meta") else UNKNOWN]
        if isinstance(owner, ModuleType):
            return [vars(owner).get(name, UNKNOWN) if module_owner(owner.__name__, vars(owner)) == "user" else UNKNOWN]
        if kind is str or kind is Columns:
            return [_Method(owner, name) if hasattr(kind, name) else UNKNOWN]
        view = viewer(kind)
        if kind is _Part or view is Frame:
            part = owner if kind is _Part else _Part(owner)
            if name in ("loc", "at", "iloc", "iat"):
                return [part._replace(by=name)]
            if name in getattr(part.frame, "columns", ()) and not hasattr(type(part.frame), name):
                return [part._replace(column=name)]
        elif view:
            found = self._member(owner, name, view)
            if found is not None:
                return found
        self._use([owner])
        if owner is UNKNOWN:
            return [UNKNOWN, *(partial(each, UNKNOWN) for each in self._helpers if each.__name__ == name)]
        return [UNKNOWN]

    def _member(self, owner: Any, name: str, view: Callable[[Any], Any]) -> Values | None:
        kind = owner if isinstance(owner, type) else type(owner)
        member = next((vars(base)[name] for base in kind.__mro__ if name in vars(base)), ABSENT)
        is_container = isinstance(owner, Mapping | list | set)
        if isinstance(owner, tuple) and name in getattr(owner, "_fields", ()):
            return [getattr(owner, name)]
        if isinstance(member, property | cached_property) and class_owner(kind) == "user":
            return self._call(member.fget if isinstance(member, property) else member.func, [[owner]], {})
        if isinstance(member, staticmethod | classmethod | FunctionType) and any(variables.functions_of(member)):
            return [member.__get__(None if owner is kind else owner, kind)]
        if is_container and member is not ABSENT:
            return [_Method(owner, name)]
        held = view(owner)
        if type(held) is not dict or not (name in held or (member is not ABSENT and not hasattr(member, "__get__"))):
            return None
        self._note(owner, "at", name, ALL)
        if member is not ABSENT:
            self._note(owner, "has", name, ALL)
            self._note(kind, "at", name, ALL)
        return [held.get(name, member)]

    def _item(self, owner: Any, key: Any) -> Values:
        kind = type(owner)
        if not _is_key(key):
            self._use([key])
            key = UNKNOWN
        if kind is _Written:
            return list(owner.items)
        if kind is _Part or viewer(kind) is Frame:
            part = _narrowed(owner if kind is _Part else _Part(owner), key)
            if part.row is ALL or (part.column is ALL and part.frame.ndim == 2):
                return [part]
            self._use([part])
            return [UNKNOWN]
        if isinstance(owner, dict | list | tuple | str) and not isinstance(owner, _Inner | _Method):
            if key is ALL or type(key) is slice or (type(key) is int and key < 0 and not isinstance(owner, dict)):
                self._use([owner])
            else:
                self._note(owner, "at", key := _key(key), ALL)
                if hasattr(kind, "__missing__"):
                    self._note(owner, "has", key, ALL)
            if key is UNKNOWN:
                self._note(owner, "some", UNKNOWN, ALL)
            with suppress(Exception):
                if kind is Columns or not isinstance(owner, dict):
                    return [owner[key]]
                return [dict.get(owner, key, UNKNOWN)]
        elif viewer(kind) is Array:
            row, column, *_ = (*key, ALL, ALL) if type(key) is tuple else (key, ALL)
            how: How = "whole" if row is ALL else "at"
            self._note(owner, how, _line(row, owner.shape[:1]), _line(column, owner.shape[1:2]))
        elif (own := getattr(kind, "__getitem__", None)) and any(variables.functions_of(own)):
            return self._call(own, [[owner], [key]], {})
        else:
            self._use([owner], "some")
        return [UNKNOWN]


def _joined(a: Values, b: Values) -> Values:
    return list({id(each): each for each in a + b}.values())


def _is_key(value: object) -> bool:
    if type(value) is tuple:
        return all(map(_is_key, value))
    return isinstance(value, _KEYS) or type(value) is slice or value is ALL or value is UNKNOWN


def _key(value: Any) -> Any:
    """As a container's key."""
    parts = value if type(value) is tuple else [value]
    return value if all(isinstance(part, _KEYS) for part in parts) else UNKNOWN


def _line(key: Any, size: tuple[int, ...]) -> Any:
    """An array's row or column."""
    return key if key is ALL else key % size[0] if type(key) is int and size and size[0] else UNKNOWN


def _narrowed(part: _Part, key: Any) -> _Part:
    frame, row, column, by = part
    if by and type(key) is tuple and len(key) == 2 and frame.ndim == 2:
        row, column = key
    elif row is ALL and (by or column is not ALL or frame.ndim == 1 or type(key) is not str):
        row = key
    elif column is ALL and frame.ndim == 2:
        column = key
    row, column = (each if each is ALL else _key(each) for each in (row, column))
    if by in ("iloc", "iat"):
        axes = zip((row, column), (part.row, part.column), (*frame.axes, ()), strict=False)
        row, column = (
            at if at is was or at is ALL else labels[at] if type(at) is int and abs(at) < len(labels) else UNKNOWN
            for at, was, labels in axes
        )
    return _Part(frame, row, column)


@lru_cache(maxsize=1024)
def _named(tree: ast.AST | None, context: type = ast.Load) -> set[str]:
    nodes = ast.walk(tree) if tree else ()
    return {each.id for each in nodes if isinstance(each, ast.Name) and isinstance(each.ctx, context)}
