"""What a call of a step takes from outside itself, as things stand. Only for the process that `in_place.py` forks.

A shell step's reading is its command. A Python step's function cannot be run, so those of its expressions are worked
out that need no file and have no effect: `META[reads.sample]`, `" ".join(FLAGS)`. What cannot be told is no reading.
"""

from __future__ import annotations

import ast
import inspect
import json
import os
import re
from collections.abc import Callable, Hashable, ItemsView, KeysView, ValuesView
from contextlib import suppress
from copy import deepcopy
from functools import cache, partial, reduce
from numbers import Number
from pathlib import PurePath
from types import CodeType, FunctionType, GeneratorType, MethodType
from typing import Any

from ligase.graph.nodes import Node
from ligase.graph.recipes import Recipe, Shell
from ligase.graph.variables import functions_of
from ligase.run.keys import functions

Reading = dict[Hashable, object]
"""Values, by the place in the code that takes each."""

_UNKNOWN = object()
_DEEPEST = 8
_PURE = (
    *(len, sum, min, max, any, all, abs, round, sorted, zip, enumerate, range, next, getattr, vars, repr, format),
    *(str, int, float, bool, list, tuple, set, dict, json.dumps, os.path.basename),
)
_PURE_METHODS = re.compile(r"get(int|float|boolean)?|index|keys|values|items?|copy|sum|mean|median|min|max|tolist")
_LOGGING = re.compile(r"debug|info|warn(ing)?|error|exception|log")
_HOLDING = re.compile(r"(?!Popen)[A-Z]\w*|(as)?array|from_\w+|concat\w*")
"""Functions whose result holds their arguments, of which only a part may then be read."""
_DUMPING = re.compile(r"(safe_)?dump|to_(csv|json|excel|parquet)|tofile")
_SCALAR = str | bytes | Number | PurePath | None


def reading(node: Node, recipe: Recipe) -> Reading:
    found: Reading = {}
    if isinstance(recipe, Shell):
        found["command"] = recipe.template
        for each in node.placeholders:
            if each.name in node.params:
                value = reduce(getattr, each.attributes, node.params[each.name])
                found[each] = _plain(value) or str(value)
    else:
        _follow(recipe.function, [_UNKNOWN], {}, found, ())
    return found


def _follow(callee: Any, args: list[Any], keywords: dict[str, Any], found: Reading, path: tuple[ast.AST, ...]) -> bool:
    """Read a function, if it is the user's."""
    if isinstance(callee, partial):
        return _follow(callee.func, [*callee.args, *args], callee.keywords | keywords, found, path)
    if isinstance(callee, MethodType):
        return _follow(callee.__func__, [callee.__self__, *args], keywords, found, path)
    if type(callee) is not FunctionType or callee not in functions_of(callee):
        return False
    if len(path) < _DEEPEST and (tree := functions.read(callee).tree):
        code, names = callee.__code__, dict(callee.__globals__)
        for name, cell in zip(code.co_freevars, callee.__closure__ or (), strict=True):
            names.pop(name, None)
            with suppress(ValueError):
                names[name] = cell.cell_contents
        reader = _Reader(names | {"<call>": _call}, found, path)
        for name in (*code.co_varnames, *code.co_cellvars):
            reader.bind(name, _UNKNOWN)
        with suppress(TypeError):
            bound = inspect.signature(callee, follow_wrapped=False).bind(*args, **keywords)
            bound.apply_defaults()
            for name, value in bound.arguments.items():
                reader.bind(name, value)
        reader.block([tree.body] if isinstance(tree, ast.Lambda) else tree.body)  # type: ignore[attr-defined]
    return True


