"""What a step can say about an input or an output, in `Annotated[...]`."""

from __future__ import annotations

from typing import Annotated, Any, TypeAlias

from ligase.dimensions.values import declare, dimension, with_facets
from ligase.errors import StepDefinitionError, UsageError


class Marker:
    """A marker with no arguments is written with or without its brackets."""

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, vars(self).values()))})"


class Indexed(Marker):
    """The engine builds this input's index, and lays it alongside."""


class AnyOrder(Marker):
    """The step's result does not depend on the order or layout of this input's records."""


class Exact(Marker):
    """The step's result depends on this input's very bytes."""


class Deferred:
    """In `Gives`: not inherited, and unknown until the output is written."""


class Requires(Marker):
    """Refuse an input whose dimensions are not these."""

    def __init__(self, **dimensions: object) -> None:
        self.dimensions = _read("Requires", dimensions)


class Gives(Marker):
    """What an output is, in place of what it would inherit. A file that refutes it fails the step."""

    def __init__(self, *, column: str | None = None, **dimensions: object) -> None:
        """`column` is the heading under which a list has its identifiers."""
        if not isinstance(column, str | None):
            raise StepDefinitionError(f"in Gives(...), column= takes a heading, not {column!r}.")
        self.column = column
        deferred = [name for name, value in dimensions.items() if value is Deferred or isinstance(value, Deferred)]
        self.dimensions = dict.fromkeys(sorted(_names("Gives", deferred)), Deferred) | _read(
            "Gives", {name: value for name, value in dimensions.items() if name not in deferred}
        )


class Unrelated(Marker):
    """This input differs from the others on purpose: it is not compared on these dimensions, nor passes them on."""

    def __init__(self, *dimensions: str) -> None:
        if not dimensions:
            raise StepDefinitionError('Unrelated() names the dimensions that differ, such as Unrelated("samples").')
        self.dimensions = tuple(sorted(_names("Unrelated", list(dimensions))))


def _read(marker: str, dimensions: dict[str, object]) -> dict[str, Any]:
    try:
        return {name: declare(name, value) for name, value in dimensions.items()}
    except UsageError as error:
        raise StepDefinitionError(f"in {marker}(...), {error}") from None


def _names(marker: str, names: list[str]) -> frozenset[str]:
    try:
        for name in names:
            dimension(str(name))
    except UsageError as error:
        raise StepDefinitionError(f"in {marker}(...), {error}") from None
    return with_facets(names)


class CoreCount(Marker):
    """What marks an `int` as `Cores`."""


Cores: TypeAlias = Annotated[int, CoreCount]
"""A number of cores that the step may use. It is capped at `--jobs`, and is not in the step's key."""
