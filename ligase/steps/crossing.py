"""Carries a list's rows through a mapping table, in time and memory that grow with the two and no faster.

Equal identifiers are given equal numbers, and the rest is arithmetic on arrays of those.
"""

from __future__ import annotations

import heapq
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ligase._fast.rows import Lines, with_column
from ligase.dimensions import namespaces
from ligase.dimensions.families import RANKED
from ligase.formats import lists
from ligase.formats.identifiers import ENTITIES, NAMED, undressed
from ligase.formats.listing import MISSING
from ligase.kinds.datasets import Listed
from ligase.kinds.lists import target_column
from ligase.notes import Note

Numbers = NDArray[np.uint32]

_BLANKS = "".join(f"{word}\n" for word in MISSING).encode()
# HGNC's complete set parts a cell's values by `|`, and its custom downloads by commas.
_SEVERAL = re.compile(rb" *[|,] *")
_OF_OTHER_SYMBOLS = re.compile(r"(prev(ious)?|alias) symbols?|synonyms")


class Crossing(NamedTuple):
    rows: Numbers
    """The list's rows that crossed, in order. One that fanned out is there once for each target."""
    targets: bytes
    """A line for each of those."""
    unmapped: Numbers
    """This and the next three have the first row of each identifier that met that fate."""
    ambiguous: Numbers
    colliding: Numbers
    fanned: Numbers
    blank: int


def convert(data: Listed, mapping: Listed | None, to: str, column: str | None, fan_out: bool, out: Path) -> list[Note]:
    table = data.listing
    place = table.header.index(data.column)
    (cells,) = table.cells(place)
    crossing = cross(cells, *(_pairs(mapping, to, column, cells) if mapping else _without_versions(cells)), fan_out)
    header = list(table.header)
    # A heading such as `symbol` would now be untrue.
    if not namespaces.is_plain(data.column) and "id" not in map(str.casefold, header):
        header[place] = "id"
    with out.open("wb") as file:
        file.write("\t".join(header).encode() + b"\n")
        file.write(with_column(Lines(table.body).take(crossing.rows), place, crossing.targets))
    return _notes(crossing, Lines(cells), data.kind in RANKED)


def _without_versions(cells: bytes) -> tuple[bytes, bytes]:
    """An identifier with no version to take off, such as the Y chromosome's copy of a gene, has no target."""
    return cells, re.sub(rb"(?m)^(?:(\w+)\.\d+|.+)$", rb"\1", cells)


def _pairs(mapping: Listed, to: str, column: str | None, wanted: bytes) -> tuple[bytes, bytes]:
    """The table's two columns, with one identifier to a cell."""
    table = mapping.listing
    source = table.header.index(mapping.column)
    target = target_column(lists.surveyed(table, ENTITIES, counting=False), source, to, column)
    sides = table.cells(source, target)
    if to == namespaces.ENTREZ:
        sides[1] = undressed(sides[1])
    for side, place in enumerate((source, target)):
        if _may_hold_several(table.header[place], sides[side]):
            sides[side], sides[1 - side] = _one_to_a_cell(sides[side], sides[1 - side])
    # BioMart once wrote HGNC's identifiers as bare numbers.
    for side, prefixed in enumerate((b"HGNC:" in wanted, to == namespaces.HGNC_ID)):
        if prefixed and namespaces.headed(table.header[(source, target)[side]]) == namespaces.HGNC_ID:
            sides[side] = re.sub(rb"(?m)^(?=\d+$)", b"HGNC:", sides[side])
    return sides[0], sides[1]


def _may_hold_several(heading: str, cells: bytes) -> bool:
    """Only under a heading of the public tables: an in-house name, or `sp|P04637|P53_HUMAN`, is one identifier."""
    public = namespaces.headed(heading) or _OF_OTHER_SYMBOLS.fullmatch(namespaces.words(heading))
    return bool(public) and (b"|" in cells or b"," in cells) and not cells.startswith((b"sp|", b"tr|"))


