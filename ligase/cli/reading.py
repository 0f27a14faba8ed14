"""What `hash` and `diff` share: the options for reading files, and the progress bar."""

from __future__ import annotations

import os
import signal
import sys
import time
from argparse import ArgumentParser
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from threading import Lock

from ligase._fast.sorter import DEFAULT_MEMORY
from ligase.errors import UsageError
from ligase.formats.scanning import KINDS
from ligase.units import parse_size

_PATIENCE = 1.0  # seconds of work before a bar appears


def extend(parser: ArgumentParser) -> None:
    parser.add_argument("--kind", help=f"Read as this kind, and refuse any other: {', '.join(KINDS)}.")
    parser.add_argument("-j", "--jobs", type=int, metavar="N", help="Threads to use. The default is every core.")
    parser.add_argument(
        "--sort-memory",
        type=parse_size,
        default=DEFAULT_MEMORY,
        metavar="SIZE",
        help=f"Memory for record digests, past which they go to TMPDIR. The default is {DEFAULT_MEMORY >> 20}M.",
    )
    parser.add_argument("--reference", metavar="FASTA", help="The reference that a CRAM was compressed against.")


def end_cleanly_when_told() -> None:
    """Have SIGTERM and SIGHUP unwind as Ctrl-C does, which ends the decoder and removes its folder."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, lambda number, _: sys.exit(128 + number))


def grouped(files: Sequence[str], paired: bool) -> list[Sequence[str]]:
    if files.count("-") > 1:
        raise UsageError("standard input (-) can be read only once.")
    if paired and len(files) % 2:
        raise UsageError(f"--paired takes the files two at a time, and {files[-1]} has no mate.")
    size = 2 if paired else 1
    return [files[at : at + size] for at in range(0, len(files), size)]


@contextmanager
def byte_progress(files: Sequence[str]) -> Iterator[Callable[[int], object]]:
    """Gives a function to report bytes read to. On a terminal, a bar appears once the work has proved to be long."""
    if not sys.stderr.isatty():
        yield bool
        return
    total = sum(map(os.path.getsize, files)) if all(map(os.path.isfile, files)) else None
    due, done, lock = time.monotonic() + _PATIENCE, 0, Lock()
    show: Callable[[int], None] | None = None

    def advance(count: int) -> None:
        nonlocal done, show
        with lock:
            done += count
            if show is None and time.monotonic() > due:
                show = stack.enter_context(_bar(" ".join(map(os.path.basename, files)), total))
            if show:
                show(done)

    with ExitStack() as stack:
        yield advance


@contextmanager
def _bar(title: str, total: int | None) -> Iterator[Callable[[int], None]]:
    from ligase.fetch.progress import byte_bars

    with byte_bars() as bar:
        task = bar.add_task(title, total=total)
        # `diff` reads on past the total, to fetch the records that it shows.
        yield lambda done: bar.update(task, completed=min(done, total or done))
