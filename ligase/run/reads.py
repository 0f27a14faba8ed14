"""Which parts of which objects a call of a step will read, found by following its source and running none of it.

An expression stands for a list of what it may be: live objects, or `UNKNOWN`. Every branch is taken. So
`META[reads.sample]` reads one entry, through any helpers, and `" ".join(FLAGS)` reads all of a list.
"""

from __future__ import annotations

import ast
import builtins
from collections import ChainMap
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import lru_cache, partial
from itertools import islice, product
from types import BuiltinMethodType, FunctionType, MethodType
from typing import Any, NamedTuple, cast

from ligase.graph import variables
from ligase.graph.contents import ABSENT, ALL, Array, Frame, viewer
from ligase.graph.nodes import Node
from ligase.run.keys import functions
from ligase.run.lookups import PLAIN, UNKNOWN, Above, How, Keys, Lookups, Method, Part, Values, Written, as_key, is_key

_MOST_VALUES = 64
_DEEPEST = 25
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


class Reader(Lookups):
    """Follows one call. `groups` is shared by those of one graph."""

    def __init__(
        self, note: Callable[[Any, How, Any, Any], None], helpers: Iterable[FunctionType], groups: dict[object, Any]
    ) -> None:
        super().__init__(note, helpers)
        self._groups = groups
        self._calls: dict[object, tuple[object, Values]] = {}
        self._depth = 0

    def follow(self, node: Node, known: Mapping[str, Any]) -> None:
        """`known` are the arguments that are not to be taken for `UNKNOWN`."""
        self._given = {name: [known.get(name, UNKNOWN)] for name in (*node.inputs, *node.params)}
        self._use(self._call(node.step.function, [], self._given))
        names = _named(functions.read(cast(FunctionType, node.step.function)).tree)
        for name in node.params.keys() - names - self._mentioned:  # its command may come from anywhere
            self._use(self._given[name])

    def _use_object(self, value: Any, how: How) -> None:
        if type(value) is _Inner:
            self._use(self._call(value, None, {}), how)
        else:
            super()._use_object(value, how)

    # Calls

    def _call(self, callee: Any, args: list[Values] | None, keywords: Mapping[str, Values]) -> Values:
        given = [*(args or ()), *keywords.values()]
        if type(callee) is _Inner:
            return self._enter(callee.tree, callee.scope, args, keywords)
        if type(callee) is BuiltinMethodType and isinstance(callee.__self__, dict | list | set):
            callee = Method(callee.__self__, callee.__name__)
        if type(callee) is Method and args is not None:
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
        if any(callee is each for each in (len, sorted, list, set)):
            given = [[Keys(each) if _by_keys(callee, each) else each for each in values] for values in given]
        if not isinstance(callee, FunctionType | Method):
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
        names: dict[str, Values] = {name: [UNKNOWN] for name in (*places, *(each.arg for each in spec.kwonlyargs))}
        if not is_inner:
            defaults = dict(zip(reversed(places), reversed(function.__defaults__ or ()), strict=False))
            names |= {name: [value] for name, value in (defaults | (function.__kwdefaults__ or {})).items()}
        else:
            pairs = zip(reversed(places), reversed(spec.defaults), strict=False)
            names |= {name: self._value(default, outer) for name, default in pairs}
        if args is None:
            names = {name: _joined(values, [UNKNOWN]) for name, values in names.items()}
        extra: list[dict[Any, Values]] = [dict(enumerate((args or ())[len(places) :]))]
        extra.append({name: values for name, values in keywords.items() if name not in names})
        names |= dict(zip(places, args or (), strict=False)) | {n: v for n, v in keywords.items() if n in names}
        for gathers, parts in zip((spec.vararg, spec.kwarg), extra, strict=True):
            if gathers:
                names[gathers.arg] = [UNKNOWN if args is None else Written(parts)]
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
        if name == "keys":
            return [Keys(owner)]
        if name in _WRITES or name in _LOOKUPS - {"get"}:
            self._note(owner, "sets", ABSENT, ALL)
        if args and (name in _LOOKUPS or name == "index"):
            for key in args[0]:
                self._has(owner, key)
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
            if PLAIN.issuperset(map(type, each)) and len(found) <= _MOST_VALUES:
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
                        self._note(owner, "sets", ABSENT if as_key(key) is UNKNOWN else key, ALL)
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
            if type(value) is Written:
                found += [*value.values, UNKNOWN]  # it may have been added to
            else:
                self._use([Keys(value) if type(value) is dict else value])
                few = type(value) in (list, tuple, range, dict) and len(value) <= _MOST_VALUES
                found += value if few else [UNKNOWN]
        return found

    def _test(self, node: ast.expr, scope: _Scope) -> Values:
        values = self._value(node, scope)
        for value in values:
            self._note(value, "has", ABSENT, ALL)
        self._use([value for value in values if type(value) in (Keys, Part)])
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
            case ast.Call(ast.Name("super")) if scope.function.__code__.co_argcount:
                return list(map(Above, self._name(scope.function.__code__.co_varnames[0], scope)))
            case ast.Call(function):
                callees, arguments = self._value(function, scope), self._arguments(node, scope)
                return [each for callee in callees for each in self._call(callee, *arguments)]
            case ast.JoinedStr(parts):
                return self._computed(lambda *texts: "".join(texts), [self._value(each, scope) for each in parts])
            case ast.FormattedValue(value, -1, None):
                return self._computed(format, [self._value(value, scope)])
            case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
                return self._computed(_OPERATORS[type(operator)], [self._value(left, scope), self._value(right, scope)])
            case ast.Tuple(items) | ast.List(items):
                values = [self._value(each, scope) for each in items]
                if isinstance(node, ast.Tuple) and all(len(each) == 1 and is_key(each[0]) for each in values):
                    return [tuple(each[0] for each in values)]
                return [Written(dict(enumerate(values)), isinstance(node, ast.Tuple))]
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
                return self._compare(self._value(left, scope), operator, self._value(right, scope))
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

    def _compare(self, left: Values, operator: ast.cmpop, right: Values) -> Values:
        if isinstance(operator, ast.In | ast.NotIn):
            self._use(left)
            for owner, key in product(right, left):
                self._has(owner, key)
        elif isinstance(operator, ast.Eq) and all(type(each) is Part and each.row is ALL for each in left):
            self._use(right)
            return [self._rows(part, key, self._groups) for part, key in product(left, right)]
        elif not isinstance(operator, ast.Is | ast.IsNot):
            self._use(left + right)
        return [UNKNOWN]

    def _arguments(self, node: ast.Call, scope: _Scope) -> tuple[list[Values], dict[str, Values]]:
        args: list[Values] = []
        named: dict[str, Values] = {}
        written: list[Any] = [*node.args, *node.keywords]
        for each in written:
            name = each.arg if isinstance(each, ast.keyword) else None
            values = self._value(each.value if isinstance(each, ast.keyword | ast.Starred) else each, scope)
            if name:
                named[name] = values
            elif not isinstance(each, ast.keyword | ast.Starred):
                args.append(values)
            elif len(values) != 1 or type(values[0]) is not Written:
                self._use(values)
                args += [[UNKNOWN]] * isinstance(each, ast.Starred)
            elif isinstance(each, ast.Starred):
                args += values[0].parts.values()
            else:
                named |= values[0].parts
        return args, named

    def _name(self, name: str, scope: _Scope) -> Values:
        if name in scope.names:
            return scope.names[name]
        function = scope.function
        cells: dict[str, Any] = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
        value = variables.Variable(name, cells.get(name, function.__globals__), name, ()).value()
        return [vars(builtins).get(name, UNKNOWN) if value is variables.UNSET else value]


def _by_keys(function: object, value: object) -> bool:
    """Whether one of Python's functions reads none of a container's values."""
    is_sized = type(value) in (list, set) or viewer(type(value)) in (Array, Frame)
    return type(value) is dict or (function is len and is_sized)


def _joined(a: Values, b: Values) -> Values:
    return list({id(each): each for each in a + b}.values())


@lru_cache(maxsize=1024)
def _named(tree: ast.AST | None, context: type = ast.Load) -> set[str]:
    nodes = ast.walk(tree) if tree else ()
    return {each.id for each in nodes if isinstance(each, ast.Name) and isinstance(each.ctx, context)}
