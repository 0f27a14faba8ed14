"""A BCF as the text of a VCF that loses nothing of it, for conversions that work on lines."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from ligase._fast.floats import exact
from ligase.errors import InputError

_MAGIC = 5
_SIZES = struct.Struct("<II")


def printed(path: Path, inflated: BinaryIO) -> Iterator[str]:
    """The header, then each line, without their last newlines. htslib prints them, and `inflated` has their floats."""
    import pysam

    inflated.read(int.from_bytes(inflated.read(_MAGIC + 4)[_MAGIC:], "little"))
    with pysam.VariantFile(str(path)) as calls:
        yield str(calls.header).removesuffix("\n")
        for number, record in enumerate(calls, 1):
            sizes = inflated.read(_SIZES.size)
            try:
                yield exact(str(record).encode()[:-1], sizes + inflated.read(sum(_SIZES.unpack(sizes)))).decode()
            except ValueError as fault:
                raise InputError(f"cannot write record {number:,} of {path} as a VCF's: {fault}.") from None
