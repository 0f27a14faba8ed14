"""Follows a step's function to every function, class, module and value of the user's that it reaches.

The walk is over live objects, so a script, an imported module and a notebook are alike to it. Each thing reached is
one ingredient, under a label that says nothing of where it was defined. Installed code is not entered: its package's
version stands for it.
"""

from __future__ import annotations

import ast
import dataclasses
import os
import sys
from abc import ABCMeta
from contextlib import suppress
from enum import Enum, EnumType
from importlib.util import resolve_name
from pathlib import PurePath
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType
from typing import Any

from ligase import settings
from ligase.errors import StepDefinitionError
from ligase.graph.owners import module_owner
from ligase.run.keys import functions, python_text
from ligase.run.keys.memory import digest
from ligase.run.keys.mentions import Mentions
from ligase.run.keys.values import MANY, PLAIN, Speller, Unkeyable
from ligase.version import build

# The engine's own vocabulary, whose meaning the version of the key format covers.
_VOCABULARY = ("ligase.graph.", "ligase.kinds.datasets", "ligase.notes", "ligase.errors", "ligase.settings")
SEES_ALL_GLOBALS = frozenset(["globals", "eval", "exec"])
NOTEBOOKS_OWN = frozenset(["In", "Out", "exit", "quit", "get_ipython", "open"])
_SLOT_TYPES = frozenset(["member_descriptor", "getset_descriptor", "_tuplegetter"])
_MISSING = object()


