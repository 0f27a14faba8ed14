"""A list as a clean table: whether its first row is a header, and which columns may hold its identifiers.

Both are judged from the first rows. Where the first row may be either, it is data: a heading taken for a gene shows
up as an identifier of no namespace, and a gene taken for a heading is lost.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

from ligase._fast import rows
from ligase.dimensions import namespaces
from ligase.formats import table
from ligase.formats.facts import Column

CLEAN = "tsv"
"""The `format` of a list that Ligase has cleaned, which is read back with nothing judged again."""

MISSING = ("", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "<NA>", "NULL", "null", "None", "-", "---", ".")
"""What R, pandas, Excel and array annotations write where there is no identifier."""
BLANK = "|".join(map(re.escape, MISSING))

_SAMPLED = 100
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?|[-+]?[Ii]nf")
_SCORE = re.compile(rf"[<>]? ?(?:{_NUMBER.pattern})|#[A-Z/0]+[!?]")
_WORDS = re.compile(r"[^\W\d]+([ ./-]+[^\W\d]+)*")
_HEADING = re.compile(
    r"^(x|v1)$|\b(ids?|identifiers?|genes?|gene(id|list|name|symbol)s?|symbols?|names?|accessions?|features?|hits?"
    r"|targets?|probes?|proteins?|transcripts?|compounds?|molecules?|smiles|in ?ch ?i ?key)\b"
)


class Listing:
    """A header, and the rows beneath it as clean text."""

    def __init__(
        self, header: list[str], body: bytes, stated: dict[str, str], start: int = 1, headed: bool = True
    ) -> None:
        self.header, self.body = header, body
        self.stated = stated
        """The dimensions that lines above the header give, such as `# representation: InChIKey`."""
        self.start = start
        """The row of the file at which the table starts, below any title."""
        self.headed = headed
        """Whether the header is the file's own."""

    @cached_property
    def sample(self) -> list[list[str]]:
        """The first filled cells of each column."""
        return _filled(_first_rows(self.body), len(self.header))

    def cells(self, *places: int) -> list[bytes]:
        """Whole columns, each with a cell to a line."""
        return [self.body] * len(places) if len(self.header) == 1 else rows.columns(self.body, places)

    def as_tsv(self) -> bytes:
        above = "".join(f"# {name}: {value}\n" for name, value in self.stated.items())
        return (above + "\t".join(self.header) + "\n").encode() + self.body


class Family(NamedTuple):
    """What the lists of one sort of thing, such as genes, have of their own."""

    is_candidate: Callable[[str, list[str]], bool]
    """Given a heading and the first filled cells beneath it, whether that column may hold the identifiers."""
    survey: Callable[[Column, bytes], Column]
    """Adds what a whole column, with a cell to a line, shows."""
    states: tuple[str, ...] = ()
    """The dimensions that a file may give on lines above its header."""
    prepared: Callable[[bytes], tuple[bytes, bool]] | None = None
    """Rewrites text in a form of the family's own as a table, and says whether that gave it a header."""
    by_name: bool = True
    """Whether a column may hold the identifiers just for being first, or for being headed `id`."""
    heading: re.Pattern[str] | None = None
    """A cell that can only be a heading, and so shows which of the first two rows is the header."""


def parse(
    name: str,
    data: bytes,
    family: Family,
    *,
    clean: bool = False,
    sheet: str | None = None,
    header: bool | None = None,
    column: str | None = None,
) -> Listing:
    """Read a file's bytes. `header` settles whether it has one; so does finding `column` in its first row."""
    stated: dict[str, str] = {}
    if not table.is_workbook(data):
        data = table.utf8(name, data)
        if family.states:
            data, stated = _without_statements(data, family.states)
        if family.prepared and not clean:
            data, headed = family.prepared(data)
            header = headed or header
    if clean:
        first, _, body = data[len(stated) :].partition(b"\n")
        return Listing(first.decode().split("\t"), body, stated)
    start, text = table.clean(name, data, sheet=sheet)
    top = _first_rows(text)
    if not top:
        return Listing([column or "id"], b"", stated, headed=False)
    headings = [any(map(family.heading.fullmatch, row)) for row in top[:2]] if family.heading else []
    if header is not False and (headings == [False, True] or _is_above_the_header([row[0] for row in top])):
        start, text, top = start + 1, text.partition(b"\n")[2], top[1:]
    if header is None:
        header = column in top[0] or _is_header(top[0], _filled(top[1:], len(top[0])))
    if header:
        return Listing(top[0], text.partition(b"\n")[2], stated, start - len(stated) if stated else start)
    names = [f"column{place}" for place in range(1, len(top[0]) + 1)]
    names[len(names) > 1 and is_counter([row[0] for row in top])] = "id"
    return Listing(names, text, stated, start - len(stated) if stated else start, headed=False)


