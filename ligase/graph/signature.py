"""Reads a step's annotations, once, into what it takes and what it gives."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from types import NoneType, UnionType
from typing import Annotated, Any, NamedTuple, Union, get_args, get_origin, get_type_hints

from ligase.dimensions.families import LISTS
from ligase.dimensions.values import DIMENSIONS
from ligase.errors import StepDefinitionError
from ligase.graph.markers import AnyOrder, CoreCount, Deferred, Exact, Gives, Indexed, Marker, Requires, Unrelated
from ligase.kinds.datasets import KINDS, Dataset

INDEXABLE = ("Alignment", "Variants", "Intervals", "Reference")


@dataclass(frozen=True, eq=False)
class InputSpec:
    kinds: tuple[str, ...]
    """The kinds that it accepts. What a given call passes is that source's own `.kind`."""
    many: bool
    optional: bool
    optional_items: bool
    indexed: bool
    any_order: bool
    exact: bool
    requires: Mapping[str, Any]
    unrelated: frozenset[str]

    @property
    def kind(self) -> str:
        return " or ".join(self.kinds)


@dataclass(frozen=True, eq=False)
class OutputSpec:
    kind: str
    gives: Mapping[str, Any]
    column: str | None = None


@dataclass(frozen=True, eq=False)
class Signature:
    call: inspect.Signature
    inputs: dict[str, InputSpec]
    params: dict[str, object]
    """The other parameters' types."""
    cores: str | None
    outputs: dict[str, OutputSpec]
    returns: Any
    """The NamedTuple that holds several outputs, or None."""


class _Shape(NamedTuple):
    """An annotation with its `Annotated` and `| None` peeled off."""

    types: list[Any]
    markers: list[Marker]
    optional: bool

    @property
    def kinds(self) -> tuple[str, ...]:
        if not all(isinstance(item, type) and issubclass(item, Dataset) for item in self.types):
            return ()
        return tuple(KINDS) if Dataset in self.types else tuple(item.kind for item in self.types)

    def has(self, marker: type[Marker]) -> bool:
        return any(isinstance(item, marker) for item in self.markers)


def _peel(annotation: Any) -> _Shape:
    origin, args = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        inner = _peel(args[0])
        made = [item() if isinstance(item, type) and issubclass(item, Marker) else item for item in args[1:]]
        return inner._replace(markers=inner.markers + [item for item in made if isinstance(item, Marker)])
    if origin in (Union, UnionType):
        parts = [_peel(arg) for arg in args if arg is not NoneType]
        return _Shape(
            [item for part in parts for item in part.types],
            [marker for part in parts for marker in part.markers],
            NoneType in args or any(part.optional for part in parts),
        )
    return _Shape([annotation], [], False)


def _mentions_data(annotation: Any) -> bool:
    if isinstance(annotation, type) and issubclass(annotation, Dataset):
        return True
    return any(map(_mentions_data, get_args(annotation)))


def _applicable(what: str, marker: str, dimensions: Mapping[str, Any], kinds: Sequence[str]) -> None:
    for name, value in dimensions.items():
        if value is not Deferred and DIMENSIONS[name].kinds.isdisjoint(kinds):
            raise StepDefinitionError(f"{what} has {marker}({name}=...), but {' or '.join(kinds)} has no {name}.")


def _input(what: str, annotation: Any) -> InputSpec | None:
    outer = _peel(annotation)
    many = len(outer.types) == 1 and get_origin(outer.types[0]) in (list, Sequence) and bool(get_args(outer.types[0]))
    item = _peel(get_args(outer.types[0])[0]) if many else outer
    shape = item._replace(markers=outer.markers + item.markers) if many else outer
    if not shape.kinds:
        if _mentions_data(annotation):
            raise StepDefinitionError(
                f"{what} holds data in a form that the graph cannot follow. "
                "An input is a kind, `Kind | None`, `list[Kind]` or `list[Kind | None]`."
            )
        if stray := [marker for marker in shape.markers if not isinstance(marker, CoreCount)]:
            raise StepDefinitionError(f"{what} has {type(stray[0]).__name__}, but is not a kind of data.")
        return None
    requires = {k: v for marker in shape.markers if isinstance(marker, Requires) for k, v in marker.dimensions.items()}
    _applicable(what, "Requires", requires, shape.kinds)
    faults = {
        "has Gives, which describes an output. On an input, use Requires": shape.has(Gives),
        "cannot be both AnyOrder and Exact": shape.has(AnyOrder) and shape.has(Exact),
        f"is Indexed, but only {', '.join(INDEXABLE)} have an index": (
            shape.has(Indexed) and set(shape.kinds).isdisjoint(INDEXABLE)
        ),
    }
    for fault, found in faults.items():
        if found:
            raise StepDefinitionError(f"{what} {fault}.")
    return InputSpec(
        kinds=shape.kinds,
        many=many,
        optional=outer.optional,
        optional_items=many and item.optional,
        indexed=shape.has(Indexed),
        any_order=shape.has(AnyOrder),
        exact=shape.has(Exact),
        requires=requires,
        unrelated=frozenset(n for marker in shape.markers if isinstance(marker, Unrelated) for n in marker.dimensions),
    )


