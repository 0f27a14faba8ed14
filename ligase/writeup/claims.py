"""What a paper states, declared beside its pipeline. A claim is in no key: only `binding` reads it."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import NamedTuple

from ligase.errors import UsageError


class Cell(NamedTuple):
    column: str
    row: int | dict[str, str]
    output: str | None = None

    def __str__(self) -> str:
        if isinstance(self.row, int):
            return f"column `{self.column}` of row {self.row}"
        return f"column `{self.column}` of the row with {' and '.join(f'{k} {v}' for k, v in self.row.items())}"


def cell(column: str, row: int | Mapping[str, object], output: str | None = None) -> Cell:
    """A place in a step's table. `row` counts from 0 below the header, or picks by value: `{"drug": "EFV"}`.

    `output` is the field, for a step with several outputs.
    """
    if not (isinstance(column, str) and column):
        raise UsageError(f"lg.cell takes a column's name, not {column!r}.")
    if isinstance(row, Mapping) and row:
        return Cell(column, {str(name): str(value) for name, value in row.items()}, output)
    if type(row) is not int or row < 0:
        raise UsageError(f'lg.cell takes a row counted from 0, or one picked like {{"sample": "s1"}}, not {row!r}.')
    return Cell(column, row, output)


@dataclass(frozen=True)
class Claim:
    """A sentence, and the step that it rests on. With `value`, it restates a `parameter`, a `tool`'s version, or the
    number `at` a cell, to within `tolerance`. All but the sentence itself is checked."""

    text: str
    step: str
    _: KW_ONLY
    sample: str | None = None
    parameter: str | None = None
    tool: str | None = None
    value: object = None
    at: Cell | None = None
    tolerance: float | None = None

    def __post_init__(self) -> None:
        restated = [f"{name}=" for name in ("parameter", "tool", "at") if getattr(self, name) is not None]
        located, names = self.at is not None, (self.sample, self.parameter, self.tool)
        faults = [
            (not (isinstance(self.text, str) and self.text.strip()), "it needs the sentence that the paper states"),
            (not isinstance(self.step, str), 'step= is the name of a step, such as "call"'),
            (not all(isinstance(name, str | None) for name in names), "sample=, parameter= and tool= are names"),
            (len(restated) > 1, f"it has {' and '.join(restated)}. Make a claim for each"),
            (restated and self.value is None, f"it has {''.join(restated)} and no value= to compare with it"),
            (not restated and self.value is not None, "its value= restates nothing. Add parameter=, tool= or at="),
            (located and not isinstance(self.at, Cell), "at= takes lg.cell(column, row)"),
            (located != (self.tolerance is not None), "at= and tolerance= go together. A tolerance of 0 is exact"),
            (located and not is_number(self.value), "the value= of a cell is a finite number"),
            (located and (not is_number(self.tolerance) or (self.tolerance or 0) < 0), "tolerance= is 0 or more"),
            (self.tool and not isinstance(self.value, str), 'a version is text, such as "1.10": the number is 1.1'),
        ]
        if fault := next((words for found, words in faults if found), None):
            raise UsageError(f"the claim {self.text!r} cannot be checked: {fault}.")


def is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
