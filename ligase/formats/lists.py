"""Sets and rankings, of genes or of molecules. Their meaning is their clean table, however it was saved."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from blake3 import blake3

from ligase._fast import rows
from ligase._fast.source import Malformed, Source
from ligase.dimensions.families import RANKED
from ligase.dimensions.values import declare
from ligase.errors import InputError, UsageError
from ligase.formats import listing, table
from ligase.formats.facts import COLUMN, Column, Facts
from ligase.formats.identifiers import ENTITIES, NAMED
from ligase.formats.listing import MISSING, Family, Listing
from ligase.formats.molecules import COMPOUNDS
from ligase.formats.reading import Reading
from ligase.notes import Note

FAMILIES: dict[str, Family] = {
    "EntitySet": ENTITIES,
    "RankedList": ENTITIES,
    "MoleculeSet": COMPOUNDS,
    "MoleculeRanking": COMPOUNDS,
}
"""The kinds that are lists."""

_BLANK = re.compile(rf"\n(?=(?:{listing.BLANK})\n)".encode())
_MOST_SURVEYED = 200


def parse(kind: str, name: str, data: bytes, format: str | None = None) -> Listing:
    column = format.removeprefix(COLUMN) if format and format.startswith(COLUMN) else None
    return listing.parse(name, data, FAMILIES[kind], clean=format == listing.CLEAN, column=column)


def whole(source: Source, largest: int) -> bytes:
    """A file that is read into memory."""
    if source.hold(largest + 1):
        raise Malformed(f"it is over the limit of {largest >> 30} GiB")
    return source.read(largest)


def read(kind: str, sources: Sequence[Source], reading: Reading) -> Facts:
    if reading.options.sampling:
        return Facts(complete=False)
    data = whole(sources[0], table.LARGEST)
    try:
        found = parse(kind, "the table", data, reading.options.format)
        stated = tuple((name, str(declare(name, value))) for name, value in found.stated.items())
    except (InputError, UsageError) as error:
        raise Malformed(str(error).removeprefix("the table, ").rstrip(".")) from None
    reading.records = found.body.count(b"\n")
    reading.meaning += [(name, value.encode()) for name, value in stated]
    # A bare list is the same list under any heading, or none.
    reading.meaning.append(("columns", "\t".join(found.header).encode() if len(found.header) > 1 else b""))
    reading.meaning.append(("rows", _folded(kind, rows.respell(found.body))))
    unsorted_rows = 0
    if reading.options.surveying:
        handed = data if kind in RANKED else _as_handed(kind, data, found, reading.options.format)
        unsorted_rows = 0 if handed == data else reading.records
        reading.layout.append(("aside", blake3(handed).digest()))
    columns = surveyed(found, FAMILIES[kind], counting=reading.options.surveying)
    if reading.options.format != listing.CLEAN:  # its loader, which knows the column, tells of these
        reading.notes += eaten([each for each in columns if each.candidate])  # the others may be true dates
    return Facts(columns=columns, stated=stated, unsorted_rows=unsorted_rows)


def with_rows_sorted(data: bytes, count: int) -> bytes:
    """The text, with the last `count` lines before any blank ones in the order of their bytes."""
    text = data.rstrip(b"\r\n")
    newline = b"\r\n" if table.first_lines(data, 1).endswith(b"\r\n") else b"\n"
    above = table.first_lines(text, text.count(b"\n") + 1 - count)
    return above + rows.Lines(text[len(above) :] + newline).sorted().removesuffix(newline) + data[len(text) :]


def _as_handed(kind: str, data: bytes, found: Listing, format: str | None) -> bytes:
    """A set with its rows sorted, unless it would then be read as another table."""
    if not found.body or b"\0" in data:  # a workbook, or UTF-16
        return data
    handed = with_rows_sorted(data, found.body.count(b"\n"))
    if handed == data or format == listing.CLEAN:
        return handed
    try:
        again = parse(kind, "the table", handed, format)
    except InputError:
        return data
    one, other = (
        (each.header, each.stated, listing.candidates(each, FAMILIES[kind]), rows.Lines(each.body).sorted())
        for each in (found, again)
    )
    return handed if one == other else data


def _folded(kind: str, lines: bytes) -> bytes:
    # A ranking is not sorted, on purpose: its row order is the result.
    return blake3(lines if kind in RANKED else rows.Lines(lines).sorted()).digest()


def surveyed(found: Listing, family: Family, *, counting: bool) -> tuple[Column, ...]:
    """Any column of text may be the one that a user names. Numbers are taken for measurements, bar the candidates."""
    possible = listing.candidates(found, family)
    columns = [Column(name, place in possible) for place, name in enumerate(found.header)]
    textual = [place for place, cells in enumerate(found.sample) if not (place and listing.is_numeric(cells))]
    places = list(dict.fromkeys(possible + textual))[:_MOST_SURVEYED]
    for place, cells in zip(places, found.cells(*places), strict=True):
        column = family.survey(columns[place], cells)
        columns[place] = _counted(column, cells) if counting and column.candidate else column
    return tuple(columns)


def _counted(column: Column, cells: bytes) -> Column:
    lines = rows.Lines(cells)
    firsts, distinct = lines.firsts()
    blank = len(_BLANK.findall(b"\n" + cells))
    spellings = sum(f"\n{word}\n".encode() in b"\n" + cells for word in MISSING) if blank else 0
    repeats = len(lines) - distinct - (blank - spellings)
    again = (lines[number].decode() for number, first in enumerate(firsts) if first != number)
    examples = islice((name for name in again if name not in MISSING), min(repeats, NAMED))
    return column._replace(blank=blank, repeats=repeats, repeated=tuple(dict.fromkeys(examples)))


def eaten(columns: Sequence[Column]) -> Iterator[Note]:
    for column in columns:
        if column.eaten:
            values = f"{', '.join(column.eaten)} ({column.eaten_rows:,} in all)"
            yield Note("spreadsheet-damage", f"the column `{column.name}` has {values}")
