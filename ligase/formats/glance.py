"""A shorter look at a FASTQ than `peek` takes, for cohorts of thousands: the same kernel on the first ten or so reads.

It answers only where the first records are plainly sound. Whatever else it meets is left to the full reader, which
has the words for it.
"""

from __future__ import annotations

import os
import threading
import zlib
from collections.abc import Sequence

from ligase._fast.records import Batch, match_mates
from ligase.formats.facts import Facts
from ligase.formats.files import PathLike

WINDOW = 4096
_own = threading.local()


def first_reads(paths: Sequence[PathLike]) -> Facts | None:
    if not hasattr(_own, "batch"):
        _own.batch = Batch("fastq", True)
    names, ends = [], []
    for path in paths:
        data, ended = _start(path)
        if not data.startswith(b"@"):
            return None
        text = memoryview(bytearray(data))
        _own.batch.fill(text if ended else text[: _own.batch.cut(text)])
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
    """The start of a file's text, and whether that is all of it."""
    try:
        file = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        try:
            data = os.pread(file, WINDOW, 0)
        finally:
            os.close(file)
    except OSError:
        return b"", False
    if not data.startswith(b"\x1f\x8b"):
        return data, len(data) < WINDOW
    member = zlib.decompressobj(16 + zlib.MAX_WBITS)  # quicker to start than isal, and starting is most of the work
    try:
        text = member.decompress(data, WINDOW)
    except zlib.error:
        return b"", False
    ended = member.eof and not member.unused_data and len(data) < WINDOW
    return (text, ended) if ended or len(text) > WINDOW // 2 else (b"", False)
