"""What the checker finds, and the report that a user reads."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ligase.errors import LigaseError
from ligase.units import counted

_WIDTH = 116


class Side(NamedTuple):
    """What one party to a problem holds."""

    name: str
    holds: str
    origin: str = ""
    """The file or the step where the value began, and the steps that it came through."""
    build: str = ""


@dataclass(frozen=True)
class Problem:
    """One thing that the checker refuses: what disagrees, in which step, and what to do about it."""

    dimension: str
    """The dimension at fault; else `kind`, or `step` for a recipe that cannot be carried out."""
    title: str
    sides: tuple[Side, ...]
    remedy: str
    step: str = ""
    sample: str | None = None
    label: str | None = None
    """What tells the node from others of the same step, where there are others."""
    location: str = ""
    _node: object = field(default=None, repr=False, compare=False)

    def __str__(self) -> str:
        return _paragraph([self])

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "_node": hash(self._node)}  # the graph stays behind


class CheckError(LigaseError):
    """The pipeline does not line up. `problems` has one entry for each fault of each node, unfolded."""

    status = 1

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = list(problems)
        super().__init__(self.problems)

    def __str__(self) -> str:
        return report(self.problems)


def report(problems: Sequence[Problem]) -> str:
    """Every problem. Those that differ only in their sample, and so in its files, are stated once."""
    groups: dict[object, list[Problem]] = {}
    for number, each in enumerate(problems):
        sides = tuple(side._replace(origin="") for side in each.sides)
        alike = (each.step, each.location, each.title, sides, each.remedy)
        groups.setdefault(number if each.label is None else alike, []).append(each)
    nodes = len({each._node for each in problems})
    return "\n\n".join(
        [*map(_paragraph, groups.values()), f"{counted(len(problems), 'error')} in {counted(nodes, 'step')}"]
    )


def _wrapped(text: str) -> list[str]:
    import textwrap

    options = {"break_long_words": False, "break_on_hyphens": False}
    return [
        f"  {line}"
        for part in text.split("\n")
        for line in ([part] if part.startswith(" ") else textwrap.wrap(part, _WIDTH, **options))  # type: ignore[arg-type]
    ]


def _paragraph(group: Sequence[Problem]) -> str:
    first = group[0]
    labels = list(dict.fromkeys(each.label for each in group if each.label is not None))
    noun = "sample" + "s" * (len(labels) > 1) + " " if all(each.label == each.sample for each in group) else ""
    who = noun + ", ".join(labels)
    heading = f"error: {first.title} in step `{first.step}`"
    inline = bool(labels) and (len(labels) == 1 or len(heading + who) < _WIDTH)
    lines = [f"{heading}{f' ({who})' if inline else ''}      {first.location}".rstrip()]
    if labels and not inline:
        lines += _wrapped(f"for {len(labels):,} {who if noun else 'calls: ' + who}")
    rows = []
    for index, side in enumerate(first.sides):
        others = len({each.sides[index].origin for each in group}) - 1
        origin = side.origin + (f" (and {others:,} more)" if others else "")
        rows.append((side.name, side.build, side.holds, origin))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = [cell.ljust(width) for cell, width in zip(row, widths, strict=True) if width]
        lines.append(("  " + "   ".join(cells)).rstrip())
    return "\n".join(lines + _wrapped(first.remedy))
