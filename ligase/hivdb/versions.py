"""Finds the rules that `algorithm=` names: the built-in version, a pinned download, or the user's own file."""

from __future__ import annotations

import os
import re
from functools import cache, lru_cache
from pathlib import Path

from ligase import settings
from ligase.errors import InputError, UsageError
from ligase.formats.files import open_plain
from ligase.hivdb.rules import Algorithm, from_table, from_xml

BUILT_IN = "10.1"
TABLE = Path(__file__).with_name(f"HIVDB_{BUILT_IN}.tsv")
SOURCE = "https://raw.githubusercontent.com/hivdb/hivfacts/be1c11a5145fea9073fdb71801919d4a34265336/data/algorithms"
PINNED = {
    "9.8": "1da5fd1fd20c6be3474b57665ae2d146eac3d6b0bf3af3075a118971b6046e4f",
    "10.2": "4676d08a1dfb263e3a0a178ed886a9b68b0f380bfd162f11a52edb6d48baa339",
}
"""The SHA-256 of each version's file at that commit."""

Named = str | os.PathLike[str] | Algorithm
_LARGEST = 16 << 20
_TIMEOUT = 30


def load(algorithm: Named = BUILT_IN) -> Algorithm:
    """The rules of a version (`"9.8"` or `"HIVDB_9.8"`), or those in an ASI2 file."""
    if isinstance(algorithm, Algorithm):
        return algorithm
    if not isinstance(algorithm, str | float | os.PathLike):
        raise UsageError(
            f"algorithm= takes a version, such as {BUILT_IN!r}, or an ASI2 file's path, not {algorithm!r}."
        )
    given = os.fspath(algorithm) if isinstance(algorithm, os.PathLike) else str(algorithm)
    version = re.fullmatch(r"(?i)(?:hivdb[ _-]?)?v?(\d[\d.-]*)", given.strip())
    if not version or isinstance(algorithm, os.PathLike):
        return _read(os.path.expanduser(given))
    if version[1] == BUILT_IN:
        return _built_in()
    if version[1] in PINNED:
        return _read(_fetched(version[1]))
    raise UsageError(
        f"there is no HIVdb version {version[1]} here. {BUILT_IN} is built in, and {' and '.join(PINNED)} are "
        "downloaded. For any other, give the path of its ASI2 file."
    )


@cache
def _built_in() -> Algorithm:
    return from_table(TABLE.read_text())


_parsed = lru_cache(maxsize=8)(from_xml)  # by content: a file is always read again


def _read(path: str | Path) -> Algorithm:
    try:
        with open_plain(path) as file:
            data = file.read(_LARGEST + 1)
        if len(data) > _LARGEST:
            raise ValueError(f"it is over the limit of {_LARGEST >> 20} MiB")
        return _parsed(data)
    except (ValueError, OSError, EOFError) as fault:
        raise InputError(f"cannot read {path} as ASI2 rules: {fault}. Mend it, or fetch it again.") from None


def _fetched(version: str) -> Path:
    """The version's file, in a folder that all the user's projects share."""
    from hashlib import sha256

    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "ligase", "hivdb")
    path = folder / f"HIVDB_{version}.xml"
    if path.is_file() and sha256(path.read_bytes()).hexdigest() == PINNED[version]:
        return path

    if settings.current().remote == "replay":
        raise InputError(f"HIVdb {version} is not in {folder}, and --remote=replay asks for nothing. Run once without.")

    from http.client import HTTPException
    from urllib.request import urlopen

    url, partial = f"{SOURCE}/{path.name}", path.with_suffix(f".{os.getpid()}.part")
    remedy = f'Fetch it some other way and give its path as algorithm=, or use the built-in "{BUILT_IN}".'
    try:
        with urlopen(url, timeout=_TIMEOUT) as response:
            data = response.read(_LARGEST)
        if (found := sha256(data).hexdigest()) != PINNED[version]:
            raise InputError(f"{url} is not HIVdb {version}: its SHA-256 is {found}, not {PINNED[version]}. {remedy}")
        folder.mkdir(parents=True, exist_ok=True)
        partial.write_bytes(data)
        partial.replace(path)
    except (OSError, HTTPException) as error:
        raise InputError(f"cannot download HIVdb {version} from {url}: {error}. {remedy}") from None
    return path
