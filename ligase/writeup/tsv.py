r"""A bundle's tables. Any text reads back unchanged, shifts no column, and is no formula to a spreadsheet.

A tab, newline, return or backslash is written `\t`, `\n`, `\r` or `\\`. A cell that begins with `=`, `+`, `-`, `@`, a
quotation mark or a space has a backslash put before it, unless it is a plain number.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache

Row = Sequence[str]

_ESCAPES = str.maketrans({"\\": "\\\\", "\t": "\\t", "\n": "\\n", "\r": "\\r"})
_MEANINGS = {"t": "\t", "n": "\n", "r": "\r"}
_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?")
_FIRST = tuple('=+-@" ')
_MARKS = (*"\\\n\r", *(f"\t{first}" for first in _FIRST))


@lru_cache(maxsize=1024)
def escape(cell: str) -> str:
    guard = "\\" if cell.startswith(_FIRST) and not _NUMBER.fullmatch(cell) else ""
    return guard + cell.translate(_ESCAPES)


def unescape(cell: str) -> str:
    return re.sub(r"\\(.)", lambda match: _MEANINGS.get(match[1], match[1]), cell) if "\\" in cell else cell


def dump(header: Row, rows: Sequence[Row]) -> bytes:
    columns = [column if _is_plain(column) else [*map(escape, column)] for column in zip(header, *rows, strict=True)]
    return ("\n".join(map("\t".join, zip(*columns, strict=True))) + "\n").encode(errors="surrogateescape")


def _is_plain(column: Row) -> bool:
    """Most columns are digests and names, and searching one whole is far quicker than a cell at a time."""
    text = "\t".join(column)
    return text.count("\t") == len(column) - 1 and not any(mark[-1] in text and mark in text for mark in _MARKS)


def load(data: bytes, columns: Row) -> list[Row]:
    """These columns, found by name. Raises `ValueError`."""
    header, *lines = (line.split("\t") for line in data.decode(errors="surrogateescape").removesuffix("\n").split("\n"))
    if absent := [name for name in columns if name not in header]:
        raise ValueError(f"has no column `{absent[0]}`")
    places = [header.index(name) for name in columns]
    for number, cells in enumerate(lines, 2):
        if len(cells) != len(header):
            raise ValueError(f"has {len(cells)} cells on line {number}, and {len(header)} columns")
    return [tuple([unescape(cells[place]) for place in places]) for cells in lines]
