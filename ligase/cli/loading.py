"""Imports a pipeline's file, for every command that takes one."""

from __future__ import annotations

import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from importlib.machinery import FileFinder, SourceFileLoader
from importlib.util import module_from_spec, spec_from_loader
from pathlib import Path
from types import CodeType, ModuleType
from typing import TYPE_CHECKING

from ligase import settings
from ligase.errors import UsageError
from ligase.version import PACKAGE

if TYPE_CHECKING:
    from ligase.pipeline import Pipeline

DEFAULT = "pipeline.py"


def extend(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--set", action="append", default=[], metavar="NAME=VALUE", help="Give a value to an lg.param. Repeatable."
    )
    add_cache(parser)
    parser.add_argument(
        "--remote",
        choices=("replay", "refresh"),
        help="Use only what was recorded, or ask again (default: replay what is recorded, and record the rest).",
    )


def add_cache(parser: ArgumentParser) -> None:
    parser.add_argument("--cache", metavar="DIR", help="Where the cache is (default: .ligase, beside the pipeline).")
    parser.add_argument("--store", metavar="URL", help="The shared store: a folder, or an s3://, gs:// or az:// URL.")


def jobs(args: Namespace) -> int | None:
    if args.jobs is not None and not (args.jobs.isdecimal() and int(args.jobs)):
        raise UsageError(f"--jobs takes a number of cores, 1 or more, not {args.jobs!r}")
    return None if args.jobs is None else int(args.jobs)


def load(args: Namespace, settle: Callable[[], None] = lambda: None) -> Pipeline:
    """Change to the pipeline's folder, call `settle`, import its file, and return its one `Pipeline`."""
    from ligase.pipeline import Pipeline

    given = _file(args.pipeline)
    path = given.absolute()
    if not path.is_file():
        remedy = "" if args.pipeline else ". Name the pipeline's file, or try `ligase demo`"
        raise UsageError(f"there is no {given}{remedy}")
    if path.suffix == ".ipynb":
        raise UsageError(f"{given} is a notebook. Call pipe.run() in it, or export it as a .py file")
    settings.set_flags(args.cache, args.store, args.remote)
    settings.override(args.set)
    os.chdir(path.parent)
    settle()
    module = _import(Path.cwd() / path.name)
    _refuse_unread()
    found = {id(value): (name, value) for name, value in vars(module).items() if isinstance(value, Pipeline)}
    own = [(name, pipe) for name, pipe in found.values() if pipe.name == path.name] or list(found.values())
    if not own:
        raise UsageError(f"{given} makes no pipeline. End it with `pipe = lg.Pipeline([...])`, listing the outputs")
    if len(own) > 1:
        names = ", ".join(f"`{name}`" for name, _ in own)
        raise UsageError(f"{given} makes {len(own)} pipelines ({names}). Keep one, or choose with lg.param")
    return own[0][1]


def enter(args: Namespace, *, or_store: bool = False) -> Path:
    """Change to the pipeline's folder without importing it, and return the folder of its cache, which exists.

    With `or_store` it need not, if a shared store is named.
    """
    if args.pipeline and not os.path.exists(args.pipeline):
        raise UsageError(f"there is no {args.pipeline}")
    settings.set_flags(args.cache, args.store)
    os.chdir(_file(args.pipeline).parent)
    folder = settings.current().cache
    exists = any((folder / name).exists() for name in ("cache.sqlite", "provenance.sqlite"))
    if not (exists or (or_store and settings.current().store)):
        raise UsageError(f"there is no cache at {folder}. Name the pipeline's file, or the cache with --cache")
    return folder


def _file(given: str | None) -> Path:
    return Path(given or "", DEFAULT) if not given or os.path.isdir(given) else Path(given)


def _refuse_unread() -> None:
    flags, written = settings.unread()
    known = f"It reads {', '.join(settings.asked())}" if settings.asked() else "It calls no lg.param"
    if flags:
        raise UsageError(f"--set {flags[0]}: the pipeline has no such parameter. {known}")
    # Only a warning: the pipelines of one folder share the file.
    for name in written:
        print(f"warning: `{name}` in {settings.FILE} is no parameter of this pipeline. {known}", file=sys.stderr)


class _FreshLoader(SourceFileLoader):
    """Ignores `__pycache__`, which Python trusts by size and whole seconds: a quick edit would run the old code."""

    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self.get_data(self.path), self.path)


def _import(path: Path) -> ModuleType:
    project = str(path.parent)

    def finder(folder: str) -> FileFinder:
        from importlib.machinery import EXTENSION_SUFFIXES, ExtensionFileLoader

        if "-packages" in folder or (folder + os.sep).startswith((os.path.dirname(os.__file__), PACKAGE)):
            raise ImportError
        if not os.path.isdir(folder or project):
            raise ImportError
        return FileFinder(folder, (ExtensionFileLoader, EXTENSION_SUFFIXES), (_FreshLoader, [".py"]))

    sys.path_hooks.insert(0, finder)
    for folder in (project, *os.environ.get("PYTHONPATH", "").split(os.pathsep)):
        sys.path_importer_cache.pop(folder, None)
    sys.path.insert(0, project)
    name = path.stem if path.stem.isidentifier() and path.stem not in sys.modules else "__pipeline__"
    loader = _FreshLoader(name, str(path))
    spec = spec_from_loader(name, loader)
    assert spec
    module = sys.modules[name] = module_from_spec(spec)
    output, sys.stdout = sys.stdout, sys.stderr  # what the file prints is no part of a command's result
    try:
        loader.exec_module(module)
    except (NameError, SyntaxError) as error:
        if path.suffix == ".py":
            raise
        raise UsageError(f"{path.name} cannot be run as Python ({error}). Name the pipeline's .py file") from None
    finally:
        sys.stdout = output
    return module
