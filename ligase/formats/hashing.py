"""`lg.hash`: the digest of what a file means, with no pipeline and no cache."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple, cast

from ligase._fast.sorter import DEFAULT_MEMORY, LEAST_MEMORY
from ligase.errors import UsageError
from ligase.formats.files import Opened, PathLike, files_named
from ligase.formats.reading import Options
from ligase.formats.scanning import KINDS, Examined, WrongKind, examine, refusal
from ligase.notes import Note
from ligase.units import available_cores

Files = PathLike | Sequence[PathLike]
"""A file, or the two files of a pair of mates."""


class Hash(NamedTuple):
    path: str
    """The file as it was named; for a pair, both, with a space between."""
    kind: str
    form: Literal["canonical", "bytes"]
    canonical: str
    records: int | None
    notes: tuple[Note, ...]

    def __str__(self) -> str:
        return self.canonical


def hash(
    path: Files,
    kind: type | str | None = None,
    *,
    jobs: int | None = None,
    sort_memory: int = DEFAULT_MEMORY,
    reference: PathLike | None = None,
    progress: Callable[[int], object] = bool,
) -> Hash:
    """Hash a file, or a pair of FASTQ files, as `kind` or else as whatever it holds.

    `jobs` is the number of threads (every core by default), `sort_memory` the bytes that record digests may take
    before they go to disk, and `reference` a CRAM's FASTA. `progress` is told how many more bytes have been read.
    """
    options = options_for(jobs, sort_memory, reference, progress)._replace(surveying=False)
    scan = examine_given(path, kind, options).scan
    return Hash(files_named(files_of(path)), scan.kind, scan.form, scan.canonical, scan.records, scan.notes)


def files_of(path: Files) -> list[PathLike]:
    paths = list(path) if isinstance(path, list | tuple) else [path]
    if not 1 <= len(paths) <= 2 or not all(isinstance(each, str | os.PathLike) for each in paths):
        raise UsageError(f"give a file's path, or a list of two mates' paths, not {path!r:.80}.")
    return cast(list[PathLike], paths)


def options_for(
    jobs: int | None, sort_memory: int, reference: PathLike | None, progress: Callable[[int], object]
) -> Options:
    if jobs is not None and jobs < 1:
        raise UsageError(f"jobs is a number of threads, at least 1, and {jobs} was given.")
    if sort_memory < LEAST_MEMORY:
        raise UsageError(
            f"the sort needs at least {LEAST_MEMORY >> 20}M of memory, and {sort_memory:,} bytes were given."
        )
    if reference is not None:
        Opened(reference).file.close()
    return Options(jobs or available_cores(), sort_memory=sort_memory, reference=reference, watch=progress)


def examine_given(path: Files, kind: type | str | None, options: Options) -> Examined:
    """Read what a user named. Unlike a step's output, a file of the wrong kind is a mistake that they can mend."""
    paths = files_of(path)
    asked = kind.__name__ if isinstance(kind, type) else kind or ("Reads" if len(paths) == 2 else None)
    name = next((known for known in KINDS if known.lower() == str(asked).lower()), None)
    if asked and not name:
        raise UsageError(f"there is no kind called {asked!r}. The kinds are {', '.join(KINDS)}.")
    result = examine(paths, name, options)
    if isinstance(result.fault, WrongKind):
        raise refusal(paths, result.scan.kind, result.fault)
    if not name and result.scan.kind == "File" and not result.fault:
        why = "it is empty" if result.scan.encodings[0].format == "empty" else "it is in no format that Ligase reads"
        return result._replace(scan=result.scan._replace(notes=(Note("bytes-fallback", why),)))
    return result