def _one_to_a_cell(cells: bytes, others: bytes) -> tuple[bytes, bytes]:
    counts = [len(_SEVERAL.findall(cell)) + 1 for cell in cells.split(b"\n")[:-1]]
    return _SEVERAL.sub(b"\n", cells), Lines(others).take(np.repeat(np.arange(len(counts), dtype=np.uint32), counts))


def _numbered(*texts: bytes) -> Numbers:
    """For each line, the place of the first that equals it, counting the blanks first."""
    return np.asarray(Lines(b"".join([_BLANKS, *texts])).firsts()[0])[len(MISSING) :]


def cross(cells: bytes, sources: bytes, targets: bytes, fan_out: bool) -> Crossing:
    """Look up a column of identifiers in a table of two columns."""
    blanks, count = len(MISSING), cells.count(b"\n")
    # An identifier is numbered by its first row in the list, and a target by its first in the table, after the blanks.
    numbers, ends = _numbered(cells, sources), _numbered(targets)
    own, starts, size = numbers[:count], numbers[count:], count + blanks
    useful = (starts >= blanks) & (starts < size) & (ends >= blanks)
    starts, ends = _distinct_pairs(starts[useful], ends[useful])
    offered = np.bincount(starts, minlength=size)
    if not fan_out:
        single = offered[starts] == 1
        starts, ends = starts[single], ends[single]
    shared = np.bincount(ends)[ends] > 1
    collided = np.bincount(starts[shared], minlength=size) > 0
    starts, ends = starts[~shared], ends[~shared]
    kept = np.bincount(starts, minlength=size)
    each = kept[own]
    rows = np.repeat(np.arange(count, dtype=np.uint32), each)
    # Each row takes the run of pairs that start at its identifier.
    picks = np.repeat(np.cumsum(kept)[own] - np.cumsum(each), each) + np.arange(len(rows))
    first = own == np.arange(blanks, size)

    def fated(fate: NDArray[np.bool_]) -> Numbers:
        return np.flatnonzero(first & fate[blanks:]).astype(np.uint32)

    return Crossing(
        rows,
        Lines(targets).take(ends[picks] - np.uint32(blanks)),
        unmapped=fated(offered == 0),
        ambiguous=fated((offered > 1) & (not fan_out)),
        colliding=fated(collided),
        fanned=fated(kept > 1),
        blank=int(np.count_nonzero(own < blanks)),
    )


def _distinct_pairs(starts: Numbers, ends: Numbers) -> tuple[Numbers, Numbers]:
    """In order. BioMart repeats a gene's pair for each of its transcripts."""
    pairs = np.sort(starts.astype(np.uint64) << np.uint64(32) | ends)
    pairs = np.concatenate([pairs[:1], pairs[1:][pairs[1:] != pairs[:-1]]])
    return (pairs >> np.uint64(32)).astype(np.uint32), pairs.astype(np.uint32)


def _notes(crossing: Crossing, cells: Lines, ranked: bool) -> list[Note]:
    def named(rows: Numbers) -> str:
        # A set's order is in no key, so it must not choose who is named.
        names = cells.take(rows[:NAMED] if ranked else rows).split(b"\n")[:-1]
        shown = b", ".join(names if ranked else heapq.nsmallest(NAMED, names)).decode()
        more = f" and {len(rows) - NAMED:,} more" if len(rows) > NAMED else ""
        return f"{shown}{more} ({len(rows):,} in all)"

    fates = {
        "identifiers-unmapped": crossing.unmapped,
        "identifiers-ambiguous": crossing.ambiguous,
        "identifiers-colliding": crossing.colliding,
        "identifiers-fanned-out": crossing.fanned,
    }
    notes = [Note(code, named(rows)) for code, rows in fates.items() if len(rows)]
    if notes or crossing.blank:
        crossed = np.count_nonzero(np.bincount(crossing.rows))
        summary = f"{crossed:,} of {len(cells):,} rows crossed"
        summary += f"; {crossing.blank:,} had no identifier" if crossing.blank else ""
        if extra := len(crossing.rows) - crossed:
            summary += f". Fanning out added {extra:,}, so the output has {len(crossing.rows):,}"
        notes.append(Note("rows-crossed", summary))
    return notes
