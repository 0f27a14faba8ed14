"""Text formats as lines, for conversions that rewrite a column or two and leave every other byte alone."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO

from ligase._fast.columns import doubtful
from ligase.dimensions.values import Genome
from ligase.errors import InputError
from ligase.formats import bgzf
from ligase.formats.encoding import is_bed_heading, sniff
from ligase.formats.files import PathLike, open_plain

_PASSAGE = 1 << 18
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
    """A file's lines without their ends; a BCF's as a VCF's."""
    return chain.from_iterable(map(split, passages(path)))


def passages(path: Path) -> Iterator[str]:
    """As `read`, but many lines at a time, each ending in LF."""
    with opened(path) as file:
        if sniff(path).format == "bcf":
            from ligase.formats.bcf import printed

            pieces = printed(path, file)
        else:
            pieces = iter(lambda: file.read(_PASSAGE) + file.readline(), b"")
        for data in pieces:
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


def sections(path: Path) -> Iterator[tuple[list[str], str | None]]:
    """A BED's or a GFF's lines: runs of records, each with the remark that follows it, if one does."""
    for batch in map(split, passages(path)):
        start = 0
        for index in doubtful(batch):
            if is_remark(batch[index]):
                yield batch[start:index], batch[index]
                start = index + 1
        yield batch[start:], None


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
