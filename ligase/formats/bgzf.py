"""Writes BGZF with libdeflate, which packs several times as fast as the zlib in pysam. `_fast/blocks` reads it."""

from collections.abc import Iterable, Iterator

import deflate

EOF_BLOCK = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")
_OPENING = EOF_BLOCK[:16]  # of every block, up to its size
_GZIP_HEADER = 10
_HELD = 0xFF00  # bytes in a block, as in htslib's: few enough to fit even if they do not compress
_LEVEL = 5


def packed(data: Iterable[bytes]) -> Iterator[bytes]:
    waiting = bytearray()
    for part in data:
        waiting += part
        while len(waiting) >= _HELD:
            yield _block(waiting[:_HELD])
            del waiting[:_HELD]
    if waiting:
        yield _block(waiting)
    yield EOF_BLOCK


def _block(data: bytearray) -> bytes:
    rest = deflate.gzip_compress(data, _LEVEL)[_GZIP_HEADER:]
    return _OPENING + (len(_OPENING) + len(rest) + 1).to_bytes(2, "little") + rest