def _without_statements(data: bytes, states: Sequence[str]) -> tuple[bytes, dict[str, str]]:
    """Each such line is left blank, so that the rows keep their numbers."""
    line = re.compile(rf'^"?# *({"|".join(states)}) *[:=] *([^\r\n]*?)["\t,; ]*(?=\r|$)'.encode(), re.MULTILINE)
    remarks = re.match(rb'(?:(?:"?#[^\n]*|\r?)(?:\n|\Z)){0,100}', data)
    end = remarks.end() if remarks else 0
    stated = {name.decode(): " ".join(value.decode().split()) for name, value in line.findall(data, 0, end)}
    return line.sub(b"", data[:end]) + data[end:] if stated else data, stated


def _first_rows(text: bytes) -> list[list[str]]:
    return [line.decode().split("\t") for line in table.first_lines(text, _SAMPLED).split(b"\n")[:-1]]


def _filled(top: list[list[str]], width: int) -> list[list[str]]:
    return [[row[place] for row in top if row[place] not in MISSING] for place in range(width)]


def is_numeric(cells: Sequence[str]) -> bool:
    return bool(cells) and all(map(_NUMBER.fullmatch, cells))


def is_counter(cells: Sequence[str]) -> bool:
    """Whether a column only numbers the rows, as R and pandas do."""
    return bool(cells) and any(all(cell == str(n) for n, cell in enumerate(cells, first)) for first in (0, 1))


def _names_a_column(cell: str) -> bool:
    spelt = namespaces.words(cell)
    known = namespaces.headed(cell) or namespaces.is_plain(cell) or spelt == "v1"
    return bool(known or (_WORDS.fullmatch(spelt) and ":" not in cell and _HEADING.search(spelt)))


def _is_above_the_header(cells: list[str]) -> bool:
    """Whether a first column opens with a title, or a heading over headings, that is as wide as the table."""
    if len(cells) < 2 or cells[1] in cells[2:]:
        return False
    return bool(namespaces.is_plain(cells[1]) or namespaces.headed(cells[1]))


def _is_header(first: list[str], below: list[list[str]]) -> bool:
    columns = [(cell, cells) for cell, cells in zip(first, below, strict=True) if cell not in MISSING]
    for cell, cells in columns:
        # In a column of descriptions, `tumor protein` is no heading.
        prose = " " in cell and any(" " in each for each in cells)
        if _names_a_column(cell) and not prose and cell not in cells:
            return True
    # Words above every column of numbers are headings, unless they are a gene's row with its scores spoilt.
    above_numbers = [cell for cell, cells in columns if is_numeric(cells)]
    gene = namespaces.shape_of(first[0]) and any(map(str.isdigit, first[0]))
    if len(first) > 1 and not gene and above_numbers and not any(map(_SCORE.fullmatch, above_numbers)):
        return True
    if len(first) > 1 and not first[0] and below[0]:
        return True  # R and pandas give the column of row names no heading
    if len(first) == 1 and " " in first[0] and not any(" " in cell for cell in below[0]):
        return True  # a phrase, above names
    named = [cell for cell in first if cell]
    if not all(map(_is_wordy, named)) or len("".join(named)) <= 5:
        return False
    # `Upregulated` above `TP53` is a heading. `Nfkbia` above `Trp53` is a mouse's gene.
    return all(cell == cell.upper() for cell in below[0]) and (bool(below[0]) or len(first) > 1)


def _is_wordy(cell: str) -> bool:
    return bool(_WORDS.fullmatch(cell)) and cell != cell.upper()


def candidates(listing: Listing, family: Family) -> list[int]:
    """The places of the columns that may hold the identifiers."""
    if len(listing.header) == 1:
        return [0]
    columns = list(enumerate(zip(listing.header, listing.sample, strict=True)))
    if not family.by_name:
        return [place for place, (name, cells) in columns if family.is_candidate(name, cells)]
    found = [place for place, (name, cells) in columns if name.lower() == "id" or family.is_candidate(name, cells)]
    found = [place for place in found if not is_counter(listing.sample[place])] or found
    # Whatever its heading, a first column of distinct names is what most tables are keyed by.
    first, (_, cells) = columns[is_counter(listing.sample[0]) and 0 not in found]
    whole = not listing.header[first] and all(map(str.isdecimal, cells))
    if (whole or not is_numeric(cells)) and (not found or (cells and len(set(cells)) == len(cells))):
        return sorted({first, *found})
    return found


def place_of(names: Sequence[str], wanted: str) -> int | None:
    """Of a column, by its heading: as written, or else in any letter case."""
    for fold in (str, str.casefold):
        if places := [place for place, name in enumerate(names) if fold(name) == fold(wanted)]:
            return places[0]
    return None


def choose(names: Sequence[str], possible: Sequence[int], wanted: str | None = None, empty: bool = False) -> int | None:
    """The identifiers' column: the one wanted if it is there, else `id`, else the only candidate.

    In an `empty` list any will do.
    """
    if wanted is not None and (place := place_of(names, wanted)) is not None:
        return place
    # An `id` that only counts the rows is passed over, unless it stands where a mapping has renamed the one wanted.
    if (place := place_of(names, "id")) is not None and (place in possible or wanted is not None):
        return place
    return (*possible, 0)[0] if len(possible) == 1 or empty else None