class Reach:
    """What has been reached so far. Values matter only `in_python`: a command's key has them as its text."""

    def __init__(self, project: str, *, in_python: bool) -> None:
        self.ingredients: dict[str, str] = {}
        self.mentions = Mentions()
        self.packages: set[str] = set()
        """Top-level modules that are installed."""
        self.sources: set[str] = set()
        """The user's files that the code came from."""
        self.names: set[str] = set()
        self.written_names: set[str] = set()
        """The names that the step's own function uses only as places to write to."""
        self._in_python = self._strict = in_python
        self._speller = Speller(project, self._definition)
        self._constants: set[str] = set()
        self._labels: dict[object, str] = {}
        self._queue: list[tuple[str, Any]] = []

    def step(self, function: FunctionType) -> None:
        self._foreign(function.__globals__.get("__name__", ""))
        self._labels[function] = "code"
        self.ingredients["code"] = self._function(function)
        self._finish()

    def value(self, name: str, value: object) -> str:
        """Spell a parameter, and reach the functions and classes in it."""
        spelling = self._guarded(name, value)
        self._finish()
        return spelling

    def _finish(self) -> None:
        while self._queue:  # a queue, because helpers may call one another deeper than Python recurses
            label, found = self._queue.pop(0)
            if isinstance(found, FunctionType):
                defaults = self._guarded(f"a default of {found.__name__}", (found.__defaults__, found.__kwdefaults__))
                attributes = self._guarded(found.__name__, _public(vars(found)))
                self.ingredients[label] = digest(self._function(found), defaults, attributes)
            else:
                self.ingredients[label] = (
                    self._class(found) if isinstance(found, type) else self._namespace(vars(found))
                )
            if not self._queue and "__subclasses__" in self.names:
                self._descendants()
        self.mentions.paths |= self._speller.strings
        python_text.note_strings(self._speller.strings | self._constants, self.names, self.mentions)

    def _descendants(self) -> None:
        """Reach the classes that code finds through their base, as a registry of plug-ins does."""
        for kind, label in list(self._labels.items()):
            if isinstance(kind, type):
                children: list[type] = type.__subclasses__(kind)
                self.ingredients[f"{label} and its subclasses"] = digest(self._guarded(kind.__name__, children))

    def _guarded(self, name: str, value: object) -> str:
        try:
            return self._speller.spell(value)
        except (Unkeyable, RecursionError) as fault:
            if not self._strict:
                return "unknown"
            what = fault.args[0] if isinstance(fault, Unkeyable) else "nested too deeply"
            raise StepDefinitionError(
                f"it reaches `{name}`, which is or holds {what}, so no key could tell when it changes. "
                "Make or open it inside the function given to lg.write."
            ) from None

    def _label(self, kind: str, name: str, identity: object) -> tuple[str, bool]:
        """A label that nothing else has, and whether it is new."""
        if identity in self._labels:
            return self._labels[identity], False
        label, count = f"{kind}:{name}", 1
        while label in self.ingredients:
            count += 1
            label = f"{kind}:{name} ({count})"
        self._labels[identity] = label
        self.ingredients[label] = ""
        return label, True

    # Functions, classes and modules

    def _definition(self, value: Any) -> str | None:
        if isinstance(value, ModuleType):
            if module_owner(value.__name__, vars(value)) != "user":
                return self._foreign(value.__name__)
            return self._later("module", value.__name__, value)
        if (
            isinstance(value, FunctionType)
            and module_owner(value.__globals__.get("__name__"), value.__globals__) == "user"
        ):
            return self._later("helper", value.__code__.co_qualname.rpartition("<locals>.")[2], value)
        if isinstance(value, type):
            module = sys.modules.get(value.__module__)
            made_here = module is None or module_owner(module.__name__, vars(module)) == "user"
            # `Enum("Name", ...)` and its like make a class of the user's that claims to be from elsewhere.
            if made_here or (value.__module__ in ("types", "abc", "enum") and _is_made(value)):
                return self._later("class", value.__name__, value)
            return f"{self._foreign(value.__module__)}.{value.__qualname__}"
        return self._foreign_callable(value) if callable(value) else None

    def _later(self, kind: str, name: str, value: object) -> str:
        label, new = self._label(kind, name, value)
        if new:
            self._queue.append((label, value))
        return f"<{label}>"

    def _foreign(self, name: str) -> str:
        module = sys.modules.get(name)
        top = name.partition(".")[0]
        self.names.add(top)
        owner = module_owner(name, vars(module)) if module else "user"
        if owner == "package":
            self.packages.add(top)
        elif owner == "engine" and not name.startswith(_VOCABULARY):
            self.ingredients["engine"] = build()
        return top.lstrip("_")  # where in its package a thing is defined changes between versions

    def _foreign_callable(self, value: Any) -> str | None:
        if value is settings.param and self._strict:
            raise StepDefinitionError(
                "it calls lg.param as it runs. Call that outside, and pass the value to the step."
            )
        name = getattr(value, "__name__", None)
        home = getattr(value, "__module__", None) or type(getattr(value, "__self__", value)).__module__
        module = sys.modules.get(home) or sys.modules.get(home.lstrip("_"))
        if isinstance(value, BuiltinFunctionType | MethodType) and home == "builtins":
            module = sys.modules.get(type(value.__self__).__module__)
        if module and isinstance(name, str) and vars(module).get(name) is value:
            if module_owner(module.__name__, vars(module)) != "user":
                self.names.add(name)
                return f"{self._foreign(module.__name__)}.{name}"
            if not hasattr(value, "__wrapped__") and type(value).__name__.endswith(("_or_method", "ufunc")):
                return f"{self._later('module', module.__name__, module)}.{name}"  # from the user's compiled code
        if isinstance(value, FunctionType):
            enclosed = _enclosed(value)
            if hasattr(value, "__wrapped__"):  # a library's decorator: keep its settings, and not its caches
                enclosed = {key: item for key, item in enclosed.items() if type(item) in (*PLAIN, str, tuple)}
            parts = [enclosed, getattr(value, "__wrapped__", None), getattr(value, "registry", None)]
            return f"{self._foreign(value.__globals__.get('__name__', ''))}.{name}{self._speller.spell(parts)}"
        if "__wrapped__" in getattr(value, "__dict__", ()):
            self._speller.spell(type(value))
            options = vars(value) if type(value) in self._labels else {}
            return f"wrapped{self._speller.spell([value.__wrapped__, _public(options)])}"
        return None

    def _class(self, kind: type) -> str:
        members = {name: item for name, item in vars(kind).items() if _is_written(name, item)}
        if issubclass(kind, Enum):
            members |= {name: member.value for name, member in kind.__members__.items()}
        shape: list[object] = [kind.__bases__, type(kind), getattr(kind, "_fields", None)]
        shape.append(getattr(kind, "_field_defaults", None))
        if dataclasses.is_dataclass(kind):
            options = vars(kind).get("__dataclass_params__")
            shape.append([getattr(options, option, None) for option in ("init", "repr", "eq", "order", "frozen")])
            for field in dataclasses.fields(kind):
                defaults = [item for item in (field.default, field.default_factory) if item is not dataclasses.MISSING]
                shape.append((field.name, defaults, field.init, field.repr, field.compare, dict(field.metadata)))
        elif type(kind) not in (type, ABCMeta, EnumType):  # such as pydantic's, which moves defaults elsewhere
            shape.append({name: str(hint) for name, hint in getattr(kind, "__annotations__", {}).items()})
            shape.append({name: item for name, item in vars(kind).items() if name.endswith("_fields__")})
        if issubclass(kind, Enum):
            shape.append(list(kind.__members__))
        members = {name: self._guarded(f"{kind.__name__}.{name}", members[name]) for name in sorted(members)}
        return digest(self._guarded(kind.__name__, shape), list(members.items()))

    def _namespace(self, namespace: dict[str, Any]) -> str:
        """All that a module defines, for code that takes names from it in ways that cannot be followed."""
        file = self._source(namespace)
        if file and not file.endswith(".py"):
            self.mentions.paths.add(file)
            return digest("compiled")
        strict, self._strict = self._strict, False  # most of it is not used, so none of it may refuse the step
        names = sorted(_public(namespace).keys() - NOTEBOOKS_OWN)
        if "get_ipython" in namespace:
            names = [name for name in names if not name.startswith("_")]
        spelt = [(name, self._bound(name, namespace[name])) for name in names if not is_wiring(namespace[name])]
        self._strict = strict
        return digest(spelt)

    def _source(self, namespace: dict[str, Any]) -> str | None:
        if file := namespace.get("__file__"):
            self.sources.add(os.path.abspath(file))
        return file

    def _function(self, function: FunctionType) -> str:
        reading = functions.read(function)
        self._source(function.__globals__)
        self.names |= reading.names
        self._constants |= reading.strings
        enclosed = _enclosed(function)
        scope = {name: enclosed.get(name, function.__globals__.get(name, _MISSING)) for name, *_ in reading.chains}
        bindings = [
            self._chain(name, scope[name], attributes, seen=reading.tree is not None)
            for name, *attributes in reading.chains
            if scope[name] is not _MISSING and name != "__name__"
        ]
        for imported in reading.imports:
            bindings += self._import(imported, function.__globals__.get("__package__"), reading.names)
        if not SEES_ALL_GLOBALS.isdisjoint(name for name, value in scope.items() if value is _MISSING):
            bindings.append(("globals", self._namespace(function.__globals__)))
        if reading.tree:
            written = python_text.note_function(reading.tree, scope.get, self.mentions)
            if self._labels[function] == "code":
                self.written_names = written
        else:
            self._speller.strings |= reading.strings
        return digest(reading.meaning, sorted(set(bindings)))

    def _chain(self, name: str, value: Any, attributes: list[str], *, seen: bool) -> tuple[str, str]:
        """Reach what `name.attribute...` stands for, going into modules and dictionaries only as far as it does."""
        path = name
        for attribute in attributes:
            if attribute.startswith("["):
                [key] = ast.literal_eval(attribute)
                if type(value) is not dict or key not in value:
                    break
                value, path = value[key], path + attribute
                continue
            if isinstance(value, ModuleType):
                owner = module_owner(value.__name__, vars(value))
                is_argv = value is sys and attribute == "argv"
                if not (owner == "user" or value.__name__ == "ligase" or is_argv) or not hasattr(value, attribute):
                    break
                if owner == "user" and not (self._source(vars(value)) or ".py").endswith(".py"):
                    break
            elif attribute != "__doc__":
                break
            value, path = getattr(value, attribute), f"{path}.{attribute}"
        if seen and path == name and isinstance(value, str | PurePath):
            # The source shows how this path is used, which may be only as the folder of a file that it names.
            others, self._speller.strings = self._speller.strings, self._constants
            spelling = self._bound(path, value)
            self._speller.strings = others
            return path, spelling
        return path, self._bound(path, value)

    def _bound(self, name: str, value: object) -> str:
        if not self._in_python and isinstance(value, list | tuple | dict | set) and len(value) > MANY:
            return self._note_value(name, "large")
        spelling = self._guarded(name, value)
        with suppress(KeyError):  # from a dict whose `__getattr__` is its `__getitem__`
            if isinstance(value, ModuleType | FunctionType | BuiltinFunctionType | type) or hasattr(
                value, "__wrapped__"
            ):
                return spelling
        # Text is not shown, since it may be a password.
        return self._note_value(name, spelling if type(value) in PLAIN else f"#{digest(spelling)}")

    def _note_value(self, name: str, shown: str) -> str:
        label, _ = self._label("value", name, (name, shown))
        self.ingredients[label] = shown
        return f"<{label}>"

    def _import(self, imported: functions.Import, package: str | None, used: set[str]) -> list[tuple[str, str]]:
        """Reach what a function imports when it is called. What is not loaded yet is not loaded for this."""
        try:
            name = resolve_name("." * imported.level + imported.module, package)
        except ImportError:
            return []
        module = sys.modules.get(name)
        if module and (name == "ligase" or module_owner(name, vars(module)) == "user"):
            if not imported.names and name != "ligase":
                top = name.partition(".")[0]
                return [(top, self._bound(top, sys.modules[top]))]
            wanted = imported.names or sorted(used)
            self.mentions.modules.update(f"{name}.{item}" for item in imported.names if not hasattr(module, item))
            return [self._chain(name, module, [item], seen=False) for item in wanted if hasattr(module, item)]
        if name.startswith("ligase.") and not name.startswith(_VOCABULARY):
            self.ingredients["engine"] = build()
        self.mentions.modules.update([name, *(f"{name}.{item}" for item in imported.names)])
        return []


