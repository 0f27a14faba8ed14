"""Shows a run as it goes, below the notebook's cell that started it. The report then takes its place."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ligase.run.report import Progress, Status
from ligase.run.wording import event_line
from ligase.units import clock

_EVERY = 1.0
_MOST_LINES = 8


@contextmanager
def shown(chosen: Progress | None) -> Iterator[Progress | None]:
    """The display that was chosen or, under a Jupyter kernel, the cell's."""
    ipython = sys.modules.get("IPython")
    if chosen or not ipython or not hasattr(ipython.get_ipython(), "kernel"):
        yield chosen
        return
    display = _Cell(ipython.display.display)
    try:
        yield display
    finally:
        display.close()


class _Cell:
    """One output, which is written over. A quick run makes none."""

    def __init__(self, display: Any) -> None:
        self._display, self._handle = display, None
        self._began = self._drawn = time.monotonic()
        self._trouble: list[str] = []
        self._failed = 0

    def event(self, what: str, subject: str, detail: str) -> None:
        self._failed += what == "failed"
        if what != "ran":
            self._trouble = [*self._trouble[1 - _MOST_LINES :], event_line(what, subject, detail)]

    def status(self, status: Status) -> None:
        if (now := time.monotonic()) - self._drawn < _EVERY:
            return
        self._drawn = now
        failed = f", {self._failed:,} failed" if self._failed else ""
        lines = [*self._trouble, f"{status.done:,} of {status.total:,} steps{failed}  {clock(now - self._began)}"]
        lines += [f"{clock(now - since):>7}  {title}" for title, since in status.running[:_MOST_LINES]]
        content = {"text/plain": "\n".join(lines)}
        if self._handle is None:
            self._handle = self._display(content, raw=True, display_id=True)
        else:
            self._handle.update(content, raw=True)

    def close(self) -> None:
        if self._handle is not None:
            self._handle.update({"text/plain": ""}, raw=True)
