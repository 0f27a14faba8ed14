"""Finds the source of a live function, and the names that it reaches for.

Source is believed only if it compiles to the code that will run: a file may have been edited since it was imported.
Otherwise, and where there is none (the prompt, `exec`), the bytecode is digested, which ties the key to one Python.
"""

from __future__ import annotations
import __future__

import ast
import copy
import dis
import linecache
import os
import warnings
from collections.abc import Iterator
from functools import lru_cache
from types import CodeType, FunctionType
from typing import NamedTuple

from ligase.graph.bytecode import behaviour, instructions, names_in, nested
from ligase.run.keys import python_text
from ligase.run.keys.memory import digest

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda


class Import(NamedTuple):
    module: str
    level: int
    names: tuple[str, ...]


class Reading(NamedTuple):
    meaning: str
    tree: ast.AST | None
    """The definition without its name, decorators and defaults, whose values are keyed in their stead."""
    chains: list[tuple[str, ...]]
    imports: list[Import]
    names: set[str]
    """All global names and attributes."""
    strings: set[str]


def read(function: FunctionType) -> Reading:
    return _read(function.__code__, function.__code__.co_filename)


@lru_cache(maxsize=4096)
def _read(code: CodeType, file: str) -> Reading:
    tree = _definition(code, file)
    imports: list[Import] = []
    names: set[str] = set()
    strings: set[str] = set()
    for part in nested(code):
        names.update(part.co_names)
        steps = instructions(part)
        for at, step in enumerate(steps):
            if step.opname == "IMPORT_NAME":
                imports.append(Import(step.argval, steps[at - 2].argval, steps[at - 1].argval or ()))
            elif step.opcode in dis.hasconst:
                values = step.argval if isinstance(step.argval, tuple | frozenset) else [step.argval]
                strings.update(value for value in values if isinstance(value, str))
    meaning = python_text.meaning(tree) if tree else digest(behaviour(code))
    return Reading(meaning, tree, names_in(code).chains, sorted(set(imports)), names, strings)


def _definition(code: CodeType, file: str) -> ast.AST | None:
    for source in _sources(file):
        if (module := _parsed(source)) is None:
            continue
        for node in _definitions(source).get(code.co_firstlineno, ()):
            if _compiles_to(code, node, module, source):
                bare = copy.copy(node)
                bare.args = copy.copy(node.args)
                bare.args.defaults, bare.args.kw_defaults = [], []
                if not isinstance(bare, ast.Lambda):
                    bare.name, bare.decorator_list = "", []
                return bare
    return None


def _sources(file: str) -> Iterator[str | bytes]:
    if os.path.isfile(file):
        with open(file, "rb") as stream:
            yield stream.read()
    if lines := linecache.getlines(file):  # where notebooks keep their cells
        yield "".join(lines)


_parsed = lru_cache(maxsize=64)(python_text.parse)


@lru_cache(maxsize=64)
def _definitions(source: str | bytes) -> dict[int, list[Definition]]:
    found: dict[int, list[Definition]] = {}
    for node in ast.walk(_parsed(source) or ast.Pass()):
        if isinstance(node, Definition):
            first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
            found.setdefault(first, []).append(node)
    return found


def _compiles_to(code: CodeType, node: Definition, module: ast.Module, source: str | bytes) -> bool:
    # A notebook compiles each statement alone, which can give other instructions than the whole cell would.
    statement = next(n for n, each in enumerate(module.body) if node.lineno <= (each.end_lineno or 0))
    future = code.co_flags & __future__.annotations.compiler_flag
    for part in (None, statement):
        for candidate in _compiled(source, part, future):
            alike = (candidate.co_firstlineno, candidate.co_name) == (code.co_firstlineno, code.co_name)
            if alike and _lies_in(candidate, node) and (candidate == code or behaviour(candidate) == behaviour(code)):
                return True
    return False


def _lies_in(code: CodeType, node: Definition) -> bool:
    """Tells apart lambdas that share a line."""
    if not isinstance(node, ast.Lambda):
        return code.co_name == node.name
    places = [(line, column) for line, _, column, end in code.co_positions() if line and column is not None and end]
    return bool(places) and min(places) >= (node.lineno, node.col_offset) and max(places) < _end(node)


def _end(node: ast.expr) -> tuple[int, int]:
    return node.end_lineno or 0, node.end_col_offset or 0


@lru_cache(maxsize=64)
def _compiled(source: str | bytes, statement: int | None, future: int) -> list[CodeType]:
    module = _parsed(source)
    assert module is not None
    tree = module if statement is None else ast.Module([module.body[statement]], [])
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return list(nested(compile(tree, "", "exec", future | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)))
    except SyntaxError:
        return []
