"""Sorts the arguments of a step's call into inputs and parameters, and says when two calls are the same."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from contextlib import suppress
from copy import copy, deepcopy
from dataclasses import fields, is_dataclass
from functools import lru_cache
from inspect import Parameter
from os import PathLike
from pathlib import Path
from pickle import Pickler
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any

from blake3 import blake3

from ligase.errors import UsageError
from ligase.graph.changes import BAGS, may_change
from ligase.graph.nodes import Binding, Output, Source
from ligase.graph.recipes import UNDECORATED, Recipe
from ligase.graph.signature import InputSpec, Signature
from ligase.kinds.datasets import ContigName, Dataset, loader_of

_PLAIN = (str, int, bool, type(None))
_MOST_CELLS = 4096


def bind(
    step: str, signature: Signature, args: tuple[Any, ...], kwargs: Mapping[str, Any]
) -> tuple[dict[str, Binding], dict[str, Any], Hashable]:
    """A call's inputs, its parameters, and what identical calls have in common."""
    inputs: dict[str, Binding] = {}
    params: dict[str, Any] = {}
    identity: list[Hashable] = []
    for name, place in _places(step, signature, len(args), tuple(kwargs)):
        value = place.default if isinstance(place, Parameter) else args[place] if type(place) is int else kwargs[name]
        try:
            if name in signature.inputs:
                inputs[name] = _binding(signature.inputs[name], value)
                identity.append(inputs[name])
            else:
                identity.append(_frozen(value, copied=False))
                params[name] = _parameter(value, signature.params[name], name == signature.cores)
        except ValueError as fault:
            raise UsageError(f"step `{step}`: `{name}` {fault}.") from None
    return inputs, params, tuple(identity)


@lru_cache(maxsize=1024)
def _places(
    step: str, signature: Signature, count: int, keywords: tuple[str, ...]
) -> list[tuple[str, int | str | Parameter]]:
    """Where each parameter's value is in any call of this shape: at a position, under a keyword, or its default."""
    call = signature.call
    try:
        given = call.bind(*range(count), **{name: name for name in keywords}).arguments
    except TypeError as fault:
        raise UsageError(f"step `{step}` takes ({', '.join(call.parameters)}): {fault}.") from None
    return [(name, given.get(name, parameter)) for name, parameter in call.parameters.items()]


def _binding(spec: InputSpec, value: object) -> Binding:
    if value is None and spec.optional:
        return None
    if not spec.many or isinstance(value, Recipe):
        return _source(spec, value)
    if isinstance(value, set | frozenset):
        raise ValueError("takes a list, and a set's order changes from run to run")
    if isinstance(value, str | Mapping) or not isinstance(value, Iterable):
        remedy = ". Pass its .values(): each item has its .sample" if isinstance(value, Mapping) else ""
        raise ValueError(f"takes a list of {spec.kind}, and was given {_described(value)}{remedy}")
    return tuple(None if item is None and spec.optional_items else _source(spec, item) for item in value)


def _source(spec: InputSpec, value: object) -> Source:
    """Data of the wrong kind is let through: the checker reports it along with everything else."""
    if isinstance(value, Output) or (isinstance(value, Dataset) and value.paths):
        return value
    if isinstance(value, Dataset):
        raise ValueError("was given another step's input. Steps are wired together outside any step's body")
    if isinstance(value, Recipe):
        raise ValueError(f"was given {UNDECORATED}")
    remedy = ""
    if isinstance(value, str | PathLike):
        remedy = f". Load it first: {loader_of(spec.kinds[0])}({str(value)!r})"
    elif names := getattr(value, "_fields", None):
        remedy = f". Choose one of its outputs: .{', .'.join(names)}"
    elif isinstance(value, Iterable):
        remedy = f". Call the step once for each item, or annotate the parameter list[{spec.kinds[0]}]"
    raise ValueError(f"takes {spec.kind}, and was given {_described(value)}{remedy}")


def _described(value: object) -> str:
    return repr(value) if isinstance(value, Output | Dataset | None) else f"a {type(value).__name__}"


def _parameter(value: object, annotation: object, cores: bool) -> object:
    if cores and (type(value) is not int or value < 1):
        raise ValueError(f"is a number of cores, at least 1, and was given {value!r}")
    if annotation is Path and isinstance(value, str):
        return Path(value)
    if isinstance(value, ContigName):
        return value.name
    return _copied(value)


