"""A BCF as the text of a VCF that loses nothing of it, for conversions that work on lines."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from ligase._fast.floats import exact
from ligase._fast.source import Malformed, Source
from ligase.errors import InputError
from ligase.formats import vcf
from ligase.formats.decoding import decoded
from ligase.formats.files import Opened
from ligase.formats.reading import Options

_MAGIC = 5
_PIECE = 1 << 18
_HEEDLESS = Options(sampling=True)  # of htslib's warnings, which the file's scan has reported


def printed(path: Path, inflated: BinaryIO) -> Iterator[bytes]:
    """Whole lines, many at a time. htslib prints them, and their floats are then taken from `inflated`."""
    inflated.read(int.from_bytes(inflated.read(_MAGIC + 4)[_MAGIC:], "little"))
    try:
        with Opened(path) as file, decoded(file, Source(file), "bcf", _HEEDLESS) as text:
            yield b"\n".join([*vcf.read_header(text), b""])
            rest, done = b"", 0
            while piece := text.read(max(_PIECE, len(rest))):
                *lines, rest = (rest + piece).split(b"\n")
                if lines:
                    yield exact(lines, inflated.read, done)
                    done += len(lines)
    except (Malformed, ValueError) as fault:
        raise InputError(f"cannot write {path} as a VCF: {fault}.") from None
