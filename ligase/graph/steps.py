"""`@step`: reads a function's signature once, and turns each call of it into a node. The body does not run then."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike, fspath
from types import CodeType
from typing import Any, Generic, ParamSpec, TypeVar, cast, overload
from weakref import WeakValueDictionary

from ligase.dimensions.conversions import CONVERSIONS
from ligase.errors import LigaseError, StepDefinitionError, UsageError
from ligase.graph import arguments, signature, template, variables
from ligase.graph.nodes import Node, Output
from ligase.graph.recipes import Recipe, Shell, Write
from ligase.graph.signature import InputSpec, OutputSpec, Signature
from ligase.kinds.location import Location, caller
from ligase.units import parse_size, parse_time

Takes = ParamSpec("Takes")
Makes = TypeVar("Makes")


@dataclass(frozen=True, eq=False, repr=False)
class Step(Generic[Takes, Makes]):
    """What `@lg.step` makes of a function. Calling it runs nothing, and gives a stand-in for the output."""

    name: str
    function: Callable[Takes, Makes]
    signature: Signature
    tools: tuple[str, ...]
    cite: tuple[str, ...]
    seed: str | None
    """The parameter that holds the seed of a stochastic step."""
    conversion: str | None
    """A row of the table of conversions."""
    uses: tuple[str, ...]
    env: str | None
    memory: int | None
    """In bytes."""
    retries: int
    timeout: float | None
    """In seconds."""
    defined_by: CodeType | None = None
    """The file, or the cell's statement, that defined it, as that was compiled then."""
    _nodes: WeakValueDictionary[object, Node] = field(default_factory=WeakValueDictionary, init=False)
    _aliases: dict[str, Step[Takes, Makes]] = field(default_factory=dict, init=False)
    _templates: dict[str, tuple[template.Placeholder, ...]] = field(default_factory=dict, init=False)

    @property
    def inputs(self) -> dict[str, InputSpec]:
        return self.signature.inputs

    @property
    def outputs(self) -> dict[str, OutputSpec]:
        """By field; a single output's field is the empty string."""
        return self.signature.outputs

    @property
    def cores(self) -> str | None:
        """The name of its `Cores` parameter."""
        return self.signature.cores

    @property
    def crosses(self) -> str | None:
        """The dimension that it converts."""
        return self.conversion and CONVERSIONS[self.conversion].crosses

    @property
    def stochastic(self) -> bool:
        return self.seed is not None

    @cached_property
    def _watch(self) -> variables.Watch:
        return variables.Watch(self.function)

    def __call__(self, *args: Takes.args, **kwargs: Takes.kwargs) -> Makes:
        inputs, params, identity = arguments.bind(self.name, self.signature, args, kwargs)
        node = self._nodes.get(identity)
        if node is None:
            node = self._nodes[identity] = Node(self, inputs, params, caller())
        node.seen = self._watch.note(params, node.seen)
        returns = self.signature.returns
        return cast(Makes, returns(*node.outputs) if returns else node.outputs[0])

    def named(self, name: str) -> Step[Takes, Makes]:
        """The same step under another name, which tells its second use from its first in reports and results."""
        if not isinstance(name, str) or not re.fullmatch(r"\w[\w.-]*", name):
            raise StepDefinitionError(f"{name!r} cannot name a step: use letters, digits, `_`, `-` and `.`.")
        if name != self.name and name not in self._aliases:
            self._aliases[name] = replace(self, name=name)
        return self._aliases.get(name, self)

    def describe(self, values: Mapping[str, Any], called_at: object) -> Recipe:
        """Call the body, and see that what it returns is a recipe that makes sense."""
        try:
            recipe = cast(Callable[..., object], self.function)(**values)
            if not isinstance(recipe, Shell | Write):
                raise StepDefinitionError(
                    "its body calls another step. Steps are wired together outside any step, in a plain function."
                    if isinstance(recipe, Output)
                    else f"its body returned {type(recipe).__name__}. Return lg.sh(command) or lg.write(function)."
                )
            if recipe.suffix and not self.outputs.keys() >= (
                {""} if isinstance(recipe.suffix, str) else {*recipe.suffix}
            ):
                raise StepDefinitionError(
                    f"it has several outputs, so suffix= is a dict whose keys are among {', '.join(self.outputs)}."
                    if self.signature.returns
                    else "it has one output, so suffix= is a string."
                )
            if isinstance(recipe, Shell):
                self.placeholders(recipe.template)
        except LigaseError as error:
            code = self.function.__code__
            place = str(Location(code.co_filename, code.co_firstlineno))
            if self.function.__module__.startswith("ligase."):  # a ready-made step's fault is in its arguments
                place = str(called_at)
            raise StepDefinitionError(f"step `{self.name}` ({place}): {error}") from None
        return recipe

    def placeholders(self, text: str) -> tuple[template.Placeholder, ...]:
        if text not in self._templates:
            self._templates[text] = template.validate(text, self.signature)
        return self._templates[text]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_") and name != "defined_by"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _nodes=WeakValueDictionary(), _aliases={}, _templates={})

    def __repr__(self) -> str:
        return f"<step {self.name}>"


