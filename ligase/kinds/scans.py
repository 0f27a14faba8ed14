"""Reads each file once: scans and peeks, remembered in the project's cache.

A path's stamp gives the hash of its bytes, and that hash gives the scan. So an unchanged file is not opened, and one
that was moved, copied or touched is hashed but not parsed. Where no cache can be kept, as in a read-only project,
everything still works and is remembered until the process ends.
"""

from __future__ import annotations

import atexit
import json
import os
import threading
from collections import Counter, deque
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary, WeakValueDictionary

from blake3 import blake3

from ligase import formats, settings
from ligase.errors import Cancelled, InputError
from ligase.formats.facts import Facts, Scan
from ligase.formats.files import PathLike
from ligase.store import stamps
from ligase.store.cache import Cache
from ligase.store.errors import StoreError
from ligase.store.stamps import Stamp
from ligase.units import available_cores

counts: Counter[str] = Counter()
"""How many datasets this process has `hashed`, and how many of those it has also `canonicalised`."""

_ROW_VERSION = 2
_caches: WeakValueDictionary[Path, Cache] = WeakValueDictionary()
_latest: deque[Cache] = deque(maxlen=8)
"""These stay open with no run or report to hold them. A script may use more caches than it has descriptors."""
_inherited: list[Cache] = []
_opening = threading.Lock()
_seen: WeakKeyDictionary[Cache, dict[tuple[object, ...], Seen]] = WeakKeyDictionary()


class Seen(NamedTuple):
    """A scan, and the stamps that its files had."""

    scan: Scan
    stamps: tuple[Stamp, ...]


def cache_at(folder: Path, *, afresh: bool = False) -> Cache:
    """This process's one connection to a cache. `afresh` notices a file that was deleted, and raises if none can be."""
    with _opening:
        cache = _caches.get(folder)
        if cache and afresh and not (cache.folder and cache.is_current()):
            cache = None  # not closed: an earlier run's report may still ask it about an object
        if cache is None:
            try:
                cache = _versioned(Cache(None if _inherited else folder))
            except StoreError:
                if afresh:
                    raise
                cache = _versioned(Cache(None))
            _caches[folder] = cache
            if len(_latest) == _latest.maxlen:
                with suppress(StoreError):  # all that it holds back is what was noticed in passing
                    _latest[0].flush()
            _latest.append(cache)
        return cache


def scan_of(
    paths: Sequence[PathLike],
    kind: str,
    *,
    format: str | None = None,
    reference: PathLike | None = None,
    jobs: int | None = None,
) -> Scan:
    """What `formats.scan` gives, without reading what has been read before."""
    return (recall(paths, kind, format) or read(paths, kind, format, reference, jobs)).scan


def facts_of(
    paths: Sequence[PathLike], kind: str, *, format: str | None = None, reference: PathLike | None = None
) -> Facts:
    """The facts of a full pass if there has been one, else those of the first records. Never makes a full pass."""
    taken = stamps_of(paths)
    seen = _recall(paths, kind, format, taken)
    if seen and seen.scan.form == "canonical":
        return seen.scan.facts
    cache = _cache()
    name = "\0".join([kind, format or "", *map(os.path.abspath, paths)])
    texts = [stamp.text for stamp in taken]
    row = json.loads(cache.get("peeks", name) or "null")
    if row and row[0] == texts and (facts := _expand(cache, row[1])) is not None:
        return Facts.from_json(facts)
    settled = all(map(stamps.settle, taken))
    found: Facts = formats.peek(paths, kind, format=format, reference=reference)
    if settled:
        cache.put("peeks", name, json.dumps([texts, _shorten(cache, found.to_json())]))
    return found


def recall(paths: Sequence[PathLike], kind: str, format: str | None = None) -> Seen | None:
    """The scan of these files if their stamps have not moved since it was made. Opens none of them."""
    return _recall(paths, kind, format, stamps_of(paths))


def read(
    paths: Sequence[PathLike],
    kind: str,
    format: str | None = None,
    reference: PathLike | None = None,
    jobs: int | None = None,
    cancel: threading.Event | None = None,
    **options: int,
) -> Seen:
    """Hash these files, parse them unless their bytes are known, and remember both. Thread-safe.

    `options` are further ones of `formats.scan`, which change no result.
    """
    cache, taken = _cache(), stamps_of(paths)
    settled = all(map(stamps.settle, taken))
    sizes = _sizes(kind, taken)
    scan = None
    # Bytes of a size never seen are new, and then the one pass that parses them gives their hash too.
    if cache.get("scans", sizes) and kind not in ("File", "Directory"):
        scan = _stored(cache, _reading(paths, kind, format), [byte_hash(path, cancel) for path in paths])
    if scan is None:
        spill = cache.folder and cache.folder / "tmp"
        if spill and not spill.is_dir():
            spill.mkdir(parents=True, exist_ok=True)
        options["jobs"] = jobs or available_cores()
        scan = formats.scan(paths, kind, format=format, reference=reference, spill=spill, cancel=cancel, **options)
        counts["canonicalised"] += 1
    counts["hashed"] += 1
    if stamps_of(paths) != taken:
        raise InputError(f"{os.fspath(paths[0])} changed while it was being read. Run again once it is complete")
    # A CRAM that would not decode may yet do so with the right reference.
    if scan.form == "canonical" or scan.encodings[0].format != "cram":
        cache.put("scans", " ".join([_reading(paths, kind, format), *scan.raw]), json.dumps(encode(cache, scan)))
        cache.put("scans", sizes, "seen")
        for path, stamp, raw in zip(paths, taken, scan.raw, strict=True) if settled else ():
            cache.put("files", os.path.abspath(path), f"{stamp.text} {raw}")
        if settled:
            _seen.setdefault(cache, {})[kind, format, taken, *paths] = Seen(scan, taken)
    return Seen(scan, taken)


