"""Run a pipeline, and write up how its results were made. Exits 1 for a gap or a claim that does not hold.

Usage:
  methods [options] [<pipeline>]

Arguments:
  <pipeline>  The pipeline's file (default: pipeline.py).

Options:
  --bundle=DIR  Also write what another machine needs to check the results, less the data.
  --verify=DIR  Replay a bundle's queries and compare the results with its own. Exits 1 if any is not the same.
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
from itertools import permutations
from pathlib import Path

from blake3 import blake3

from ligase.cli import loading, progress
from ligase.cli.output import print_json
from ligase.errors import UsageError
from ligase.fetch import recorded
from ligase.run import wording
from ligase.writeup import bundle, sealed, verify
from ligase.writeup.methods import Methods

extend = loading.extend

_OUTPUTS = ("bundle", "html", "bibtex", "crate")
_SEALS = {"html": "<!-- Written by Ligase: {} -->\n", "bibtex": "% Written by Ligase: {}\n"}
"""A file's last line, with the hash of the rest. It tells an untouched file, which may be replaced, from the user's."""


def main(args: Namespace) -> int:
    jobs = loading.jobs(args)
    for flag in (*_OUTPUTS, "verify"):
        if getattr(args, flag) == "":  # as from an unset shell variable: a verification must not be skipped silently
            raise UsageError(f"--{flag} was given an empty name")
    given = {flag: getattr(args, flag) for flag in _OUTPUTS if getattr(args, flag)}
    paths = {flag: Path(name).absolute() for flag, name in given.items()}  # before loading changes the folder
    _check_places(paths, args.verify)
    stated = bundle.read(Path(args.verify)) if args.verify else None
    if stated:
        recorded.replay_from(stated.replies)
    pipe = loading.load(args)
    gc.disable()  # as for a run
    with redirect_stdout(sys.stderr), progress.shown(sys.stderr) as display:
        methods = pipe.methods(jobs, progress=display)
    if trouble := wording.trouble(methods.report):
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
    places = {flag: path.resolve() for flag, path in paths.items()}
    if verified:
        places["verify"] = Path(verified).resolve()
    for inner, outer in permutations(places, 2):
        if places[inner].is_relative_to(places[outer]):
            raise UsageError(f"--{inner} names the place of --{outer}, or one inside it. Give each a place of its own")
    for flag, path in paths.items():
        if flag in _SEALS:
            _check_file(flag, path)
        else:
            sealed.replaceable(path, flag)


def _check_file(flag: str, path: Path) -> None:
    if path.is_dir():
        raise UsageError(f"--{flag} takes a file's name, and {path} is a folder")
    with sealed.writing(path):
        if path.is_file() and path.stat().st_size and not _is_untouched(flag, path):
            raise UsageError(
                f"--{flag} would overwrite {path}, which Ligase did not write or which has been edited since. "
                "Name another file, or delete that one"
            )


def _seal(flag: str, body: bytes) -> bytes:
    return _SEALS[flag].format(blake3(body).hexdigest(8)).encode()


def _is_untouched(flag: str, path: Path) -> bool:
    length = len(_seal(flag, b""))
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - length, 0))
        if not (seal := file.read()).startswith(_SEALS[flag].partition("{")[0].encode()):
            return False  # so that a slip onto a large data file does not read it
    return seal == _seal(flag, path.read_bytes()[:-length])


def _write(flag: str, path: Path, methods: Methods) -> str:
    if flag == "bundle":
        return f", whose digest is {methods.bundle(path)[:12]}"
    if flag == "crate":
        methods.crate(path)
    else:
        text = methods.html() if flag == "html" else methods.bibtex()
        body = f"{text.rstrip()}\n".encode(errors="backslashreplace")
        _check_file(flag, path)  # again, since the run itself may have put something there
        with sealed.writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(body + _seal(flag, body))
    return ""
