"""What a column of genes' or proteins' identifiers shows: its namespace, or why it has none; and what Excel ate."""

from __future__ import annotations

import re

from ligase._fast import rows
from ligase.dimensions import namespaces
from ligase.dimensions.namespaces import DRESSED, ENTREZ, MARKED, NAMESPACES, SYMBOL
from ligase.formats.facts import Column
from ligase.formats.listing import BLANK, Family, Listing, place_of

NAMED = 20
"""How many identifiers a note names. A total carries the rest."""

# The months that symbols (SEPT2, MARCH1, DEC1, OCT4, NOV, FEB2, APR3) become, in several languages.
_MONTH = r"(?i:jan|feb|févr?|mars?|mrz|mär|mrt|a[pvb]r|ma[yi]|ju[nl]|aug|sept?|set|o[ck]t|nov|de[cz]|dic)\.?"
# A date's serial number is left alone: nothing tells it from an Entrez identifier.
_EATEN = (
    rf"\d\d?[-/. ]+{_MONTH}(?:[-/ ]\d{{2,4}})?|(?:Mar|Sept?|Oct|Nov|Dec|Feb|Apr)-\d\d|(?:mar|sept?)-\d\d"
    r"|\d{4}-\d\d-\d\d(?: 00:00:00)?|\d\d?[/.]\d\d?[/.](?:\d\d|\d{4})|\d(?:[.,]\d+)?[Ee]\+\d+"
)


def with_plain_numbers(found: Listing, wanted: str | None) -> Listing:
    """With each column of identifiers `undressed`: the one `wanted`, and those whose headings say that they are."""
    named = None if wanted is None else place_of(found.header, wanted)
    places = [n for n, name in enumerate(found.header) if n == named or _is_candidate(name, [])]
    body = found.body
    for place, cells in zip(places, found.cells(*places), strict=True):
        if (plain := undressed(cells)) is not cells:
            body = rows.with_column(body, place, plain)
    return Listing(found.header, body, found.stated, found.start, found.headed)


def undressed(cells: bytes) -> bytes:
    """A column with `7157.0` and `7,157` as `7157`, if it holds only whole numbers."""
    if (b"." in cells or b"," in cells) and _first_unlike(b"\n" + cells, rf"{DRESSED}|\d+") is None:
        return cells.replace(b".0\n", b"\n").replace(b",", b"")
    return cells


def _first_unlike(cells: bytes, shape: str) -> str | None:
    """The first identifier that has not this shape. Each of `cells` has a newline on both sides."""
    found = re.search(rf"\n(?!(?:{shape})\n|(?:{BLANK})\n)(.+)".encode(), cells)
    return found[1].decode() if found else None


def _is_candidate(heading: str, cells: list[str]) -> bool:
    if namespaces.is_plain(heading) or namespaces.headed(heading):
        return True
    return bool(cells) and {namespaces.shape_of(cell) for cell in cells[:NAMED]} <= MARKED - {ENTREZ}


def _survey(column: Column, cells: bytes) -> Column:
    cells = b"\n" + cells
    first = _first_unlike(cells, "(?!)")
    if first is None:
        return column._replace(why="it names nothing")
    column, shape = column._replace(example=first[:60]), namespaces.shape_of(first)
    other = _first_unlike(cells, NAMESPACES[shape].shape) if shape in MARKED else first
    if other is None:
        return _of_one_shape(column, cells, str(shape))
    eaten = re.findall(rf"\n({_EATEN})(?=\n)".encode(), cells)
    if eaten:
        named = tuple(value.decode() for value in list(dict.fromkeys(eaten))[:NAMED])
        why = f"a spreadsheet has turned an identifier into {named[0]}. Export the column again, typed as text"
        return column._replace(why=why, eaten=named, eaten_rows=len(eaten))
    return _of_no_marker(column, cells, first, other)


def _of_one_shape(column: Column, cells: bytes, shape: str) -> Column:
    if shape == ENTREZ and namespaces.numbers_otherwise(column.name):
        return column._replace(why=f"it holds bare numbers, under the heading `{column.name}`")
    if shape.startswith("Ensembl"):
        species = column.example[: column.example.index(next(filter(str.isdigit, column.example))) - 1]
        if _first_unlike(cells, rf"{species}[GTP]\d.*") is None:
            column = column._replace(species=species)
    return column._replace(shape=shape)


def _of_no_marker(column: Column, cells: bytes, first: str, other: str) -> Column:
    # Some symbols (P2RY12, B3GNT2) have the shape of a UniProt accession, so that shape does not make a list mixed.
    marked = "|".join(NAMESPACES[name].shape for name in sorted(MARKED - {"UniProt accession"}))
    odd = _first_unlike(cells, f"(?!(?:{marked})\n){NAMESPACES[SYMBOL].shape}")
    if odd is None:
        why = f"{other[:60]} and the like carry no marker: they may be HGNC symbols, or any other names"
        return column._replace(shape=SYMBOL, why=why)
    pair = (first, other if odd == first else odd)
    for identifier in pair:
        if re.fullmatch(DRESSED, identifier):
            why = f"{identifier[:60]} matches no identifier. Write plain digits (in pandas, with the type Int64)"
            return column._replace(why=why)
        if namespaces.shape_of(identifier) is None:
            return column._replace(why=f"{identifier[:60]!r} is in no namespace that Ligase recognises")
    one, two = (f"{each[:60]} ({namespaces.shape_of(each)})".replace(SYMBOL, "no marker") for each in pair)
    return column._replace(why=f"it mixes namespaces: {one} and {two}")


ENTITIES = Family(_is_candidate, _survey)
