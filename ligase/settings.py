"""Where the project, its cache and its shared store are, and the values that `lg.param` reads.

A setting comes from the first of: an argument of the running call, the command line, `lg.configure`, `ligase.toml` in
the project folder, its default. The project folder is the working directory: the command line changes to the
pipeline's folder first.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, overload

from ligase.errors import UsageError

FILE = "ligase.toml"
T = TypeVar("T")
StrPath = str | os.PathLike[str]

_TRUTH = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}
_READERS: dict[type, tuple[str, Callable[[str], object]]] = {
    bool: ("true or false", lambda text: _TRUTH[text.strip().lower()]),
    int: ("a whole number", int),
    float: ("a number", float),
    str: ("text", str),
    type(Path()): ("a path", Path),
}
_REQUIRED: Any = object()
_UNCHANGED: Any = object()
_MODES = ("replay", "refresh")
_FORMS = {
    "cache": (str, 'cache = "FOLDER"'),
    "params": (dict, "[params]"),
    "store": (dict, "[store]"),
    "mirrors": (dict, "[mirrors]"),
}
_SECRET_WORDS = ("key", "secret", "token", "passw", "credential", "auth", "sas", "account")

_configured: dict[str, str] = {}
_flags: dict[str, str] = {}
_for_now: dict[str, str] = {}
_overrides: dict[str, str] = {}
_asked: set[str] = set()


class Settings(NamedTuple):
    project: Path
    cache: Path
    store: str | None
    """The shared store: a URL, or a folder's absolute path."""
    remote: str | None
    """`"replay"`, `"refresh"`, or None, which replays what is recorded and records the rest."""


def current() -> Settings:
    return _settings(os.getcwd())


def configure(
    *, cache: StrPath | None = _UNCHANGED, store: StrPath | None = _UNCHANGED, remote: str | None = _UNCHANGED
) -> None:
    """The library's form of `--cache`, `--store` and `--remote`. Call it before loading any input.

    A setting that is left out stays as it is, and `None` puts one back to its default. No arguments puts all back.
    """
    given = {"cache": cache, "store": store, "remote": remote}
    kept = {name: _configured.get(name) for name, value in given.items() if value is _UNCHANGED}
    _fill(_configured, {} if len(kept) == len(given) else given | kept)


def set_flags(cache: StrPath | None = None, store: str | None = None, remote: str | None = None) -> None:
    """Take the command line's settings, in place of any given before."""
    _fill(_flags, {"cache": cache, "store": store, "remote": remote})


@contextmanager
def using(cache: StrPath | None, store: StrPath | None = None) -> Iterator[Settings]:
    """The settings, with another cache or store for the time being if one is given."""
    before = dict(_for_now)
    _fill(_for_now, {"cache": before.get("cache") if cache is None else cache, "store": store or before.get("store")})
    try:
        yield current()
    finally:
        _fill(_for_now, before)


def mirrors() -> Mapping[str, str]:
    """The base URLs under `[mirrors]`, by the name of the archive."""
    found: Mapping[str, str] = _file(os.getcwd()).get("mirrors", {})
    return found


def override(assignments: Iterable[str]) -> None:
    """Take the `name=value` words of `--set`, in place of any given before."""
    _overrides.clear()
    _asked.clear()
    for assignment in assignments:
        name, equals, value = assignment.partition("=")
        if not (name and equals):
            raise UsageError(f"--set takes name=value, not {assignment!r}")
        _overrides[name.strip()] = value


def unread() -> tuple[list[str], list[str]]:
    """The names given by `--set`, and those under `[params]`, that no `lg.param` has read."""
    return sorted(set(_overrides) - _asked), sorted(set(_file(os.getcwd()).get("params", {})) - _asked)


def asked() -> list[str]:
    return sorted(_asked)


@overload
def param(name: str) -> Any: ...
@overload
def param(name: str, default: None) -> Any: ...
@overload
def param(name: str, default: T) -> T: ...
def param(name: str, default: Any = _REQUIRED) -> Any:
    """The value of `--set name=value`, else of `name` under `[params]` in `ligase.toml`, else `default`.

    The value has the type of the default. A list is written `a,b,c` on the command line.
    """
    _asked.add(name)
    written = _file(os.getcwd()).get("params", {})
    untyped = default is None or default is _REQUIRED
    if name in _overrides:
        like = written.get(name, "") if untyped else default
        return _convert(_overrides[name], like, f"--set {name}")
    if name in written:
        return written[name] if untyped else _convert(written[name], default, f"`{name}` in {FILE}")
    if default is _REQUIRED:
        raise UsageError(f"the parameter `{name}` has no value. Give --set {name}=..., or add it to [params] in {FILE}")
    return default


