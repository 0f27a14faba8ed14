"""The stream of bytes that a digest is the BLAKE3 of."""

from collections.abc import Iterable
from functools import lru_cache
from itertools import chain
from struct import Struct

from blake3 import blake3

RULES_VERSION = 1
"""Moves with any change to what a digest covers. Digests are cited in papers, so such a change goes in MIGRATING.md."""

Field = tuple[str, bytes]
_AT_ONCE = 1 << 16
_length = Struct("<Q").pack


def digest_of(kind: str, form: str, fields: Iterable[Field]) -> str:
    """Every part is length-prefixed, and the tags come first, so no two kinds, forms or sets of fields collide."""
    digest, stream = blake3(), bytearray()
    for label, value in chain(
        [("ligase", b"%d" % RULES_VERSION), ("kind", kind.encode()), ("form", form.encode())], fields
    ):
        stream += _opening(label) + _length(len(value)) + value
        if len(stream) > _AT_ONCE:
            digest.update(stream)
            stream.clear()
    return digest.update(stream).hexdigest()


@lru_cache(maxsize=64)
def _opening(label: str) -> bytes:
    return _length(len(label)) + label.encode("ascii")


def text(value: bytes | bytearray) -> str:
    """A name from a file. Bytes that are not UTF-8 stay visible, and distinct."""
    return value.decode(errors="backslashreplace")
