"""Knowledge graphs, as JSON of nodes and edges. They are sets all the way down: nodes, edges, `ids` and `sources`."""

from __future__ import annotations

import gc
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from blake3 import blake3

from ligase._fast.source import Malformed, Source
from ligase.formats import envelope
from ligase.formats.facts import Facts
from ligase.formats.lists import whole
from ligase.formats.reading import Reading
from ligase.notes import Note

LARGEST = 1 << 30
"""The most bytes of a graph, which is parsed in memory."""

_SETS = ("ids", "sources")
_BATCH = 1000
_SHAPE = 'a graph is {"nodes": [{...}], "edges": [{...}]}'
_written = json.JSONEncoder(separators=(",", ":"), sort_keys=True, check_circular=False).encode


class Graph(NamedTuple):
    about: str
    """The top level, less its nodes, edges and volatile fields. This and the records are canonical JSON."""
    nodes: list[str]
    edges: list[str]
    sources: set[str]
    dropped: list[str]
    edges_key: str

    def as_json(self) -> bytes:
        """With a line for each node and edge."""
        parts = (("nodes", self.nodes), (self.edges_key, self.edges))
        members = [self.about[1:-1], *(f'"{name}":[\n' + ",\n".join(records) + "\n]" for name, records in parts)]
        return ("{" + ",\n".join(filter(None, members)) + "}\n").encode()


@contextmanager
def _uncollected() -> Iterator[None]:
    """JSON has no cycles, and looking for them among millions of new objects takes as long as parsing."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


@_uncollected()
def parse(data: bytes) -> Graph:
    try:
        top = json.loads(data, object_pairs_hook=_object, parse_float=_number)
        if not isinstance(top, dict):
            raise Malformed(f"it is not a JSON object, and {_SHAPE}")
        sources: set[str] = set()
        # NetworkX and D3 call the edges `links`.
        parts = "nodes", "links" if "links" in top and "edges" not in top else "edges"
        nodes, edges = (_records(top.pop(part, None), part, sources) for part in parts)
        dropped = envelope.volatile(top)
        about = {name: value for name, value in top.items() if name not in dropped}
        _settle(about, sources)
        return Graph(_written(about), nodes, edges, sources, dropped, parts[1])
    except (ValueError, RecursionError) as error:
        raise Malformed(f"it is not a graph in JSON: {error}" if data.strip() else "it is empty") from None


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        repeated = next(name for name, value in pairs if found.pop(name, pairs) is pairs)
        raise ValueError(f"an object has the key {repeated!r} twice")
    return found


def _number(text: str) -> float:
    """JavaScript writes 1 where Python writes 1.0."""
    number = float(text)
    return int(number) if number.is_integer() and abs(number) < 1 << 53 else number


def _records(items: object, part: str, sources: set[str]) -> list[str]:
    if not isinstance(items, list):
        raise Malformed(f"it has no list of `{part}`, and {_SHAPE}")
    for number, item in enumerate(items):
        try:
            _settle(item, sources)
        except ValueError as error:
            raise Malformed(f"{part}[{number}]: {error}") from None
    records: list[str] = []
    for start in range(0, len(items), _BATCH):
        records += _each_written(items[start : start + _BATCH])
    return sorted(records)


def _settle(item: object, sources: set[str]) -> None:
    """Put a record's sets in order, and gather its sources."""
    if not isinstance(item, dict):
        raise ValueError("it is not an object")
    for name in _SETS:
        if (members := item.get(name)) is None:
            continue
        for each in members if isinstance(members, list) else [None]:
            if not (each and isinstance(each, str)):
                raise ValueError(f"`{name}` is not a list of names")
        if len(members) > 1:
            item[name] = sorted(set(members))
        if name == "sources":
            sources.update(members)


def _each_written(items: list[object]) -> list[str]:
    """Starting the encoder costs more than a record does, so they are written as one list, with nulls between."""
    spaced: list[object] = [None] * (2 * len(items) - 1)
    spaced[::2] = items
    records = _written(spaced)[1:-1].replace("},null,{", "}\n{").split("\n")
    # There are too many if a record holds that text itself.
    return records if len(records) == len(items) else list(map(_written, items))


def read(sources: Sequence[Source], reading: Reading) -> Facts:
    if reading.options.sampling:
        return Facts(complete=False)
    graph = parse(whole(sources[0], LARGEST))
    reading.records = len(graph.nodes) + len(graph.edges)
    reading.meaning.append(("about", graph.about.encode()))
    for label, records in (("nodes", graph.nodes), ("edges", graph.edges)):
        reading.meaning.append((label, blake3("\n".join(records).encode()).digest()))
    reading.layout.append(("aside", graph.edges_key.encode()))
    reading.notes += (Note("volatile-field", name) for name in graph.dropped)
    return Facts(sources=tuple(sorted(graph.sources)))
