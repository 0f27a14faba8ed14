"""What `diff` found, and how it reads."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from ligase.units import counted

_MOST_LINES = 10
_WIDTH = 60
_CELLS = 8  # fields to a line, for a record that has no counterpart


class Change(NamedTuple):
    """One record, or header line, that differs. Where a file has no counterpart of it, that side is `None`."""

    name: str
    a: dict[str, str] | None
    b: dict[str, str] | None


class Diff(NamedTuple):
    a: str
    b: str
    verdict: Literal["same bytes", "same meaning", "different"]
    kinds: tuple[str, str]
    canonical: tuple[str, str]
    records: tuple[int | None, int | None]
    encoding: tuple[str, ...] = ()
    """How the two are written differently, in ways that no digest covers."""
    layout: tuple[str, ...] = ()
    """What differs that leaves the meaning alone, but may change what a tool does."""
    header_only_in_a: tuple[str, ...] = ()
    header_only_in_b: tuple[str, ...] = ()
    only_in_a: int | None = None
    """How many records the first holds and the second does not, repeats counted. `None` if they were not compared."""
    only_in_b: int | None = None
    examples: tuple[Change, ...] = ()
    """The first few of those. For a record that both files have, only the fields that differ."""
    notes: tuple[str, ...] = ()

    @property
    def same(self) -> bool:
        return self.verdict != "different"

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))

    def __str__(self) -> str:
        return "\n".join(self._lines())

    def _lines(self) -> Iterator[str]:
        yield self.verdict
        for side, name, canonical, records in zip("ab", (self.a, self.b), self.canonical, self.records, strict=True):
            yield f"  {side}  {name}  canonical {canonical[:12]}" + (
                "" if records is None else f"  {counted(records, 'record')}"
            )
        yield from (f"  note: {note}" for note in self.notes)
        if self.verdict == "same meaning":
            yield from (f"  encoding: {item}" for item in self.encoding)
            yield from (f"  layout: {item}" for item in self.layout)
            if not self.layout and not self.encoding:
                yield "  They differ only in what no digest covers, such as a tool's signature or the order of tags."
        for side, lines, others in [
            ("a", self.header_only_in_a, self.header_only_in_b),
            ("b", self.header_only_in_b, self.header_only_in_a),
        ]:
            for line, other in zip(lines[:_MOST_LINES], [*others, *lines], strict=False):
                yield f"  header, only in {side}:  {_abridged(line, other, 2 * _WIDTH)}"
            if len(lines) > _MOST_LINES:
                yield f"  header, only in {side}:  and {len(lines) - _MOST_LINES:,} more"
        if self.verdict == "different" and self.only_in_a is not None and self.only_in_b is not None:
            yield f"  {counted(self.only_in_a, 'record')} only in a, {self.only_in_b:,} only in b"
        for change in self.examples:
            yield from _example(change)


def _example(change: Change) -> Iterator[str]:
    a, b = change.a or {}, change.b or {}
    names = list({**a, **b})
    shown = names[: 2 * _MOST_LINES]
    yield ""
    if change.a is None or change.b is None:
        yield f"  {_abridged(change.name)}, only in {'b' if change.a is None else 'a'}"
        cells = [f"{_abridged(name)} {_abridged((a or b)[name], width=_WIDTH // 2)}" for name in shown]
        yield from ("    " + "   ".join(cells[at : at + _CELLS]) for at in range(0, len(cells), _CELLS))
    else:
        yield f"  {_abridged(change.name)}"
        width = max((len(_abridged(name)) for name in shown), default=0)
        for name in shown:
            first, second = a.get(name, "(absent)"), b.get(name, "(absent)")
            yield f"    {_abridged(name):{width}}  a  {_abridged(first, second)}"
            yield f"    {'':{width}}  b  {_abridged(second, first)}"
    if len(names) > len(shown):
        yield f"    and {len(names) - len(shown):,} more fields"


def _abridged(value: str, other: str = "", width: int = _WIDTH) -> str:
    """The part of a long value around where it first differs from `other`, with control characters made visible."""
    differing = (at for at, (mine, theirs) in enumerate(zip(value, other, strict=False)) if mine != theirs)
    same = next(differing, min(len(value), len(other))) if other != value else 0
    start = same - width // 3 if same > width - 10 and len(value) > width else 0
    part = "".join(c if c.isprintable() else " " if c == "\t" else ascii(c)[1:-1] for c in value[start : start + width])
    return (f"({start:,} more) ..." if start else "") + part + ("..." if len(value) > start + width else "")
