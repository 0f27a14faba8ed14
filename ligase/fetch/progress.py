"""Shows downloads on standard error: a line each, and on a terminal a bar for each that is under way."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock
from typing import TYPE_CHECKING, Self

from ligase.units import size

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID


class Display:
    """Threads may share one. It draws nothing until there is a download."""

    def __init__(self) -> None:
        self._bars: Progress | None = None
        self._lock = Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bars:
            self._bars.stop()

    @contextmanager
    def meter(self, title: str) -> Iterator[Meter]:
        with self._lock:
            if self._bars is None and sys.stderr.isatty():
                self._bars = byte_bars()
                self._bars.start()
        meter = Meter(title, self._bars)
        try:
            yield meter
        finally:
            meter.end()


class Meter:
    def __init__(self, title: str, bars: Progress | None) -> None:
        self._title, self._bars = title, bars
        self._task: TaskID | None = None
        self._told = False

    def begin(self, have: int, total: int | None) -> None:
        if not self._told:
            self._told = True
            amount = f" ({size(total)}{f', from {size(have)} on' if have else ''})" if total else ""
            sys.stderr.write(f"fetching {self._title}{amount}\n")
        self.end()
        if self._bars:
            self._task = self._bars.add_task(self._title, total=total, completed=have)

    def advance(self, count: int) -> None:
        if self._bars and self._task is not None:
            self._bars.advance(self._task, count)

    def end(self) -> None:
        if self._bars and self._task is not None:
            self._bars.remove_task(self._task)
            self._task = None


def byte_bars() -> Progress:
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.DownloadColumn(),
        progress.TransferSpeedColumn(),
        progress.TimeRemainingColumn(),
    )
    return progress.Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=4)
