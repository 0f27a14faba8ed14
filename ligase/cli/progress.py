"""Shows a run as it goes: a live display on a terminal, and plain lines anywhere else.

The display is drawn only when the scheduler reports, on its thread, so a run that never waits does not load `rich`.
"""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, TextIO

from ligase.run.report import Progress, Status
from ligase.run.wording import event_line
from ligase.units import clock

if TYPE_CHECKING:
    from rich.live import Live

_MOST_RUNNING = 8
_ANNOUNCED_AFTER = 2.0
_COLOURS = {"failed": "red", "retry": "yellow", "waiting": "yellow", "warning": "yellow"}


@contextmanager
def shown(stream: TextIO) -> Iterator[Progress]:
    display = _Live(stream) if stream.isatty() and os.environ.get("TERM") != "dumb" else _Plain(stream)
    try:
        yield display
    finally:
        with suppress(OSError):
            display.close()


class _Plain:
    """A line when a step ends, and one for a step that has been going for a while."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._began = time.monotonic()
        self._announced: set[tuple[str, float]] = set()
        self._lines: list[str] = []

    def event(self, what: str, subject: str, detail: str) -> None:
        self._lines.append(f"[{clock(time.monotonic() - self._began)}] {event_line(what, subject, detail)}\n")

    def status(self, status: Status) -> None:
        now = time.monotonic()
        slow = [job for job in status.running if now - job[1] > _ANNOUNCED_AFTER]
        self._lines += [
            f"[{clock(job[1] - self._began)}] started {job[0]}\n" for job in slow if job not in self._announced
        ]
        self._announced = set(slow)
        with suppress(OSError):  # a log that cannot be written is no reason to stop the run
            self.close()

    def close(self) -> None:
        text, self._lines = "".join(self._lines), []
        self._stream.write(text)
        self._stream.flush()


class _Live:
    """A bar, and what is running. Only trouble is left on the screen: the summary follows."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._began = time.monotonic()
        self._live: Live | None = None
        self._events: list[tuple[str, str, str]] = []
        self._failed = 0

    def event(self, what: str, subject: str, detail: str) -> None:
        self._failed += what == "failed"
        if what in _COLOURS:
            self._events.append((what, subject, detail))

    def status(self, status: Status) -> None:
        from rich.console import Console, Group
        from rich.live import Live
        from rich.progress_bar import ProgressBar
        from rich.table import Table
        from rich.text import Text

        now = time.monotonic()
        bar = Table.grid(padding=(0, 2))
        counts = Text(f"{status.done:,} of {status.total:,} steps")
        counts.append(f", {self._failed:,} failed" if self._failed else "", "red")
        bar.add_row(ProgressBar(status.total, status.done, width=30), counts, Text(clock(now - self._began), "dim"))
        lines = [
            Text.assemble((f"{clock(now - since):>7}  ", "dim"), title, no_wrap=True, overflow="ellipsis")
            for title, since in status.running[:_MOST_RUNNING]
        ]
        if len(status.running) > _MOST_RUNNING:
            lines.append(Text(f"{'':9}and {len(status.running) - _MOST_RUNNING} more", "dim"))
        with suppress(OSError):
            if self._live is None:
                console = Console(file=self._stream)
                self._live = Live(
                    console=console, auto_refresh=False, transient=True, redirect_stdout=False, redirect_stderr=False
                )
                self._live.start()
                console.show_cursor()  # or a run that is killed would leave the terminal without one
            self._live.update(Group(bar, *lines), refresh=not self._events)
            events, self._events = self._events, []
            for event in events:
                self._live.console.print(
                    Text(event_line(*event), _COLOURS[event[0]]), no_wrap=True, overflow="ellipsis"
                )

    def close(self) -> None:
        if self._live:
            self._live.stop()
