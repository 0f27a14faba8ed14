"""What a step's body returns: a description of its work, to be done later if at all."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeVar

from ligase.errors import StepDefinitionError
from ligase.graph.template import Placeholder, parse

Made = TypeVar("Made")
Suffix = str | Mapping[str, str] | None
"""What the output's name ends in; for several outputs, by field."""


class Shell(NamedTuple):
    template: str
    suffix: Suffix = None

    @property
    def parts(self) -> tuple[str | Placeholder, ...]:
        return parse(self.template)


class Write(NamedTuple):
    function: Callable[[Any], object]
    suffix: Suffix = None
    tools: tuple[tuple[str, str], ...] = ()
    """Versions that only the recipe knows, such as that of the rules which its arguments chose."""


Recipe = Shell | Write
UNDECORATED = "what lg.sh or lg.write returns. Put @lg.step above the function that returned it"


# To a type checker both return whatever the step says that it makes, as a call of the step does.
def sh(template: str, *, suffix: Suffix = None) -> Made:  # type: ignore[type-var]
    """A bash command. `{out}` is the file to write, and `{name}` the step's parameter of that name."""
    if not isinstance(template, str):
        raise StepDefinitionError(f"lg.sh takes the command as one string, not {type(template).__name__}.")
    return Shell(template, _suffixes(suffix))  # type: ignore[return-value]


def write(function: Callable[[Any], object], *, suffix: Suffix = None) -> Made:  # type: ignore[type-var]
    """A Python function that is given the path to write. It may return notes."""
    if not callable(function):
        raise StepDefinitionError("lg.write takes a function of the output's path. Pass it without calling it.")
    return Write(function, _suffixes(suffix))  # type: ignore[return-value]


def _suffixes(suffix: Suffix) -> Suffix:
    if isinstance(suffix, Mapping):
        return {field: _suffix(each) for field, each in suffix.items()}
    return suffix and _suffix(suffix)


def _suffix(suffix: str) -> str:
    if not isinstance(suffix, str) or not re.fullmatch(r"[\w.+-]+", suffix):
        raise StepDefinitionError(f'suffix= takes the end of a file\'s name, such as ".sam", not {suffix!r}.')
    return suffix if suffix.startswith(".") else f".{suffix}"
