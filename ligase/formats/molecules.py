"""Tables of compounds: which columns name them, and by what. This is work on strings, and needs no chemistry."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ligase.formats import table
from ligase.formats.facts import Column
from ligase.formats.listing import BLANK, MISSING, Family

INCHIKEY, SMILES, INCHI = "InChIKey", "SMILES", "InChI"
GIVEN = "given_"
"""Starts the heading of a column that named the compounds before they were standardised."""

_ATOM = r"\[[^\]\[\s]+\]|Cl|Br|[BCNOPSFIbcnops*]"
SHAPES = {
    INCHIKEY: re.compile(r"[A-Z]{14}-[A-Z]{8}[SN]A-[A-Z]"),
    SMILES: re.compile(rf"(?:{_ATOM})(?:{_ATOM}|[-=#$:/\\.()%\d<>])*+(?: \|[^|\n]*\|)?"),
    INCHI: re.compile(r"InChI=1S?/\S+"),
}
"""In the order in which they are preferred as a table's identifiers."""

_HEADINGS = {INCHIKEY: "inchikey", SMILES: "smiles", INCHI: "inchi"}
_ONLY_A_HEADING = re.compile(r"(?i)([a-z]+[_. ]?)?(smiles|inchi([_. ]?key)?)")
_SAMPLED = 100
_STRUCTURE = "|".join(SHAPES[name].pattern for name in (INCHI, SMILES))
# A structure, then perhaps a name. In an InChI, commas and semicolons separate nothing.
_SMI_LINE = re.compile(rf"({_STRUCTURE})(?: +([^\s,;][^\t]*))?")
_SMI_HEADER = re.compile(r"(?i)(\w*(?:smiles|inchi))(?: +(\w+))?")
_PREFIXED_KEY = re.compile(rb"InChIKey=(?=[A-Z]{14}-)")


def shape_of(heading: str, cells: Sequence[str]) -> str | None:
    """What most of a column's first cells are. Where they do not show it, what its heading says."""
    letters = re.sub(r"[^a-z]", "", heading.lower())
    headed = next((name for name, word in _HEADINGS.items() if word in letters), None)
    for name, shape in SHAPES.items():
        like = [cell for cell in cells if shape.fullmatch(cell)]
        # A column of N and Y, or of NO and YES, is no column of structures.
        if 2 * len(like) > len(cells) and (headed or any(len(cell) > 2 for cell in like)):
            return name
    return headed


def structure_columns(header: Sequence[str], sample: Sequence[Sequence[str]]) -> list[int]:
    """The places of the columns that hold structures, the best first: SMILES, since an InChI forgets its tautomer."""
    shapes = [shape_of(name, cells) for name, cells in zip(header, sample, strict=True)]
    return next((places for kind in (SMILES, INCHI) if (places := [n for n, s in enumerate(shapes) if s == kind])), [])


def _is_candidate(heading: str, cells: list[str]) -> bool:
    return not heading.startswith(GIVEN) and shape_of(heading, cells) is not None


def _survey(column: Column, cells: bytes) -> Column:
    filled = [cell for cell in table.first_lines(cells, _SAMPLED).decode().split("\n") if cell not in MISSING]
    shape = shape_of(column.name, filled)
    stray = _first_stray(cells, shape) if shape and column.candidate else None
    why = stray and f"data row {stray[0]}: {stray[1][:60]!r} is no {shape}"
    return column._replace(example=filled[0][:60] if filled else "", shape=shape, why=why)


def _first_stray(cells: bytes, shape: str) -> tuple[int, str] | None:
    """The row and the text of the first cell that is neither blank nor of this shape."""
    run = re.match(rf"(?:(?:{SHAPES[shape].pattern}|{BLANK})\n)*+".encode(), cells)
    if not run or (end := run.end()) == len(cells):
        return None
    return cells.count(b"\n", 0, end) + 1, cells[end : cells.index(b"\n", end)].decode()


def _prepared(data: bytes) -> tuple[bytes, bool]:
    """A `.smi` file, or a bare list of structures, as a table with a header. Keys lose any `InChIKey=`."""
    data = _PREFIXED_KEY.sub(b"", data) if b"InChIKey=" in data else data
    top = [line for line in map(str.strip, table.first_lines(data, _SAMPLED).decode().splitlines()) if _holds(line)]
    headed = _SMI_HEADER.fullmatch(top[0]) if top else None
    rows = [_SMI_LINE.fullmatch(line) for line in top[bool(headed) :]]
    if not (rows and (headed or rows[0]) and 2 * sum(map(bool, rows)) > len(rows)):
        return data, False
    lines = [line for line in map(str.strip, data.decode().splitlines()) if _holds(line)][bool(headed) :]
    pairs = [found.groups("") if (found := _SMI_LINE.fullmatch(line)) else (line, "") for line in lines]
    first = headed[1] if headed else "inchi" if top[0].startswith("InChI=") else "smiles"
    header = (first, (headed and headed[2]) or "name") if any(name for _, name in pairs) else (first,)
    quoted = ('"' + '"\t"'.join(cell.replace('"', '""') for cell in row[: len(header)]) + '"\n' for row in pairs)
    return ("\t".join(header) + "\n" + "".join(quoted)).encode(), True


def _holds(line: str) -> bool:
    return bool(line) and not line.startswith("#")


COMPOUNDS = Family(_is_candidate, _survey, ("representation",), _prepared, by_name=False, heading=_ONLY_A_HEADING)
