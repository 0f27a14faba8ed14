"""Reads a plain SAM or BCF without passing its records through htslib, which takes several times as long.

A file is plain if htslib would take it without a remark and lose nothing of it: `_fast/c/sam.c` and `bcf.c` say which
records are. htslib stays the authority. It decodes the header and the first records of every file, the kernel must
agree with it on those, and at the first thing out of the ordinary the whole file is left to it.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial
from io import BytesIO
from typing import NamedTuple

from ligase._fast.records import SIZE_LIMIT, Batch, Header
from ligase._fast.source import BLOCK, Malformed, Source
from ligase.formats import bam, vcf
from ligase.formats.decoding import decoded_opening
from ligase.formats.reading import Reading, Undecoded, header_size

_SAM_RECORD = re.compile(rb"(?:\A|\n)(?=[^@])")
_BCF_MAGIC = b"BCF\2\2"
_NUMBERED = re.compile(rb"(##(contig|FILTER|INFO|FORMAT)=<(?=ID=([^,>]+)).*?)(?:,IDX=(\d{1,6}|[1-9]\d{6}))?>")
_QUOTED = re.compile(rb'="(?:[^"\\]|\\.)*+"')
_RENUMBERED = re.compile(rb",\s*IDX?\s*=", re.IGNORECASE)
_VERSION = re.compile(rb"##fileformat=VCFv(\d)\.(\d)")


class NotPlain(Malformed):
    """Never shown: htslib reads the file instead, and says what is wrong with it if anything is."""


def opening(source: Source, format: str, reading: Reading) -> Source:
    """The file's start as htslib decodes it, for the header. `reading` is set to take the records from `source`."""
    rules = _RULES[format]
    written = source.read(rules.header_size(source))
    first = _first_records(source, Batch(format, header=Header(())))
    decoded = decoded_opening(written + first, format)
    if decoded is None:
        raise NotPlain
    rest = Source(BytesIO(decoded))
    header, contigs = rules.header(written, rest)
    new_batch = partial(Batch, format, reading.options.surveying, contigs, header)
    ours, theirs = new_batch(), Batch(rules.kernel, False, contigs)
    ours.fill(first)
    theirs.fill(bytearray(rest.read(SIZE_LIMIT)))
    if ours.fault or theirs.fault or ours.digests != theirs.digests:
        raise NotPlain
    reading.undecoded = Undecoded(source, new_batch)
    output = Source(BytesIO(decoded))
    output.hold(BLOCK)
    return output


def _first_records(source: Source, batch: Batch) -> bytearray:
    size = BLOCK
    while source.hold(size) and size < SIZE_LIMIT and not batch.cut(source.held[:size]):
        size *= 2
    return source.held[: batch.cut(source.held[:size])]


def _sam_header(written: bytes, decoded: Source) -> tuple[Header, int]:
    if b"\0" in written:  # htslib's lines end there
        raise NotPlain
    names = [name for name, _ in bam.entries_of(bam.read_header(decoded)[1])]
    return Header(names), len(names)


def _bcf_header_size(source: Source) -> int:
    size = 9 + int.from_bytes(source.held[5:9], "little")
    if not source.held.startswith(_BCF_MAGIC) or size > SIZE_LIMIT or not source.hold(size):
        raise NotPlain
    return size


def _bcf_header(written: bytes, decoded: Source) -> tuple[Header, int]:
    """Records name things by number: a line's `IDX`, or else the next. Less those, htslib must print it back."""
    contigs, keys, lines = _Numbering(), _Numbering(), []
    keys.add(b"PASS", None)
    for line in written[9:].rstrip(b"\0").removesuffix(b"\n").split(b"\n"):
        if numbered := _NUMBERED.fullmatch(line):
            start, kind, name, number = numbered.groups()
            if _RENUMBERED.search(_QUOTED.sub(b"=", start)):  # htslib would go by the second `ID`, or by an `idx`
                raise NotPlain
            (contigs if kind == b"contig" else keys).add(name, int(number) if number else None)
            line = start + b">"
        elif line.startswith((b"##contig=", b"##FILTER=", b"##INFO=", b"##FORMAT=")):
            raise NotPlain
        lines.append(line)
    ours, theirs = ([line for line in each if line != vcf.IMPLIED] for each in (lines, vcf.read_header(decoded)))
    version = _VERSION.fullmatch(lines[0])
    if ours != theirs or not version or any(line.startswith(b"##fileformat") for line in lines[1:]):
        raise NotPlain
    samples = max(lines[-1].count(b"\t") - 8, 0)
    return Header(contigs.names, keys.names, samples, leading_phase=version.groups() >= (b"4", b"4")), 0


class _Numbering:
    def __init__(self) -> None:
        self.names: list[bytes] = []
        self._seen: set[bytes] = set()

    def add(self, name: bytes, number: int | None) -> None:
        """A name keeps its first number, as when it is both an INFO and a FORMAT key."""
        if name != name.strip() or name.startswith((b'"', b"[")) or b"<" in name:  # htslib may read these otherwise
            raise NotPlain
        if name not in self._seen:
            self._seen.add(name)
            number = len(self.names) if number is None else number
            self.names += [b""] * (number + 1 - len(self.names))
            self.names[number] = name


class _Rules(NamedTuple):
    kernel: str
    """The one that reads what htslib decodes."""
    header_size: Callable[[Source], int]
    header: Callable[[bytes, Source], tuple[Header, int]]
    """From the header as written and as decoded, which it uses up. With it, how many contigs a BAM record may name."""


_RULES = {
    "sam": _Rules("bam", partial(header_size, end=_SAM_RECORD), _sam_header),
    "bcf": _Rules("vcf", _bcf_header_size, _bcf_header),
}
