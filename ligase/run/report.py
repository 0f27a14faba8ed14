"""What a run says of itself, as it goes and when it is over."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple, Protocol

from ligase.errors import LigaseError, UsageError
from ligase.fetch.journal import Retrieval
from ligase.graph.graph import Graph
from ligase.graph.nodes import Node, Output
from ligase.notes import Note
from ligase.units import counted

_TAIL_BYTES = 4000


@dataclass(eq=False, slots=True)
class StepRun:
    """What became of one node. Those below a failure are not run, and have none."""

    step: str
    sample: str | None
    outcome: Literal["ran", "cached", "failed"]
    key: str | None
    canonical: str | None = None
    notes: tuple[Note, ...] = ()
    label: str | None = None
    """What tells it from the other calls of its step."""
    location: object = field(default="", repr=False)
    objects: Mapping[str, Sequence[str]] = field(default_factory=dict, repr=False)
    """Its outputs' names in the store, by field."""
    _paths: Callable[..., tuple[Path, ...]] = field(default=lambda *_: (), repr=False)
    seconds: float | None = None
    """How long it took, if it ran."""
    without: tuple[str, ...] = ()
    """The failed items of a list that it went on without."""
    error: str | None = None
    command: str | None = None
    """For a failure: the command, and in `log` the file that holds what it printed."""
    log: Path | None = None

    _fields: ClassVar = (
        *("step", "sample", "outcome", "output", "key", "canonical", "notes", "label", "outputs", "seconds"),
        *("without", "error", "command", "log"),
    )

    @property
    def outputs(self) -> dict[str, tuple[Path, ...]]:
        """Each output's files in the store, by field. An intermediate that has been deleted has none."""
        return {name: self._paths(names) for name, names in self.objects.items()}

    @property
    def output(self) -> Path | None:
        """Its output; of several, the first. None if it failed, or is an intermediate that has been deleted."""
        paths = self._paths(next(iter(self.objects.values()), ()))
        return paths[0] if paths else None

    def fetch(self, output: str = "") -> tuple[Path, ...]:
        """One output's files, downloaded first if only the shared store has them. None if neither store does."""
        return self._paths(self.objects.get(output, ()), True)


class Divergence(NamedTuple):
    """Two results of one key that do not mean the same."""

    step: str
    key: str
    ours: str
    published: str
    adopted: bool
    """Whether this run went on with the published one."""


@dataclass
class Tally:
    """What passed between a run and the shared store."""

    url: str = ""
    hits: int = 0
    """Steps that it had."""
    missed: int = 0
    """Steps that could not be looked for, as it was down."""
    published: int = 0
    unpublished: int = 0
    fetched: tuple[int, int] = (0, 0)
    """Objects, and bytes."""
    sent: tuple[int, int] = (0, 0)
    reads: int = 0
    """Requests. A large upload counts as one."""
    writes: int = 0
    taken_over: list[str] = field(default_factory=list)
    divergences: list[Divergence] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    """A sentence for each thing that went wrong. They are among the run's notes too."""


@dataclass(frozen=True)
class RunReport:
    """What `Pipeline.run` returns: what became of each step, and where its files are."""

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
    remote: list[Retrieval] = field(default_factory=list, kw_only=True)
    """Each remote input, and whether it was pinned, replayed or recorded."""
    store: Tally | None = field(default=None, kw_only=True)
    """None if there is no shared store."""
    _graph: Graph | None = field(default=None, kw_only=True, compare=False)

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

    def paths(self, output: object) -> tuple[Path, ...]:
        """The read-only files of what a step's call returned: one, or the two of a pair."""
        if not isinstance(output, Output):
            fields = getattr(output, "_fields", None)
            remedy = f" Choose one of its outputs: .{', .'.join(fields)}." if fields else ""
            raise UsageError(f"a report has the files of what a step's call returned, and not of {output!r}.{remedy}")
        run = self._runs.get(output.node)
        if run is None:
            raise UsageError(f"this run did not make {output!r}. It is not in the pipeline, or was not reached.")
        if run.outcome == "failed":
            raise StepsFailed(replace(self, steps=[run]), f"{output!r} has no file")
        if not (paths := run.fetch(output.field)):
            raise UsageError(f"{output!r} is no longer in the store. List it in lg.Pipeline, and run that.")
        return paths

    def path(self, output: object) -> Path:
        """The read-only file of what a step's call returned, be it an output of the pipeline or an intermediate."""
        first, *others = self.paths(output)
        if others:
            raise UsageError(f"{output!r} is a pair of files: use .paths().")
        return first

    @cached_property
    def _runs(self) -> dict[Node, StepRun | None]:
        named, graph = {(run.step, run.label): run for run in self.steps}, self._graph
        return {node: named.get((node.step.name, graph.unique_label(node))) for node in graph.nodes} if graph else {}

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """A notebook shows what `ligase run` prints."""
        from ligase.run import wording

        printer.text("\n".join([wording.trouble(self), wording.summary(self, os.getcwd())]).strip())

    def __str__(self) -> str:
        """One line, such as `12 steps: 3 ran, 9 from cache.`"""
        counts = {"ran": len(self.ran), "from cache": len(self.cached), "failed": len(self.failures)}
        parts = [f"{count:,} {word}" for word, count in (*counts.items(), ("not run", self.skipped)) if count]
        total = len(self.steps) + self.skipped
        return f"{counted(total, 'step')}: {', '.join(parts)}."

    def __repr__(self) -> str:
        return f"<RunReport of {self}>"


class StepsFailed(LigaseError):
    """For what cannot be done with part of a run. `report` is that run's."""

    status = 1

    def __init__(self, report: RunReport, consequence: str) -> None:
        self.report = report
        first, *others = report.failures
        more = f", and so did {len(others):,} more" if others else ""
        cause = "\n".join([first.error or "", *tail(first.log, 6)]).replace("\n", "\n  ")
        super().__init__(
            f"{consequence}, because {subject(first.step, first.label)} failed{more}\n  {cause}\n"
            "  `ligase run` shows each failure in full."
        )


class Status(NamedTuple):
    done: int
    total: int
    running: Sequence[tuple[str, float]]
    """What is in progress, and since when by the monotonic clock."""


class Progress(Protocol):
    """Told of a run as it goes, on the thread that called `run`."""

    def event(
        self, what: Literal["ran", "failed", "retry", "waiting", "warning"], subject: str, detail: str
    ) -> None: ...

    def status(self, status: Status) -> None:
        """Called a few times a second, once a run has had to wait for anything."""


def subject(step: str, label: str | None) -> str:
    return f"`{step}`" if label is None else f"`{step}` for {label}"


def tail(log: Path | str | None, lines: int) -> list[str]:
    """The last lines of what a step printed, less what a terminal would obey: a BAM may have gone astray there."""
    try:
        with open(log or os.devnull, "rb") as file:
            file.seek(max(0, os.fstat(file.fileno()).st_size - _TAIL_BYTES))
            text = re.sub(r"\x1b\[[0-9;]*[A-Za-z]|[\0-\b\x0e-\x1f\x7f-\x9f]", "", file.read().decode(errors="replace"))
            return [line for line in text.splitlines() if line.strip()][-lines:]
    except OSError:
        return []
