"""What passes between the scheduler and the place where a step runs."""

from __future__ import annotations

import signal
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol

from ligase.formats.facts import Scan
from ligase.notes import Note

if TYPE_CHECKING:
    from ligase.run.slots import Job

STOPPING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
"""The signals that end a run. The engine acts on them, and its workers leave that to it."""


class Placed(NamedTuple):
    """One file of a step's folder."""

    name: str
    how: Literal["link", "copy", "index", "folder", "join", "join gzipped", "set", "graph"]
    """`copy` is for a file that the step names, which is linked after all if it is large."""
    sources: tuple[str, ...]
    rows: int = 0
    """How many of a set's last lines to sort."""


class Watched(NamedTuple):
    """An input that must be, before the step and after it, what it was when it was keyed."""

    shown: str
    path: str
    stamp: str
    content: str


class Wanted(NamedTuple):
    """One output: its names in the step's folder (two for a pair), and what they end in."""

    field: str
    kind: str
    names: tuple[str, ...]
    suffix: str
    format: str | None = None
    """What it is read with, where its step says."""


class Work(Protocol):
    def run(self) -> object:
        """Write the outputs, and perhaps return notes."""


class Attempt(NamedTuple):
    key: str
    work: str | Work
    """A bash script, or Python."""
    placed: tuple[Placed, ...]
    texts: Mapping[str, str]
    """Small files to write, by name."""
    watched: tuple[Watched, ...]
    wanted: tuple[Wanted, ...]
    cores: int = 1
    timeout: float | None = None
    environment: Mapping[str, str] | None = None
    """All the variables to run with, if not the engine's own."""
    sequences: tuple[str, ...] = ()
    """The folders, among those placed, in which htslib is to look up a CRAM's reference."""
    reference: str | None = None
    """What an output that proves to be a CRAM is decoded against."""
    covered: frozenset[str] = frozenset()
    """The project's files that a Python function may read."""
    relays: bool = False
    """Whether an attempt that is on offer may take its place when it ends."""
    command: str = ""
    """The script as its author would have typed it, for saying what failed."""


class Stored(NamedTuple):
    """One output, now in the store. Small ones have not been synced yet: that is done for many at once."""

    scan: Scan
    names: tuple[str, ...]
    stamps: tuple[str, ...]
    """Empty text for an object that another machine has put in the shared store, and that is not here."""


class Usage(NamedTuple):
    started: float = 0.0
    seconds: float = 0.0
    cpu_seconds: float = 0.0
    peak_bytes: int = 0
    """Of the largest process."""


class Outcome(NamedTuple):
    error: str | None = None
    outputs: Mapping[str, Stored] = {}
    notes: tuple[Note, ...] = ()
    usage: Usage = Usage()
    log: str | None = None
    """The name, in the cache's `logs` folder, of what the step printed, if it printed anything."""
    final: bool = False
    """Whether the error is one that trying again cannot mend."""
    platform: str = ""
    missing: tuple[str, ...] = ()
    """Objects that it needed, and that another machine could not get from the shared store."""


class Ended(NamedTuple):
    key: str
    outcome: Outcome
    successor: str | None = None
    """The key of the attempt that was on offer, and has started in its place."""


class Executor(Protocol):
    """The scheduler keeps within the budgets, so an attempt that is started should start as soon as it can."""

    def start(self, attempt: Attempt, job: Job | None = None) -> None:
        """`job` is what the attempt was made from, for an executor that has to fit it to another machine."""

    def queued(self) -> Collection[str]:
        """The keys of the attempts that have been started, and yet are waiting for a machine."""

    def offer(self, attempt: Attempt) -> bool:
        """Hold an attempt ready to start as soon as one that `relays` ends. An executor may always decline."""

    def withdraw(self) -> str | None:
        """Take back the oldest offer that has not been taken up, and give its key."""

    def wait(self, seconds: float | None) -> list[Ended]:
        """The attempts that have ended. Returns as soon as there is one, or `wake` is called, or time is up."""

    def wake(self) -> None:
        """End a `wait`, from another thread or a signal handler."""

    def close(self) -> None:
        """End every attempt, and leave no process behind."""


class Failed(Exception):
    """Ends an attempt, with what to tell the user."""

    def __init__(self, message: str, *, final: bool = False) -> None:
        super().__init__(message)
        self.final = final
