"""The methods section, and the other forms of the same write-up."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from ligase.notes import Note
from ligase.run.report import RunReport, subject
from ligase.settings import StrPath
from ligase.units import counted
from ligase.writeup import citations, sources
from ligase.writeup.account import Account, Call
from ligase.writeup.binding import ClaimCheck, bind
from ligase.writeup.citations import Bibliography, Work
from ligase.writeup.claims import Claim
from ligase.writeup.groups import Group, Narrator, extent
from ligase.writeup.usage import Usage
from ligase.writeup.wording import listed, wrapped

if TYPE_CHECKING:
    from ligase.writeup.verify import Verification

_MOST_NOTES = 6  # of one code on one step


class Gap(NamedTuple):
    """Calls of a step whose results are cached, and have no record."""

    step: str
    labels: list[str]
    calls: int
    sentence: str


@dataclass(frozen=True, repr=False)
class Methods:
    """What `Pipeline.methods` returns: how each result was made, as text and in parts, and whether the claims hold."""

    engines: list[str]
    platforms: list[str]
    sources: list[str]
    """A sentence for each archive or service that gave an input."""
    groups: list[Group]
    left_out: list[str]
    """A sentence for each step that failed for some samples, and each that went on without them."""
    gaps: list[Gap]
    notes: list[str]
    claims: list[ClaimCheck]
    citations: list[Work]
    uncited: list[str]
    account: Account = field(compare=False)

    _fields: ClassVar = (
        *("text", "accounted_for", "engines", "platforms", "sources", "groups", "left_out", "gaps", "notes"),
        *("claims", "citations", "uncited"),
    )

    @property
    def report(self) -> RunReport:
        return self.account.report

    @property
    def accounted_for(self) -> bool:
        """Whether every result has a record and every claim holds. An uncited tool does not count against it."""
        return not self.gaps and all(claim.is_bound for claim in self.claims)

    @property
    def paragraphs(self) -> list[str]:
        platforms = listed(self.platforms, None)
        opening = f"Analyses were run with Ligase {listed(self.engines, None)} [1] on {platforms}."
        steps = (group.sentence for group in self.groups)
        return [*([opening] if self.engines else []), *self.sources, *steps, *self.left_out]

    @property
    def missing_citations(self) -> str:
        return listed(self.uncited, None) and (
            f"No reference is recorded for {listed(self.uncited, None)}. "
            "Add one with `@lg.step(cite=...)`, or cite it by hand."
        )

    @property
    def text(self) -> str:
        references = "\n".join(wrapped(f"[{n}] {work}", "    ") for n, work in enumerate(self.citations, 1))
        sections = {
            "Methods": [wrapped(paragraph) for paragraph in self.paragraphs],
            "Gaps": [wrapped(gap.sentence) for gap in self.gaps],
            "Notes": [wrapped(note) for note in self.notes],
            "Claims": [wrapped(claim.sentence, "    ") for claim in self.claims],
            "References": [references, *([wrapped(self.missing_citations)] if self.uncited else [])],
        }
        return "\n\n".join(part for title, parts in sections.items() if parts for part in (title, *parts))

    def bibtex(self) -> str:
        return citations.bibtex(self.citations)

    def html(self) -> str:
        """One page that needs no other file."""
        from ligase.writeup import page

        return page.render(self)

    def bundle(self, folder: StrPath) -> str:
        """Write what another machine needs to check these results, less the data. Returns the bundle's digest."""
        from ligase.writeup import bundle

        return bundle.write(self, Path(folder))

    def verify(self, folder: StrPath) -> Verification:
        """Compare these results with those that a bundle states."""
        from ligase.writeup import bundle, verify

        return verify.compare(bundle.read(Path(folder)), self)

    def crate(self, folder: StrPath) -> None:
        """Write a Workflow Run RO-Crate: the pipeline's code, its outputs, and how each was made."""
        from ligase.writeup import crate

        crate.write(self, Path(folder))

    def __str__(self) -> str:
        return self.text

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(self.text)

    def __repr__(self) -> str:
        return f"<Methods of {counted(len(self.account.calls), 'step')}, with {counted(len(self.claims), 'claim')}>"


def write(account: Account, claims: Sequence[Claim]) -> Methods:
    records = [call.made.produced for call in account.calls.values() if call.made]
    engines, platforms = sorted({each.engine for each in records}), sorted({each.platform for each in records})
    bibliography = Bibliography(engines)
    narrator = Narrator(bibliography, Usage(account))
    groups: list[Group] = []
    gaps = []
    for step, calls in account.by_step.items():
        groups += narrator.groups(step, [call for call in calls if call.made])
        if unknown := [call for call in calls if not call.made]:
            sentence = (
                f"`{step}` ran {extent(unknown)}, but its result is in the cache with no record of that run, so how it "
                f"was produced is not known here. `ligase run --force={step}` runs it again and records it."
            )
            gaps.append(Gap(step, [call.run.label for call in unknown if call.run.label], len(unknown), sentence))
    notes = [note for step, calls in account.by_step.items() for note in _notes(step, calls)]
    checks = [bind(claim, account) for claim in claims]
    left_out, uncited = list(_left_out(account)), narrator.without_citation
    fetched, works = list(sources.sentences(account.remote)), bibliography.works
    return Methods(engines, platforms, fetched, groups, left_out, gaps, notes, checks, works, uncited, account)


def _left_out(account: Account) -> Iterator[str]:
    failed: dict[str, list[str]] = {}
    for run in account.report.failures:
        failed.setdefault(run.step, []).extend([run.label] if run.label else [])
    for step, labels in failed.items():
        yield f"{subject(step, listed(labels, None) or None)} failed, and has no result."
    for run in account.report.steps if failed else ():
        if run.without:
            yield f"{subject(run.step, run.label)} went on without {listed(run.without, None)}."


def _notes(step: str, calls: Sequence[Call]) -> Iterator[str]:
    codes: dict[str, dict[Note, list[str]]] = {}
    for _, run, _ in calls:
        for note in run.notes:
            codes.setdefault(note.code, {}).setdefault(note, []).extend([run.label] if run.label else [])
    for noted in codes.values():
        notes = list(noted.items())
        for note, labels in notes[:_MOST_NOTES]:
            yield f"{subject(step, listed(labels) or None)}: {str(note).rstrip('.')}."
        if rest := [label for _, labels in notes[_MOST_NOTES:] for label in labels] or notes[_MOST_NOTES:]:
            yield f"`{step}` has {len(rest):,} more such notes, which the bundle lists."