def _enclosed(function: FunctionType) -> dict[str, object]:
    found = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # not assigned yet
            found[name] = cell.cell_contents
    return found


def _public(namespace: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in namespace.items() if not name.startswith("__")}


def _is_made(kind: type) -> bool:
    is_heap_type = kind.__flags__ & 1 << 9
    return bool(is_heap_type) and getattr(sys.modules[kind.__module__], kind.__name__, None) is not kind


def _is_written(name: str, member: Any) -> bool:
    """Whether the user wrote a class's member. What Python adds to classes differs between its versions."""
    function = getattr(member, "__func__", member) if isinstance(member, staticmethod | classmethod) else member
    function = getattr(function, "__wrapped__", function) if isinstance(function, FunctionType) else function
    if isinstance(function, FunctionType):
        generated = "__create_fn__" in function.__code__.co_qualname or "_tuple_new" in function.__globals__
        borrowed = name.startswith("_") and module_owner(function.__module__, function.__globals__) == "python"
        return not (generated or borrowed or name.startswith("__annotate"))
    is_special = name.startswith("_") and name.endswith("_")
    return not (is_special or name in ("_abc_impl", "_is_protocol") or type(member).__name__ in _SLOT_TYPES)


def is_wiring(value: object) -> bool:
    """Whether a global is part of the graph, and so nothing that a step computes with."""
    while isinstance(value, list | tuple | dict) and value:
        value = next(iter(value.values() if isinstance(value, dict) else value))
    return value is sys.modules["ligase"] or type(value).__module__.startswith("ligase.")