def _output(what: str, annotation: Any) -> OutputSpec:
    shape = _peel(annotation)
    if len(shape.kinds) != 1 or shape.optional:
        raise StepDefinitionError(
            f"{what} is {inspect.formatannotation(annotation)}, but an output is one of {', '.join(KINDS)}. "
            "For several outputs return a NamedTuple of those, and for files that cannot be listed, a Directory."
        )
    if stray := [type(marker).__name__ for marker in shape.markers if not isinstance(marker, Gives)]:
        raise StepDefinitionError(
            f"{what} has {stray[0]}, which belongs on the input of the step that needs it. An output takes only Gives."
        )
    gives = {k: v for marker in shape.markers if isinstance(marker, Gives) for k, v in marker.dimensions.items()}
    _applicable(what, "Gives", gives, shape.kinds)
    column = next((each.column for each in shape.markers if isinstance(each, Gives) and each.column is not None), None)
    if column is not None and shape.kinds[0] not in LISTS:
        raise StepDefinitionError(f"{what} has Gives(column=...), but only a list has a column of identifiers.")
    return OutputSpec(shape.kinds[0], gives, column)


def _hints(owner: Any, name: str, namespace: Mapping[str, Any]) -> dict[str, Any]:
    try:
        return get_type_hints(owner, localns=dict(namespace), include_extras=True)
    except NameError as error:
        raise StepDefinitionError(f"step `{name}`: an annotation cannot be resolved: {error}.") from None


def read(function: Callable[..., Any], namespace: Mapping[str, Any]) -> Signature:
    """`namespace` holds the local names that annotations written as strings may use."""
    name, call = function.__name__, inspect.signature(function)
    hints = _hints(function, name, namespace)
    inputs, params, cores = {}, {}, []
    for parameter in call.parameters.values():
        what = f"step `{name}`: parameter `{parameter.name}`"
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise StepDefinitionError(f"{what} cannot be passed by name. For any number of inputs, take a list.")
        if parameter.name == "out":
            raise StepDefinitionError(f"{what} would hide {{out}}, the step's output. Give it another name.")
        if parameter.name not in hints:
            raise StepDefinitionError(
                f"{what} has no annotation, so it could not be checked. "
                f"Give it a kind, such as `{parameter.name}: Alignment`, or a plain type, such as `int`."
            )
        if spec := _input(what, hints[parameter.name]):
            inputs[parameter.name] = spec
            continue
        shape = _peel(hints[parameter.name])
        params[parameter.name] = shape.types[0] if len(shape.types) == 1 and not shape.optional else object
        if shape.has(CoreCount):
            cores.append(parameter.name)
    if len(cores) > 1:
        raise StepDefinitionError(f"step `{name}`: only one of {', '.join(cores)} can be lg.Cores.")
    if "return" not in hints:
        raise StepDefinitionError(
            f"step `{name}` has no return annotation, which alone says what it makes. Add one, such as `-> Variants`."
        )
    returns = hints["return"]
    if isinstance(returns, type) and issubclass(returns, tuple) and getattr(returns, "_fields", None):
        fields = _hints(returns, name, namespace)
        outputs = {f: _output(f"step `{name}`: output `{f}`", fields.get(f)) for f in returns._fields}  # type: ignore[attr-defined]
    else:
        returns, outputs = None, {"": _output(f"step `{name}`: the return annotation", returns)}
    return Signature(call, inputs, params, cores[0] if cores else None, outputs, returns)