def content_of(path: PathLike) -> str:
    """The hash of a file's bytes, whatever kind it was last read as. Opens it only if its stamp has moved."""
    text, _, raw = (_cache().get("files", os.path.abspath(path)) or "").partition(" ")
    return raw if text == stamps_of([path])[0].text else scan_of([path], "File").raw[0]


def keep(data: bytes, suffix: str) -> Path:
    """A file in the cache that holds `data`: an input in the form that steps are handed it."""
    path = settings.current().cache / "derived" / (blake3(data).hexdigest() + suffix)
    try:
        if not path.is_file() or path.read_bytes() != data:
            _cache()
            path.parent.mkdir(parents=True, exist_ok=True)
            partial = path.with_name(f".{os.getpid()}-{threading.get_ident()}")
            partial.write_bytes(data)
            partial.chmod(0o444)
            partial.replace(path)
    except OSError as error:
        raise StoreError(f"cannot write to {path.parent}: {error.strerror}. Name another folder with --cache") from None
    return path


def byte_hash(path: PathLike, cancel: threading.Event | None = None) -> str:
    """The hash that a file or folder is stored under.

    Unlike `formats`, which words it for the user, it leaves a file's `OSError` as it is, for the store to act on.
    """
    if os.path.isdir(path):
        return str(formats.scan([path], "Directory", cancel=cancel).raw[0])
    digest = blake3()
    with open(path, "rb", buffering=0) as file:
        while block := file.read(1 << 20):
            if cancel and cancel.is_set():
                raise Cancelled("stopped")
            digest.update(block)
    return digest.hexdigest()


def stamps_of(paths: Sequence[PathLike]) -> tuple[Stamp, ...]:
    try:
        return tuple(map(stamps.stamp, paths))
    except OSError as error:
        raise InputError(f"cannot read {error.filename}: {error.strerror}") from None


def encode(cache: Cache, scan: Scan) -> dict[str, Any]:
    """A scan as it is stored: its dictionary of contigs, which a whole cohort shares, is a row of its own."""
    row = scan.to_json()
    return {**row, "facts": _shorten(cache, row["facts"])}


def decode(cache: Cache, row: dict[str, Any]) -> Scan | None:
    facts = _expand(cache, row["facts"])
    return None if facts is None else Scan.from_json({**row, "facts": facts})


def _shorten(cache: Cache, facts: dict[str, Any]) -> dict[str, Any]:
    if "contigs" not in facts:
        return facts
    name = blake3(facts["contigs"].encode(errors="surrogatepass")).hexdigest(16)
    cache.put("dictionaries", name, facts["contigs"])
    return {**facts, "contigs": name}


def _expand(cache: Cache, facts: dict[str, Any]) -> dict[str, Any] | None:
    try:
        return {**facts, "contigs": _dictionary(cache, facts["contigs"])} if "contigs" in facts else facts
    except KeyError:
        return None


@lru_cache(maxsize=16)
def _dictionary(cache: Cache, name: str) -> str:
    text = cache.get("dictionaries", name)
    if text is None:
        raise KeyError(name)  # raised, so that its absence is not remembered
    return text


def _recall(paths: Sequence[PathLike], kind: str, format: str | None, taken: tuple[Stamp, ...]) -> Seen | None:
    cache = _cache()
    seen, identity = _seen.setdefault(cache, {}), (kind, format, taken, *paths)
    if identity in seen:
        return seen[identity]
    raws = []
    for path, stamp in zip(paths, taken, strict=True):
        text, _, raw = (cache.get("files", os.path.abspath(path)) or "").partition(" ")
        if text != stamp.text:
            return None
        raws.append(raw)
    scan = _stored(cache, _reading(paths, kind, format), raws)
    return seen.setdefault(identity, Seen(scan, taken)) if scan else None


def _stored(cache: Cache, reading: str, raws: Sequence[str]) -> Scan | None:
    text = cache.get("scans", " ".join([reading, *raws]))
    return decode(cache, json.loads(text)) if text else None


def _reading(paths: Sequence[PathLike], kind: str, format: str | None) -> str:
    """All that a scan depends on besides the bytes. Between BED and GFF, the name may decide."""
    if kind == "Intervals" and not format:
        format = "".join(Path(paths[0]).suffixes[-2:])
    return f"{kind} {format or ''}"


def _sizes(kind: str, taken: Sequence[Stamp]) -> str:
    return " ".join(["sizes", kind, *(str(stamp.size) for stamp in taken)])


def _cache() -> Cache:
    folder = settings.current().cache
    return _caches.get(folder) or cache_at(folder)


def _versioned(cache: Cache) -> Cache:
    version = f"{formats.RULES_VERSION}.{_ROW_VERSION}"
    cache.require({"scans": version, "peeks": version})
    return cache


@atexit.register
def _close() -> None:
    while _caches:
        _caches.popitem()[1].close()


def _disown() -> None:
    # SQLite forbids using, or closing, a connection across a fork.
    global _opening
    _opening = threading.Lock()
    _inherited.extend([*_caches.values(), *_latest])
    _caches.clear()
    _latest.clear()


os.register_at_fork(after_in_child=_disown)
