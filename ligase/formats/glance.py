"""The quick way through `peek` for FASTQ, of which a cohort has thousands: the same kernel, without the pipeline.

It answers only where the first records are plainly sound. Whatever else it meets is left to the full reader, which
has the words for it.
"""

from __future__ import annotations

import os
import threading
from collections.abc import Sequence

from ligase._fast.records import Batch, match_mates
from ligase._fast.source import BLOCK
from ligase.formats.facts import Facts
from ligase.formats.files import PathLike

_own = threading.local()


def first_reads(paths: Sequence[PathLike]) -> Facts | None:
    if not hasattr(_own, "batch"):
        _own.batch = Batch("fastq", True)
    names, ends = [], []
    for path in paths:
        data, ended = _start(path)
        if not data.startswith(b"@"):
            return None
        _own.batch.fill(data if ended else data[: _own.batch.cut(data)])
        if _own.batch.fault or not _own.batch.remarks:
            return None
        names.append(_own.batch.remarks.tobytes())
        ends.append(ended)
    if len(names) == 2:
        # Names may be left over on one side only, and then only because the other's sample stops short.
        _, *matched = match_mates(*names)
        over = [size < len(each) for size, each in zip(matched, names, strict=True)]
        if all(over) or (over[0] and ends[1]) or (over[1] and ends[0]):
            return None
    return Facts(complete=all(ends))


def _start(path: PathLike) -> tuple[bytes, bool]:
    """Up to a block of a file's text, and whether that is all of it."""
    try:
        file = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        try:
            data = os.pread(file, BLOCK, 0)
        finally:
            os.close(file)
    except OSError:
        return b"", False
    if not data.startswith(b"\x1f\x8b"):
        return data, len(data) < BLOCK
    from isal import isal_zlib

    member = isal_zlib.decompressobj(16 + isal_zlib.MAX_WBITS)
    try:
        text = member.decompress(data, BLOCK)
    except isal_zlib.error:
        return b"", False
    ended = member.eof and not member.unused_data and len(data) < BLOCK
    return (text, ended) if ended or len(text) > BLOCK // 2 else (b"", False)