def _copied(value: object) -> object:
    """A copy, because a loop may go on changing the list, the dict or the namespace that it passed."""
    if isinstance(value, BAGS):
        bag = copy(value)
        for name, member in vars(value).items():
            # A script's options often hold an open file or an input, which stays as it is.
            with suppress(TypeError, ValueError):
                _frozen(member, copied=False)
                vars(bag)[name] = _copied(member)
        return bag
    return deepcopy(value) if _is_copied(value) else value


def _frozen(value: object, *, copied: bool = True) -> Hashable:
    """Equal for values that a step cannot tell apart. Python's own `1 == 1.0 == True` is too generous."""
    if type(value) in _PLAIN:
        return type(value), value
    if isinstance(value, Output | Dataset):
        raise ValueError(
            f"was given {value!r}, so it must be annotated with a kind, such as {value.kind} or list[{value.kind}]"
        )
    if isinstance(value, ContigName):
        return str, value.name
    if isinstance(value, float):
        return "float", repr(value)
    if isinstance(value, Mapping):
        return type(value), tuple(map(_frozen, value.items()))
    if isinstance(value, list | tuple):
        return type(value), tuple(map(_frozen, value))
    if isinstance(value, set | frozenset):
        return type(value), frozenset(map(_frozen, value))
    if is_dataclass(value) and not isinstance(value, type):
        return type(value), tuple(_frozen(getattr(value, field.name)) for field in fields(value))
    if isinstance(value, BAGS):
        return type(value).__name__, tuple((name, _frozen_member(member)) for name, member in vars(value).items())
    state = (copied and _pickled(value)) or _attributes(value)
    return type(value), value if isinstance(value, Hashable) else _Itself(value), state


class _Itself:
    """Equal only for one object. It holds that, or the next to be made could be given its `id`."""

    def __init__(self, value: object) -> None:
        self.value = value

    def __hash__(self) -> int:
        return id(self.value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Itself) and other.value is self.value


def shared(params: Mapping[str, Any]) -> list[object]:
    """The objects among the parameters that were not copied, and that the caller may go on changing."""
    found: list[object] = []
    for value in params.values():
        if type(value) not in _PLAIN and not _is_copied(value):
            if isinstance(value, BAGS):
                found += shared(vars(value))
            elif type(value) is FunctionType or may_change(value):
                found.append(value)
    return found


def _is_copied(value: object) -> bool:
    return isinstance(value, list | tuple | dict | set) or is_dataclass(value)


def held(params: Mapping[str, Any]) -> tuple[tuple[str, dict[str, object]], ...]:
    """The state of each parameter that has one."""
    return tuple((name, state) for name, value in params.items() if (state := _state(value)))


def _state(value: Any) -> dict[str, object]:
    """What can be seen at a glance of a parameter that is not copied: its public attributes, or its cells."""
    kind = type(value)
    if getattr(kind, "__hash__", None) not in (None, object.__hash__):
        return {}  # it is compared by value, and so does not change
    if kind.__module__.partition(".")[0] in ("numpy", "pandas") and hasattr(kind, "__array__"):
        return {"": hash(repr(value.__array__().tolist()))} if value.size <= _MOST_CELLS else {}
    if not kind.__dictoffset__ or isinstance(value, type | FunctionType | ModuleType):
        return {}
    return {f".{name}": part for name, part in vars(value).items() if not name.startswith("_")}


def _attributes(value: object) -> Hashable:
    return tuple((name, part if type(part) in _PLAIN else _Itself(part)) for name, part in _state(value).items())


class _Pickler(Pickler):
    def reducer_override(self, value: object) -> Any:
        """Classes and functions are not copied, and many have no name that pickle could use."""
        return (int, (id(value),)) if value is not int and isinstance(value, type | FunctionType) else NotImplemented


def _pickled(value: object) -> bytes | None:
    """Differs for an object that is about to be copied whenever the copies would."""
    if not may_change(value):
        return None
    digest = blake3()
    try:
        _Pickler(SimpleNamespace(write=lambda data: digest.update(bytes(data))), 4).dump(value)
    except Exception:  # it has a way of its own to be copied
        return None
    return digest.digest()


def _frozen_member(value: object) -> Hashable:
    try:
        return _frozen(value, copied=False)
    except ValueError:  # it holds an input, so it was not copied
        return _Itself(value)
