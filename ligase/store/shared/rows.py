"""A row of the shared store: JSON, filed under a table and a key.

Unlike an object, a row is not named by its content. So it repeats its table and key, and ends in a checksum:

    {"format":1,"table":"steps","key":"...","value":...}
    <BLAKE3 of the line above>

The format's version is in the address too. Rows are written once, so one in an older format would otherwise hold its
key against every later release.
"""

from __future__ import annotations

import json
from typing import Any

from blake3 import blake3

FORMAT = 1


def prefix(table: str) -> str:
    return f"rows/{FORMAT}/{table}"


def address(table: str, key: str) -> str:
    name = blake3(key.encode(errors="surrogatepass")).hexdigest()
    return f"{prefix(table)}/{name[:2]}/{name}"


def seal(table: str, key: str, value: object) -> bytes:
    line = json.dumps({"format": FORMAT, "table": table, "key": key, "value": value}, separators=(",", ":")).encode()
    return b"%s\n%s\n" % (line, blake3(line).hexdigest().encode())


def unseal(table: str, key: str, data: bytes) -> Any:
    """Raises `ValueError`, with what is wrong."""
    line, _, checksum = data.partition(b"\n")
    if checksum.strip() != blake3(line).hexdigest().encode():
        raise ValueError("is damaged")
    match json.loads(line):
        case {"format": version, "table": its_table, "key": its_key, "value": value} if version == FORMAT:
            if (its_table, its_key) != (table, key):
                raise ValueError("is filed under the wrong key")
            return value
    raise ValueError("is damaged")
