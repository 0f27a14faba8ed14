"""Resistance reports. The meaning is the header, and the rows in any order."""

from collections.abc import Sequence

from blake3 import blake3

from ligase._fast.source import Malformed, Source
from ligase.formats.facts import Facts
from ligase.formats.reading import Reading

_LARGEST = 16 << 20


def read(sources: Sequence[Source], reading: Reading) -> Facts:
    (source,) = sources
    if source.hold(_LARGEST + 1):
        raise Malformed(f"it is over the limit of {_LARGEST >> 20} MiB")
    if not (data := source.read(_LARGEST)):
        raise Malformed("it is empty, without even a header")
    header, *rows = data.replace(b"\r\n", b"\n").removesuffix(b"\n").split(b"\n")
    columns = header.count(b"\t") + 1
    for number, row in enumerate(rows, 2):
        if (own := row.count(b"\t") + 1) != columns:
            raise Malformed(f"line {number:,}: the header has {columns} columns, and it has {own}")
    reading.records = len(rows)
    reading.meaning += [("columns", header), *(("row", row) for row in sorted(rows))]
    reading.layout.append(("aside", blake3(data).digest()))
    return Facts()