def _convert(value: object, like: object, where: str) -> object:
    if isinstance(like, list | tuple):
        items = [item.strip() for item in value.split(",") if item.strip()] if isinstance(value, str) else value
        if not isinstance(items, list):
            raise UsageError(f"{where} must be a list, not {value!r}")
        return type(like)(_convert(item, like[0], where) if like else item for item in items)
    if type(value) is type(like):
        return value
    wanted, read = _READERS.get(type(like), (f"a {type(like).__name__}, written in {FILE}", None))
    # A number is not taken for text: TOML has already turned a version of 1.10 into 1.1.
    if read and (isinstance(value, str) or (type(value), type(like)) == (int, float)):
        try:
            return read(str(value))
        except (KeyError, ValueError):
            pass
    remedy = ". Put it in quotes" if isinstance(like, str | Path) else ""
    raise UsageError(f"{where} must be {wanted}, as its default ({like!r}) is, not {value!r}{remedy}")


def _fill(layer: dict[str, str], given: Mapping[str, StrPath | None]) -> None:
    resolved = {name: _resolve(name, os.fspath(value)) for name, value in given.items() if value is not None}
    layer.clear()
    layer.update(resolved)
    _settings.cache_clear()


def _resolve(name: str, value: str) -> str:
    """Make a folder absolute now, as the working directory may change."""
    if name == "remote":
        if value not in _MODES:
            raise UsageError(f"remote is {' or '.join(_MODES)}, not {value!r}. Leave it out to record only what is new")
        return value
    if name == "cache" and not value.strip():  # which would be the project's own folder
        raise UsageError("the cache's folder is empty text. Name a folder, or leave it out")
    if name == "store" and not value.strip():
        raise UsageError("the store's URL is empty. Give a URL or a folder, or leave it out")
    if name == "store" and re.match(r"(?i)(s3|gs|az|file):(?!//)", value):  # or it would name a local folder
        raise UsageError("the store's URL needs `://`, as in s3://BUCKET. In Python, give it as text, not as a Path")
    return value if name == "store" and "://" in value else os.path.abspath(os.path.expanduser(value))


@lru_cache(maxsize=1)
def _settings(project: str) -> Settings:
    table = _file(project)
    written = {"cache": table.get("cache", ".ligase"), "store": table.get("store", {}).get("url")}
    chosen = {name: _resolve(name, value) for name, value in written.items() if value is not None}
    chosen |= _configured | _flags | _for_now
    return Settings(Path(project), Path(chosen["cache"]), chosen.get("store"), chosen.get("remote"))


def _file(project: str) -> Mapping[str, Any]:
    try:
        with open(os.path.join(project, FILE), encoding="utf-8-sig") as file:
            return _parse(file.read())
    except FileNotFoundError:
        return {}
    except UnicodeDecodeError:
        raise UsageError(f"{FILE} is not UTF-8 text, as TOML must be. Save it as UTF-8") from None
    except OSError as error:
        raise UsageError(f"cannot read {FILE}: {error.strerror}") from None


@lru_cache(maxsize=1)
def _parse(text: str) -> Mapping[str, Any]:
    import tomllib

    try:
        table = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{FILE} is not valid TOML: {error}") from None
    for name, value in table.items():
        if name not in _FORMS or not isinstance(value, _FORMS[name][0]):
            known = ", ".join(form for _, form in _FORMS.values())
            raise UsageError(f"{FILE} cannot hold `{name}` in that form. It takes {known}")
    for name in table.get("store", {}).keys() - {"url"}:
        reason = f"People commit {FILE}, so credentials go in the provider's environment variables. "
        secret = any(word in name.lower() for word in _SECRET_WORDS)
        raise UsageError(f"[store] in {FILE} cannot hold `{name}`. {reason * secret}It takes `url` alone")
    for section in ("store", "mirrors"):
        for name, value in table.get(section, {}).items():
            if not isinstance(value, str):
                raise UsageError(f"`{name}` under [{section}] in {FILE} must be a URL, in quotes")
    return table
