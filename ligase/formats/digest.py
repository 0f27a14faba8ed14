"""The stream of bytes that a digest is the BLAKE3 of."""

from collections.abc import Iterable

from blake3 import blake3

RULES_VERSION = 1
"""Moves with any change to what a digest covers. Digests are cited in papers, so such a change goes in MIGRATING.md."""

Field = tuple[str, bytes]


def digest_of(kind: str, form: str, fields: Iterable[Field]) -> str:
    """Every part is length-prefixed, and the tags come first, so no two kinds, forms or sets of fields collide."""
    tags = [("ligase", b"%d" % RULES_VERSION), ("kind", kind.encode()), ("form", form.encode())]
    parts = (part for label, value in (*tags, *fields) for part in (label.encode(), value))
    return blake3(b"".join(len(part).to_bytes(8, "little") + part for part in parts)).hexdigest()


def text(value: bytes | bytearray) -> str:
    """A name from a file. Bytes that are not UTF-8 stay visible, and distinct."""
    return value.decode(errors="backslashreplace")
