"""Sends a Python step to a machine that has none of the user's code.

The key holds the user's functions and values as they are in memory, so that is what is sent: importing their files
there would run the pipeline's top level again, and lose a notebook's cells and whatever has been assigned since. They
are put back into real modules, so that they share their globals, and `import` and `multiprocessing` find them.

What all the calls of a step share is pickled once, as its program. Each call's arguments refer to that.
"""

from __future__ import annotations

import functools
import io
import linecache
import marshal
import os
import pickle
import sys
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import PurePath
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import cloudpickle

from ligase.errors import StepDefinitionError
from ligase.graph.calls import Call
from ligase.graph.owners import module_owner
from ligase.run.execute.cluster import presets
from ligase.run.keys.code import NOTEBOOKS_OWN, SEES_ALL_GLOBALS, is_wiring
from ligase.run.keys.needs import Mirror

_LOCKS = {type(threading.Lock()): threading.Lock, type(threading.RLock()): threading.RLock}
_CACHED = type(functools.cache(len))
_DISPATCHER = getattr(functools.singledispatch(len), "__code__", None)


class Program(NamedTuple):
    data: bytes
    shared: list[object]
    """The functions and classes in it."""
    imports: frozenset[str]
    """The installed modules that it uses."""


class Sent(NamedTuple):
    """A call, as the `work` of an attempt."""

    program: str
    """A path."""
    arguments: bytes
    imports: frozenset[str]
    mirror: Mirror

    def run(self) -> object:
        with open(self.program, "rb") as file:
            (function, sources, preset), shared = _load(file, self.mirror, [])
        for path, lines in sources.items():  # for tracebacks
            linecache.cache[path] = 0, None, lines, path
        (arguments, out), _ = _load(io.BytesIO(self.arguments), self.mirror, shared)
        presets.restore(preset)
        return Call(function, arguments, out).run()


def program(function: object, project: str, covered: Collection[str], keyed: Collection[str]) -> Program:
    """`covered` are the files that the key reached, and `keyed` the labels of its ingredients."""
    _own_modules.cache_clear()  # a notebook may have replaced one
    own = _own_modules(len(sys.modules))
    files = {each: os.path.abspath(file) for each in own if (file := vars(each).get("__file__"))}
    pickler = _Pickler(project, [])
    pickler.modules = {each.__name__: each for each, file in files.items() if file in covered}
    labels = {each: (each.__name__, os.path.relpath(file, project), file) for each, file in files.items()}
    pickler.whole = {each.__name__ for each, names in labels.items() if any(f"module:{n}" in keyed for n in names)}
    sources = {files[each] for each in pickler.modules.values()}
    sources.add(getattr(function, "__code__", program.__code__).co_filename)
    preset = presets.taken()
    data = pickler.everything((function, {path: linecache.getlines(path) for path in sources}, preset))
    return Program(data, pickler.definitions, frozenset([*pickler.imports, *preset]))


def arguments(call: Call, project: str, shared: list[object]) -> tuple[bytes, set[str]]:
    """With the installed modules that they use."""
    pickler = _Pickler(project, shared)
    return pickler.everything((call.arguments, call.out)), pickler.imports


