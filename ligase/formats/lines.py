"""Text formats as lines, for conversions that rewrite a column or two and leave every other byte alone."""

from __future__ import annotations

import heapq
import os
import re
import tempfile
from array import array
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO

from ligase._fast.scratch import Scratch
from ligase.dimensions.values import Genome
from ligase.errors import InputError
from ligase.formats import bgzf
from ligase.formats.encoding import is_bed_heading, sniff
from ligase.formats.files import PathLike, open_plain

_LINES_IN_MEMORY = 200_000
_PASSAGE = 1 << 18
_KEY = 36
CONTIG_LINE = re.compile(r"(##contig=<(?:.*?,)?ID=)([^,>]+)(.*)", re.DOTALL)


@contextmanager
def opened(path: PathLike) -> Iterator[BinaryIO]:
    """`open_plain`, with a message for a file that fails part of the way through."""
    from isal.igzip_lib import IsalError

    try:
        with open_plain(path) as file:
            yield file
    except (OSError, EOFError, IsalError) as error:  # type: ignore[misc]  # its stub calls it an instance
        raise InputError(f"cannot read {os.fspath(path)}: it is damaged or cut short ({error}).") from None


def read(path: Path) -> Iterator[str]:
    """A file's lines without their ends; a BCF's as the VCF that it prints."""
    return chain.from_iterable(map(split, passages(path)))


def passages(path: Path) -> Iterator[str]:
    """As `read`, but many lines at a time, each ending in LF."""
    if sniff(path).format == "bcf":
        import pysam

        with pysam.VariantFile(str(path)) as calls:
            yield str(calls.header)
            yield from joined(str(record).rstrip("\n") for record in calls)
        return
    with opened(path) as file:
        while data := file.read(_PASSAGE) + file.readline():
            text = data.decode(errors="surrogateescape").removesuffix("\n")
            yield ("\n".join(line.rstrip("\r") for line in text.split("\n")) if "\r" in text else text) + "\n"


def split(passage: str) -> list[str]:
    return passage.split("\n")[:-1]


def joined(lines: Iterable[str]) -> Iterator[str]:
    remaining = iter(lines)
    while batch := list(islice(remaining, 4096)):
        yield "\n".join(batch) + "\n"


def write(path: Path, lines: Iterable[str], *, bgzip: bool = False) -> None:
    write_passages(path, joined(lines), bgzip=bgzip)


def write_passages(path: Path, passages: Iterable[str], *, bgzip: bool = False) -> None:
    data = (passage.encode(errors="surrogateescape") for passage in passages)
    with path.open("wb") as file:
        file.writelines(bgzf.packed(data) if bgzip else data)


def is_remark(line: str) -> bool:
    """Whether a line of a BED or a GFF is something other than a record."""
    if line.startswith("#") or line.split(None, 1)[:1] in ([], ["track"], ["browser"]):
        return True
    return is_bed_heading(line[:200].encode(errors="replace")) and line.count("\t") != 8


def is_paired(cells: list[str], contigs: Container[str]) -> bool:
    """Whether a BED's record is a BEDPE's, whose next three columns are a second place."""
    return len(cells) > 5 and cells[3] in contigs and cells[4].isdigit() and cells[5].isdigit()


def split_vcf(path: Path) -> tuple[list[str], Iterator[str]]:
    """A VCF's header lines, and the passages after them, which may hold empty lines."""
    rest, header = passages(path), []
    for passage in rest:
        lines = iter(split(passage))
        for line in filter(None, lines):
            header.append(line)
            if not line.startswith("##"):
                return header, chain(joined(lines), rest)
    return header, rest


def with_dictionary(header: list[str], genome: Genome) -> list[str]:
    """A VCF header whose contig lines are another genome's."""
    kept = [line for line in header if not line.startswith(("##contig=", "##reference="))]
    contigs = [f"##contig=<ID={name}{f',length={length}' if length else ''}>" for name, length, _ in genome.contigs]
    return kept[:-1] + contigs + kept[-1:]


def by_rank(passages: Iterable[tuple[int, str]]) -> Iterator[str]:
    """Passages by their contig's rank, ties as they came. They wait on disk."""
    with closing(Scratch(None)) as scratch:
        places: defaultdict[int, array[int]] = defaultdict(lambda: array("Q"))
        for rank, passage in passages:
            data = passage.encode(errors="surrogateescape")
            places[rank].extend((scratch.size, len(data)))
            scratch.append(data)
        for _, numbers in sorted(places.items()):
            for offset, size in zip(numbers[::2], numbers[1::2], strict=True):
                yield scratch.read(offset, size).decode(errors="surrogateescape")


def in_order(records: Iterable[tuple[int, int, str]]) -> Iterator[str]:
    """Lines by their contig's rank and their position, ties as they came. What does not fit in memory goes to disk."""
    keyed = (f"{rank:09}{position:015}{n:012}{line}\n" for n, (rank, position, line) in enumerate(records))
    with ExitStack() as stack:
        runs: list[Iterable[str]] = []
        while len(batch := sorted(islice(keyed, _LINES_IN_MEMORY))) == _LINES_IN_MEMORY:
            run = stack.enter_context(tempfile.TemporaryFile("w+", errors="surrogateescape", newline="\n"))
            run.writelines(batch)
            run.seek(0)
            runs.append(run)
        yield from (line[_KEY:-1] for line in heapq.merge(*runs, batch))
