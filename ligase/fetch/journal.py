"""The remote inputs that this process has declared.

A graph does not show them all: a query may only steer the pipeline's Python, and two may have one reply. A bundle needs
every one, so a graph takes this list when it is made. A notebook is otherwise: most of what was asked there was only
looked at, and may be private, so a query from a cell counts only if a step takes it or its author says so.
"""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from ligase.kinds.datasets import Dataset
from ligase.notes import Note

Outcome = Literal["pinned", "replayed", "recorded"]
OUTCOMES: tuple[Outcome, ...] = ("pinned", "replayed", "recorded")
QUERY = "query"
_MOST_NAMED = 3


class Retrieval(NamedTuple):
    """Where one input came from. It has no field for a header or a secret."""

    locator: str
    kind: str
    """The name of the kind, or `query`."""
    outcome: Outcome
    """`pinned` has the digest that the pipeline states. `recorded` was asked for just now, and `replayed` before."""
    digest: str
    """A file's canonical digest, or the BLAKE3 of a reply."""
    retrieved: str
    """ISO 8601, UTC."""
    request: str
    """The key that it is recorded under."""
    sent: str = ""
    """A query's body."""
    paths: tuple[Path, ...] = ()
    notes: tuple[Note, ...] = ()
    idle: bool = False
    """It was asked from a cell or a prompt, without `publish=True`."""


_declared: dict[str, dict[tuple[str, str], Retrieval]] = {}
_untold: set[tuple[str, str]] = set()


def add(retrieval: Retrieval, variant: str = "") -> None:
    """A later declaration of the same request and `variant` takes the earlier one's place, as in a notebook."""
    entries, name = _declared.setdefault(os.getcwd(), {}), (retrieval.request, variant)
    if retrieval.outcome == "recorded":
        _untold.add((retrieval.request, retrieval.retrieved))
    elif retrieval.outcome == "replayed" and (retrieval.request, retrieval.retrieved) in _untold:
        retrieval = retrieval._replace(outcome="recorded")  # declared twice by one pipeline, and still new to it
    if retrieval.idle and name in entries and not entries[name].idle:
        retrieval = retrieval._replace(idle=False)  # a second look at a reply does not withdraw it
    entries[name] = retrieval


def declared() -> list[Retrieval]:
    _untold.clear()
    return list(_declared.get(os.getcwd(), {}).values())


def behind(datasets: Iterable[Dataset], retrievals: Sequence[Retrieval]) -> list[Retrieval]:
    """Those that gave these datasets, what they were split from, or what they are decoded against."""
    used = {path for each in datasets for part in (each, each.whole, each.reference) if part for path in part.paths}
    return [each for each in retrievals if used.issuperset(each.paths)]


def summary(retrievals: Sequence[Retrieval]) -> Iterator[tuple[Outcome, str]]:
    """Each outcome, and what had it."""
    for outcome in OUTCOMES:
        counts = Counter(each.locator.partition("?")[0] for each in retrievals if each.outcome == outcome)
        names = [name if count == 1 else f"{name} ({count:,} requests)" for name, count in counts.items()]
        if len(names) > _MOST_NAMED + 1:
            names[_MOST_NAMED:] = [f"and {len(names) - _MOST_NAMED:,} more"]
        if names:
            yield outcome, ", ".join(names)