class _Globals(NamedTuple):
    module: ModuleType


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, project: str, shared: list[object]) -> None:
        self._output = io.BytesIO()
        super().__init__(self._output, pickle.HIGHEST_PROTOCOL)
        self._project = project
        self._places = {id(each): place for place, each in enumerate(shared)}
        self._names: set[str] = set()
        self.modules: dict[str, ModuleType] = {}
        self.whole: set[str] = set()
        """The modules from which code takes names in ways that cannot be followed."""
        self.definitions: list[Any] = []
        self.imports: set[str] = set()

    def everything(self, value: object) -> bytes:
        """The value; then what its code may take from each of the user's modules, until that brings in no more."""
        sent: set[tuple[str, str]] = set()
        try:
            with _by_value():
                self.dump(value)
                self.dump([(module, {}) for module in self.modules.values()])
                while more := [
                    (each, members) for each in list(self.modules.values()) if (members := self._more(each, sent))
                ]:
                    self.dump(more)
                self.dump(None)
                self.dump(self.definitions)
        except (pickle.PicklingError, TypeError, RecursionError) as error:
            raise StepDefinitionError(
                f"it reaches a value that cannot be sent to a Dask worker: {error}. "
                "Make or open it inside the function given to lg.write."
            ) from None
        packages = list(self.imports)
        for package in packages:  # `import Bio.SeqIO` binds only `Bio`
            packages += sys.modules.keys() & {f"{package}.{name}" for name in self._names}
        self.imports.update(packages)
        return self._output.getvalue()

    def persistent_id(self, value: object) -> object:
        if type(value) is str:
            return value.encode(errors="surrogatepass") if self._project in value else None
        return self._places.get(id(value))

    def reducer_override(self, value: Any) -> Any:
        kind = type(value)
        if kind is _Globals:
            return vars, (value.module,)
        if kind in _LOCKS:
            return _lock, (list(_LOCKS).index(kind),)
        if kind is CodeType:  # cloudpickle would drop the file's name
            self._names.update(value.co_names)
            bare = marshal.dumps(value.replace(co_consts=(None,) * len(value.co_consts)))
            return _code, (bare, value.co_consts, value.co_filename)
        if isinstance(value, PurePath):
            return kind, (str(value),)  # whole, so that the project is seen in it
        if kind is _CACHED and self._is_own(value.__module__):
            return _cached, (value.__wrapped__, value.cache_parameters())
        if kind is FunctionType and value.__code__ is _DISPATCHER and self._is_own(value.__module__):
            return functools.singledispatch, (value.__wrapped__,), dict(value.registry), None, None, _register
        if isinstance(value, ModuleType) and self._is_own(value.__name__):
            self.modules[value.__name__] = value
            parent = sys.modules.get(value.__name__.rpartition(".")[0])
            places = [vars(value).get("__file__") or "", *vars(value).get("__path__", ())]
            return _module, (value.__name__, parent, [os.fsencode(each and os.path.abspath(each)) for each in places])
        if isinstance(value, ModuleType):
            self.imports.add(value.__name__)
        elif isinstance(value, FunctionType | type):
            self._note(value)
        return super().reducer_override(value)

    def _note(self, value: FunctionType | type) -> None:
        name = value.__globals__.get("__name__") if isinstance(value, FunctionType) else value.__module__
        if not isinstance(name, str):
            return
        if not self._is_own(name):
            self.imports.add(name)
            return
        module = self.modules[name] = sys.modules[name]
        self._names.add(value.__qualname__.partition(".")[0])
        self.definitions.append(value)
        if isinstance(value, FunctionType) and value.__globals__ is vars(module):
            self.globals_ref.setdefault(id(vars(module)), _Globals(module))

    def _is_own(self, name: str) -> bool:
        return sys.modules.get(name) in _own_modules(len(sys.modules))

    def _more(self, module: ModuleType, sent: set[tuple[str, str]]) -> dict[str, object]:
        """These are guesses, so one that cannot be pickled is left out. The step fails aloud if it was needed."""
        members = {}
        is_whole = module.__name__ in self.whole or not SEES_ALL_GLOBALS.isdisjoint(self._names)
        for name, value in list(vars(module).items()):
            if (module.__name__, name) in sent or name.startswith("__") or name in NOTEBOOKS_OWN:
                continue
            if (is_whole or name in self._names) and (isinstance(value, ModuleType) or not is_wiring(value)):
                sent.add((module.__name__, name))
                with suppress(Exception):
                    if id(value) not in self._places:
                        _Pickler(self._project, []).dump(value)
                    members[name] = value
        return members


@functools.lru_cache(maxsize=1)
def _own_modules(count: int) -> frozenset[ModuleType]:
    """Those that are written in Python. `count` is of all modules, so that the answer is kept until one is imported."""
    modules = (each for name, each in list(sys.modules.items()) if type(each) is ModuleType and each.__name__ == name)
    return frozenset(
        each
        for each in modules
        if each.__name__ == "__main__"
        or (module_owner(each.__name__, vars(each)) == "user" and not str(vars(each).get("__file__")).endswith(".so"))
    )


@contextmanager
def _by_value() -> Iterator[None]:
    already = cloudpickle.list_registry_pickle_by_value()
    modules = [each for each in _own_modules(len(sys.modules)) if each.__name__ not in already]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


class _Unpickler(pickle.Unpickler):
    mirror: Mirror
    shared: list[object]

    def persistent_load(self, value: Any) -> object:
        return self.shared[value] if type(value) is int else self.mirror.moved(value.decode(errors="surrogatepass"))

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        return functools.partial(found, self.mirror.root) if found is _module else found


def _load(file: Any, mirror: Mirror, shared: list[object]) -> tuple[Any, list[object]]:
    unpickler = _Unpickler(file)
    unpickler.mirror, unpickler.shared = mirror, shared
    value = unpickler.load()
    while (more := unpickler.load()) is not None:
        for module, members in more:
            vars(module).update(members)
    return value, unpickler.load()


_made: dict[str, ModuleType] = {}


def _module(root: str, name: str, parent: ModuleType | None, places: list[bytes]) -> ModuleType:
    if name not in _made:
        module = _made[name] = sys.modules[name] = ModuleType(name)
        file, *folders = (each and root + each for each in map(os.fsdecode, places))
        vars(module).update({"__file__": file} if file else {}, **{"__path__": folders} if folders else {})
        module.__package__ = name if folders else name.rpartition(".")[0]
        if parent:
            setattr(parent, name.rpartition(".")[2], module)
    return _made[name]


def _code(bare: bytes, constants: tuple[object, ...], file: str) -> object:
    return marshal.loads(bare).replace(co_consts=constants, co_filename=file)


def _lock(kind: int) -> object:
    return list(_LOCKS.values())[kind]()


def _register(dispatcher: Any, registry: dict[type, Any]) -> None:
    for kind, function in registry.items():
        dispatcher.register(kind, function)


def _cached(function: Any, options: dict[str, Any]) -> object:
    return functools.lru_cache(**options)(function)
