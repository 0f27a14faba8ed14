"""For `diff`: where two lists, or two graphs, part."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from ligase._fast import rows
from ligase.dimensions.families import LISTS, RANKED
from ligase.formats import graphs, listing, lists, table
from ligase.formats.fields import Record
from ligase.formats.files import PathLike, name_of


class Alone(NamedTuple):
    """What one file has and the other lacks."""

    header: tuple[str, ...]
    total: int
    records: list[Record]
    """The first of them."""


def contrast(kind: str, paths: Sequence[PathLike], most: int) -> tuple[Alone, Alone, tuple[str, ...]]:
    """What is in each of two files alone, and anything else that tells them apart."""
    if kind not in LISTS:
        return *_graphs([graphs.parse(table.contents(path)) for path in paths], most), ()
    found = [lists.parse(kind, name_of(path), table.contents(path)) for path in paths]
    meant = [rows.respell(each.body).split(b"\n")[:-1] for each in found]
    headers = [_header(each) for each in found]
    counts = [Counter(lines) for lines in meant]
    sides = []
    for own, other in ((0, 1), (1, 0)):
        alone, written = counts[own] - counts[other], rows.Lines(found[own].body)
        numbers = islice((number for number, line in enumerate(meant[own]) if line in alone), most)
        names = found[own].header
        place = listing.choose(names, listing.candidates(found[own], lists.FAMILIES[kind])) or 0
        cells = (written[number].decode().split("\t") for number in numbers)
        records = [Record(row[place], dict(zip(names, row, strict=True))) for row in cells]
        sides.append(Alone(tuple(line for line in headers[own] if line not in headers[other]), alone.total(), records))
    notes: tuple[str, ...] = ()
    if kind in RANKED and counts[0] == counts[1] and meant[0] != meant[1]:
        rank = next(number for number, (one, other) in enumerate(zip(*meant, strict=True), 1) if one != other)
        notes = (f"the same rows are ranked differently, first at rank {rank:,}",)
    return sides[0], sides[1], notes


def _header(found: listing.Listing) -> list[str]:
    above = [f"# {name}: {value}" for name, value in found.stated.items()]
    return [*above, "\t".join(found.header) if len(found.header) > 1 else "(one column)"]


def _graphs(found: list[graphs.Graph], most: int) -> tuple[Alone, Alone]:
    counts = [Counter([*(("node", n) for n in each.nodes), *(("edge", e) for e in each.edges)]) for each in found]

    def alone(own: int, other: int) -> Alone:
        header = [f"source {name}" for name in sorted(found[own].sources - found[other].sources)]
        header += [found[own].about] if found[own].about != found[other].about else []
        left = counts[own] - counts[other]
        return Alone(tuple(header), left.total(), [_record(*each) for each in islice(left, most)])

    return alone(0, 1), alone(1, 0)


def _record(part: str, text: str) -> Record:
    fields = {name: value if isinstance(value, str) else json.dumps(value) for name, value in json.loads(text).items()}
    names = ("id",) if part == "node" else ("source", "subject", "from", "target", "object", "to")
    return Record(f"{part} {' -> '.join(fields[name] for name in names if name in fields)}".strip(), fields)
