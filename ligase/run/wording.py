"""Words a run's report, and a dry run's. The calls of a step that fared alike are told of once."""

from __future__ import annotations

import os
import re
import textwrap
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, TypeVar

from ligase import units
from ligase.fetch import journal
from ligase.run.report import RunReport, StepRun, Tally, subject, tail
from ligase.words import abridge

if TYPE_CHECKING:
    from ligase.run.plan import Plan, Planned

T = TypeVar("T")

_LOG_LINES = 12
_LONGEST_COMMAND = 1000
_FULL_FAILURES = 3  # of one step; more are only named
_MOST_NOTES = 20


def summary(report: RunReport, here: str) -> str:
    lines = [f"{outcome:<7} {names}" for outcome, names in journal.summary(report.remote)]
    lines += [
        f"{outcome:<8}{_subject(group)}"
        for outcome, steps in (("cached", report.cached), ("ran", report.ran), ("failed", report.failures))
        for group in _grouped(steps, lambda step: step.step)
    ]
    noted = ((note, step) for step in report.steps for note in step.notes)
    notes = [
        f"{_subject([step for _, step in group])}: {group[0][0]}"
        for group in _grouped(noted, lambda pair: (pair[0], pair[1].step))
    ]
    notes += [
        f"{_subject([step])} went on without {abridge(step.without, 20)}" for step in report.steps if step.without
    ]
    urgent = report.store.warnings if report.store else []
    notes = [*urgent, *notes, *report.notes[len(urgent) :]]
    lines += _traffic(report.store) if report.store else []
    # A query that no step takes has had its notes told by none.
    fetched = dict.fromkeys(str(note) for each in report.remote for note in each.notes)
    notes += [text for text in fetched if not any(told.endswith(text) for told in report.notes)]
    lines += [f"note: {note}" for note in notes[:_MOST_NOTES]]
    if len(notes) > _MOST_NOTES:
        lines.append(f"note: and {len(notes) - _MOST_NOTES:,} more, which --json lists")
    where = ""
    if report.results and report.results.is_dir() and len(os.listdir(report.results)) > 1:  # more than the manifest
        where = f" Results are in {str(report.results).removeprefix(here + '/')}/."
    return "\n".join([*lines, "", f"{report}{where}"])


def _traffic(tally: Tally) -> list[str]:
    parts = [
        *([f"had {tally.hits:,} of the steps"] if tally.hits else []),
        *([f"fetched {units.objects(tally.fetched)}"] if tally.fetched[0] else []),
        *([f"published {tally.published:,}"] if tally.published else []),
        *([f"sent {units.objects(tally.sent)}"] if tally.sent[0] else []),
    ]
    return [f"store   {tally.url}: {', '.join(parts)}"] if parts else []


def trouble(report: RunReport) -> str:
    """Each failure: what failed, the command, and the end of what it printed."""
    paragraphs = []
    for failures in _grouped(report.failures, lambda step: step.step):
        kinds = _grouped(failures, _cause)
        paragraphs += ["\n".join(_failure(alike)) for alike in kinds[:_FULL_FAILURES]]
        if rest := [step for alike in kinds[_FULL_FAILURES:] for step in alike]:
            paragraphs.append(f"error: {_subject(rest, len(rest))} also failed. See `ligase log {rest[0].step}`.")
    paragraphs += [f"error: {text}" for text in report.unwritten[:_MOST_NOTES]]
    if len(report.unwritten) > _MOST_NOTES:
        paragraphs.append(f"error: and {len(report.unwritten) - _MOST_NOTES:,} more results could not be written")
    return "".join(f"\n{paragraph}\n" for paragraph in paragraphs)


def _cause(step: StepRun) -> Hashable:
    """Alike for the calls that failed in one way, each on its own sample's files."""
    if not (step.sample and step.error) or step.error.startswith("error: "):
        return step.error
    own = re.compile(rf"(?<![^\W_]){re.escape(step.sample)}(?![^\W_])")
    error, printed = own.sub("", step.error), [own.sub("", line) for line in tail(step.log, 1)]
    return step.error if error == step.error else (error, *printed)


def planned(plan: Plan) -> str:
    lines = [
        f"{group[0].outcome:<8}{_subject(group)}{': ' if group[0].reasons else ''}{'; '.join(group[0].reasons)}"
        for calls in _grouped(plan.steps, lambda step: step.step)
        for group in _grouped(calls, lambda step: (step.outcome, *step.reasons))
    ]
    return "\n".join([*lines, *(f"note: {note}" for note in plan.notes[:_MOST_NOTES]), "", str(plan)])


def _failure(alike: Sequence[StepRun]) -> Iterator[str]:
    first = alike[0]
    error = first.error or ""
    if error.startswith("error: "):  # the checker's report, less its tally
        yield error.rpartition("\n\n")[0]
        return
    yield f"error: step {_subject(alike, len(alike))} failed      {first.location}"
    yield textwrap.indent(error, "  ")
    if first.command:
        cut = " ..." if len(first.command) > _LONGEST_COMMAND else ""
        yield _labelled("command", textwrap.dedent(first.command[:_LONGEST_COMMAND]).strip() + cut)
    if first.log and (lines := tail(first.log, _LOG_LINES)):
        yield _labelled("printed", "\n".join(lines))
        yield _labelled("log", os.path.relpath(first.log))


def _labelled(label: str, text: str) -> str:
    return f"  {label:<9}" + text.replace("\n", "\n" + " " * 11)


def _subject(group: Sequence[StepRun | Planned], limit: int = 6) -> str:
    labels = [step.label for step in group if step.label is not None]
    return subject(group[0].step, abridge(labels, limit) if labels else None)


def _grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    groups: dict[Hashable, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return list(groups.values())


def event_line(what: str, subject: str, detail: str) -> str:
    return f"{what:<8}{subject}" + (f" ({detail})" if what == "ran" else f": {detail.removeprefix('error: ')}")