@overload
def step(function: Callable[Takes, Makes], /) -> Step[Takes, Makes]: ...
@overload
def step(
    *,
    tool: str | Sequence[str] = (),
    cite: str | Sequence[str] = (),
    stochastic: bool = False,
    seed: str | None = None,
    conversion: str | None = None,
    uses: str | PathLike[str] | Sequence[str | PathLike[str]] = (),
    env: str | PathLike[str] | None = None,
    memory: int | str | None = None,
    retries: int = 0,
    timeout: float | str | None = None,
) -> Callable[[Callable[Takes, Makes]], Step[Takes, Makes]]: ...
def step(function: Any = None, /, **options: Any) -> Any:
    """Make a step of a function whose annotations name the kinds that it takes and gives. See docs/steps.md."""
    frame = sys._getframe(1)
    namespace, code = frame.f_locals, frame.f_code
    if function is None:
        return lambda function: _define(function, namespace, code, options)
    return _define(function, namespace, code, options)


def _define(function: Any, namespace: Mapping[str, Any], code: CodeType, options: dict[str, Any]) -> Step[..., Any]:
    if not hasattr(function, "__code__"):
        raise StepDefinitionError(f'@lg.step goes on a function, not {function!r}. Name options: @lg.step(tool="bwa").')
    shape = signature.read(function, namespace)
    try:
        if unknown := options.keys() - {*_OPTIONS, "stochastic", "seed"}:
            known = ", ".join(f"{name}=" for name in (*_OPTIONS, "stochastic", "seed"))
            raise ValueError(f"there is no option {min(unknown)}=. The options are {known}")
        read = {name: _option(name, options.get(name)) for name in _OPTIONS}
        seed = _seed(shape, options.get("stochastic", False), options.get("seed"))
    except ValueError as fault:
        raise StepDefinitionError(f"step `{function.__name__}`: {fault}.") from None
    read["tools"] = read.pop("tool")
    made: Step[..., Any] = Step(function.__name__, function, shape, seed=seed, defined_by=code, **read)
    vars(made).update(__doc__=function.__doc__, __name__=function.__name__, __signature__=shape.call)
    return made


def _seed(shape: Signature, stochastic: bool, seed: object) -> str | None:
    if seed is None:
        if stochastic:
            raise ValueError('it is stochastic, so it must name the parameter that holds its seed: seed="seed"')
        return None
    if not stochastic:
        raise ValueError("seed= goes with stochastic=True: give both or neither")
    if not isinstance(seed, str) or seed not in shape.call.parameters:
        raise ValueError(f"seed={seed!r} names none of its parameters ({', '.join(shape.call.parameters)})")
    if seed in shape.inputs:
        raise ValueError(f"seed={seed!r} names an input, and a seed is a parameter typed int")
    if shape.params[seed] is not int or seed == shape.cores:
        raise ValueError(f"the seed `{seed}` must be typed int")
    return seed


def _strings(value: Any) -> tuple[str, ...]:
    items = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    return tuple(map(fspath, sorted(items) if isinstance(items, set | frozenset) else items))


def _count(value: object) -> int:
    if type(value) is not int or value < 0:
        raise ValueError
    return value


# Each option's value when it is not given, its reader, and what it takes.
_OPTIONS: dict[str, tuple[object, Callable[[Any], object], str]] = {
    "tool": ((), _strings, "a program's name, or several"),
    "cite": ((), _strings, "a citation, or several"),
    "conversion": (None, lambda name: CONVERSIONS[name].name, " or ".join(f'"{name}"' for name in CONVERSIONS)),
    "uses": ((), _strings, "a path, or several"),
    "env": (None, fspath, "a conda environment's name, folder or YAML file"),
    "memory": (None, lambda value: parse_size(str(value)), 'a size such as "4G", or a number of bytes'),
    "retries": (0, _count, "a whole number"),
    "timeout": (None, parse_time, 'a time such as "90s", "30m" or "2h", or seconds'),
}


def _option(name: str, value: object) -> Any:
    default, read, takes = _OPTIONS[name]
    try:
        return default if value is None else read(value)
    except (ValueError, TypeError, KeyError, UsageError):
        raise ValueError(f"{name}= takes {takes}, not {value!r}") from None
