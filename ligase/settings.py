"""Where the project and its cache are, and the values that `lg.param` reads.

A setting comes from the command line or `lg.configure`, else from `ligase.toml` in the project folder, else from its
default. The project folder is the working directory: the command line changes to the pipeline's folder first.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, overload

from ligase.errors import UsageError

FILE = "ligase.toml"
T = TypeVar("T")

_TRUTH = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}
_READERS: dict[type, tuple[str, Callable[[str], object]]] = {
    bool: ("true or false", lambda text: _TRUTH[text.strip().lower()]),
    int: ("a whole number", int),
    float: ("a number", float),
    str: ("text", str),
    type(Path()): ("a path", Path),
}
_REQUIRED: Any = object()

_configured: dict[str, Path] = {}
_overrides: dict[str, str] = {}
_asked: set[str] = set()


class Settings(NamedTuple):
    project: Path
    cache: Path


def current() -> Settings:
    return _settings(os.getcwd(), _configured.get("cache"))


def configure(*, cache: str | os.PathLike[str] | None = None) -> None:
    """The library's form of `--cache`. Call it before loading any input. `None` goes back to the default."""
    _configured.clear()
    _settings.cache_clear()
    if cache is not None:
        _configured["cache"] = Path(os.path.abspath(os.path.expanduser(cache)))


@contextmanager
def using(cache: str | os.PathLike[str] | None) -> Iterator[Settings]:
    """The settings, with another cache for the time being if one is given."""
    before = _configured.get("cache")
    configure(cache=before if cache is None else cache)
    try:
        yield current()
    finally:
        configure(cache=before)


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


@lru_cache(maxsize=1)
def _settings(project: str, cache: Path | None) -> Settings:
    return Settings(
        Path(project), cache or Path(os.path.abspath(os.path.expanduser(_file(project).get("cache", ".ligase"))))
    )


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
    forms = {"cache": (str, 'cache = "FOLDER"'), "params": (dict, "a [params] table")}
    for name, value in table.items():
        if name not in forms or not isinstance(value, forms[name][0]):
            known = " and ".join(form for _, form in forms.values())
            raise UsageError(f"{FILE} cannot hold `{name}` in that form. It takes {known}, which holds the parameters")
    return table
