"""Run a pipeline, and write up how its results were made. Exits 1 for a gap or a claim that does not hold.

Usage:
  methods [options] [<pipeline>]

Arguments:
  <pipeline>  The pipeline's file (default: pipeline.py).

Options:
  --bundle=DIR  Also write what another machine needs to check the results, less the data.
  --verify=DIR  Compare the results with a bundle's, in place of printing the methods. Exits 1 if any is not the same.
  --html=FILE  Also write one page with the graph, a timeline, every command, the claims and the methods.
  --bibtex=FILE  Also write the references as BibTeX.
  --crate=DIR  Also write a Workflow Run RO-Crate.
  -j N, --jobs=N  How many cores to use (default: all that are allowed).
"""

from __future__ import annotations

import gc
import sys
from argparse import Namespace
from contextlib import redirect_stdout
from pathlib import Path

from ligase.cli import loading, progress, run_report
from ligase.cli.output import print_json
from ligase.errors import UsageError
from ligase.writeup import bundle, sealed, verify
from ligase.writeup.methods import Methods

extend = loading.extend

_FILES = {"html": (".html", ".htm"), "bibtex": (".bib",)}


def main(args: Namespace) -> int:
    jobs = loading.jobs(args)
    given = {flag: getattr(args, flag) for flag in ("bundle", "html", "bibtex", "crate") if getattr(args, flag)}
    paths = {flag: Path(name).absolute() for flag, name in given.items()}  # before loading changes the folder
    _check_places(paths, args.verify)
    stated = bundle.read(Path(args.verify)) if args.verify else None
    pipe = loading.load(args)
    gc.disable()  # as for a run
    with redirect_stdout(sys.stderr), progress.shown(sys.stderr) as display:
        methods = pipe.methods(jobs, progress=display)
    if trouble := run_report.trouble(methods.report):
        print(trouble, file=sys.stderr)
    verification = stated and verify.compare(stated, methods)
    if args.json:
        print_json(verification or methods)
    else:
        print(verification or methods, flush=True)
    for flag, path in paths.items():
        detail = _write(flag, path, methods)
        print(f"wrote {given[flag]}{detail}", file=sys.stderr)
    sound = verification.ok if verification else methods.accounted_for
    return 0 if sound and methods.report.ok else 1


def _check_places(paths: dict[str, Path], verified: str | None) -> None:
    """Before a run that may take hours."""
    places = [path.resolve() for path in (*paths.values(), *([Path(verified)] if verified else []))]
    if len(set(places)) < len(places):
        raise UsageError("two options name the same place. Give each a file or folder of its own")
    for flag, path in paths.items():
        if flag not in _FILES:
            sealed.replaceable(path, flag)
        elif path.is_dir():
            raise UsageError(f"--{flag} takes a file's name, and {path} is a folder")
        elif path.is_file() and path.stat().st_size and path.suffix.lower() not in _FILES[flag]:
            # `ligase methods --html pipeline.py` is an easy slip.
            raise UsageError(f"--{flag} would overwrite {path}. Give it a name that ends in {_FILES[flag][0]}")
        elif flag == "bibtex" and path.is_file() and not _is_ours(path.read_bytes()):
            raise UsageError(f"--bibtex would overwrite {path}, which Ligase did not write. Name another file")


def _is_ours(bibliography: bytes) -> bool:
    return not bibliography or bibliography.startswith(b"@misc{ligase,")


def _write(flag: str, path: Path, methods: Methods) -> str:
    if flag == "bundle":
        return f", whose digest is {methods.bundle(path)[:12]}"
    if flag == "crate":
        methods.crate(path)
    else:
        text = methods.html() if flag == "html" else methods.bibtex()
        with sealed.writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, "utf-8", "backslashreplace")
    return ""