class _Reader:
    """Of one call of one function."""

    def __init__(self, names: dict[str, Any], found: Reading, path: tuple[ast.AST, ...]) -> None:
        self._names, self._found, self._path = names, found, path

    def bind(self, name: str, value: object) -> None:
        self._names[name] = value
        if value is _UNKNOWN:
            del self._names[name]

    def block(self, nodes: Any) -> bool:
        """Whether it is sure to leave the function."""
        return any(self._visit(node) for node in nodes)

    def _visit(self, node: ast.AST) -> bool:
        match node:
            case ast.Raise() | ast.Assert() | ast.FunctionDef() | ast.Lambda() | ast.ClassDef():
                self._forget(node)
            case ast.Assign([ast.Name(name)], source) if (value := self._value(source)) is not _UNKNOWN:
                self.bind(name, value)
            case ast.If(test, body, otherwise) if (value := self._value(test, bool)) is not _UNKNOWN:
                if any(type(each) is not ast.Name for each in _targets(node)):  # it may fill a cache
                    self._forget(node)
                    return False
                if not isinstance(body[-1], ast.Raise):
                    self._found[self._path, test] = value
                return self.block(body if value else otherwise)
            case ast.For(_, items, body):
                self._forget(node)
                is_search = any(isinstance(each, ast.If) for each in body)
                self.block(body if is_search else [items, *body])
                self._forget(node)
            case ast.Assign(_, source) | ast.AugAssign(_, _, source):
                self._visit(source)
                self._forget(node)
            case ast.expr() if (value := self._value(node)) is not _UNKNOWN:
                self._note(node, _plain(value))
            case ast.Call():
                self._visit_call(node)
            case ast.Subscript(base, key):
                self._visit_owner(base)
                self._visit(key)
            case ast.Attribute(base):
                self._visit_owner(base)
            case ast.Compare(left, [ast.In() | ast.NotIn()]):
                self._visit(left)
            case ast.comprehension(_, _, [_, *_]):
                pass  # a search
            case _:
                self._forget(node)
                self.block(ast.iter_child_nodes(node))
                self._forget(node)
        return isinstance(node, ast.Return | ast.Raise)

    def _visit_owner(self, node: ast.expr) -> None:
        """Some part of it is read, and there is no telling which."""
        if self._value(node) is _UNKNOWN:
            self._visit(node)

    def _visit_call(self, node: ast.Call) -> None:
        name = getattr(node.func, "attr", getattr(node.func, "id", ""))
        keywords = {each.arg or "": each.value for each in node.keywords}
        target = ast.unparse(keywords.get("file", ast.Name("sys.stdout")) if name == "print" else node.func)
        if _LOGGING.fullmatch(name) or target.startswith("sys.std") or name == "setdefault":
            return
        given = [*node.args, *keywords.values()]
        args, named = list(map(self._value, node.args)), {key: self._value(each) for key, each in keywords.items()}
        is_spread = "" in named or any(isinstance(each, ast.Starred) for each in given)
        is_followed = not is_spread and _follow(self._value(node.func), args, named, self._found, (*self._path, node))
        if is_followed or _HOLDING.fullmatch(name):
            for each in given:
                self._visit_owner(each)
            return
        if _DUMPING.fullmatch(name) and (whole := node.args[:1] if "dump" in name else [node.func.value]):  # type: ignore[attr-defined]
            self._note(node, _plain(self._value(whole[0]), deep=True))
        self.block([node.func, *given])

    def _note(self, node: ast.AST, plain: object) -> None:
        if plain is not None:
            self._found[self._path, node] = plain

    def _forget(self, node: ast.AST) -> None:
        for target in _targets(node):
            if isinstance(target, ast.Name):
                self.bind(target.id, _UNKNOWN)

    def _value(self, node: ast.expr, then: Callable[[Any], object] = lambda value: value) -> Any:
        try:
            value = eval(_compiled(node), self._names)
            return then(list(value) if type(value) is GeneratorType else value)
        except Exception:
            return _UNKNOWN


@cache
def _targets(node: ast.AST) -> list[ast.AST]:
    return [each for each in ast.walk(node) if isinstance(getattr(each, "ctx", None), ast.Store | ast.Del)]


@cache
def _compiled(node: ast.expr) -> CodeType:
    """With every call made through `_call`."""
    tree = ast.Expression(deepcopy(node))
    for each in list(ast.walk(tree)):
        if isinstance(each, ast.Call):
            each.func, each.args = ast.Name("<call>", ast.Load()), [each.func, *each.args]
    return compile(ast.fix_missing_locations(tree), "<step>", "eval")


def _call(callee: Callable[..., object], /, *args: object, **keywords: object) -> object:
    """Refuses whatever may have an effect."""
    owner = getattr(callee, "__self__", None)
    is_lookup = hasattr(type(owner), "__getitem__") and _PURE_METHODS.fullmatch(callee.__name__)
    if not (type(owner) is str or is_lookup or any(callee is each for each in _PURE)) or "key" in keywords:
        raise LookupError
    return callee(*args, **keywords)


def _plain(value: Any, *, deep: bool = False) -> object:
    """A scalar, or a flat list or array, in a form to compare. Of a dict, a frame or an object, a part may be meant."""
    if isinstance(value, _SCALAR):
        return repr(value)
    if isinstance(value, list | tuple | set | KeysView | ValuesView | ItemsView) or (deep and isinstance(value, dict)):
        items = value.items() if isinstance(value, dict) else value
        parts = [_plain(each, deep=deep) if deep or isinstance(each, _SCALAR | tuple) else None for each in items]
        return None if None in parts else [sorted(map(str, parts)) if isinstance(value, set) else parts]
    if deep and hasattr(type(value), "to_csv"):
        return value.to_csv()
    if hasattr(type(value), "__array__") and hasattr(type(value), "dtype") and value.dtype.kind in "biuf":
        return hash(value.__array__().tobytes())
    return None
