"""What a run says of itself, as it goes and when it is over."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

from ligase.notes import Note


class StepRun(NamedTuple):
    """What became of one node. Those below a failure are not run, and have none."""

    step: str
    sample: str | None
    outcome: Literal["ran", "cached", "failed"]
    output: Path | None
    """Its first output, in the store. None if it failed, or is an intermediate that was deleted and is not needed."""
    key: str | None
    canonical: str | None
    notes: tuple[Note, ...] = ()
    label: str | None = None
    """What tells it from the other calls of its step."""
    outputs: Mapping[str, tuple[Path, ...]] = {}
    """Every output's files, by field. A single output's field is empty."""
    seconds: float | None = None
    """How long it took, if it ran."""
    without: tuple[str, ...] = ()
    """The failed items of a list that it went on without."""
    error: str | None = None
    command: str | None = None
    """For a failure, the command, and the file that holds what it printed."""
    log: Path | None = None
    location: str = ""


@dataclass(frozen=True)
class RunReport:
    steps: list[StepRun]
    skipped: int = 0
    """How many nodes were not run because of a failure above them."""
    hashed: int = 0
    """How many inputs were read to hash their bytes, and how many of those were also parsed."""
    canonicalised: int = 0
    results: Path | None = None
    """The folder that holds the pipeline's outputs."""
    unwritten: list[str] = field(default_factory=list)
    """Why some output could not be put there."""
    notes: list[str] = field(default_factory=list)
    """What was noticed of the inputs, the cache and the results folder."""
    seconds: float = 0.0

    @property
    def ran(self) -> list[StepRun]:
        return [step for step in self.steps if step.outcome == "ran"]

    @property
    def cached(self) -> list[StepRun]:
        return [step for step in self.steps if step.outcome == "cached"]

    @property
    def failures(self) -> list[StepRun]:
        return [step for step in self.steps if step.outcome == "failed"]

    @property
    def ok(self) -> bool:
        return not (self.failures or self.unwritten)

    def __str__(self) -> str:
        """One line, such as `12 steps: 3 ran, 9 from cache.`"""
        counts = {"ran": len(self.ran), "from cache": len(self.cached), "failed": len(self.failures)}
        parts = [f"{count:,} {word}" for word, count in (*counts.items(), ("not run", self.skipped)) if count]
        total = len(self.steps) + self.skipped
        return f"{total:,} step{'' if total == 1 else 's'}: {', '.join(parts)}."

    def __repr__(self) -> str:
        return f"<RunReport of {self}>"


class Status(NamedTuple):
    done: int
    total: int
    running: Sequence[tuple[str, float]]
    """What is in progress, and since when by the monotonic clock."""


class Progress(Protocol):
    """Told of a run as it goes, on the thread that called `run`."""

    def event(self, what: Literal["ran", "failed", "retry", "waiting"], subject: str, detail: str) -> None: ...

    def status(self, status: Status) -> None:
        """Called a few times a second, once a run has had to wait for anything."""


def subject(step: str, label: str | None) -> str:
    return f"`{step}`" if label is None else f"`{step}` for {label}"
