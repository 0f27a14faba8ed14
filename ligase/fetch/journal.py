"""The remote inputs that this process has declared.

A graph does not show them all: a query may only steer the pipeline's Python, and two may have one reply. A bundle needs
every one, so a graph takes this list when it is made. A notebook is otherwise: most of what was asked there was only
looked at, and may be private, so a query from a cell counts only if a step takes it or its author says so. The same
goes for one that a file declared, and no longer did when it was last run.
"""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from types import CodeType
from typing import Literal, NamedTuple

from ligase.errors import UsageError
from ligase.fetch import accounts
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
    """A query that no file declares now, and that has no `publish=True`."""


_declared: dict[str, dict[tuple[str, str], Retrieval]] = {}
_untold: set[tuple[str, str]] = set()
_published: set[tuple[str, str]] = set()
_by_file: dict[str, tuple[CodeType, set[tuple[str, str]]]] = {}
"""Each file's latest run, and what that has declared."""
_is_closed = False


def close() -> None:
    """In a running step, whose key is fixed and whose folder is not the project's."""
    global _is_closed
    _is_closed = True


def require_open() -> None:
    if _is_closed:
        raise UsageError(
            "a running step cannot fetch, as its key and the bundle would not cover the answer. Call lg.query or "
            "lg.remote in the pipeline, and pass the result to the step."
        )


def add(retrieval: Retrieval, variant: str = "", *, publish: bool = False) -> None:
    """A later declaration of the same request and `variant` takes the earlier one's place, as in a notebook."""
    entries, name = _declared.setdefault(os.getcwd(), {}), (retrieval.request, variant)
    if retrieval.outcome == "recorded":
        _untold.add((retrieval.request, retrieval.retrieved))
    elif retrieval.outcome == "replayed" and (retrieval.request, retrieval.retrieved) in _untold:
        retrieval = retrieval._replace(outcome="recorded")  # declared twice by one pipeline, and still new to it
    entries[name] = retrieval
    if retrieval.kind == QUERY:
        (_published if publish else _of_this_file()).add(name)


def declared() -> list[Retrieval]:
    _untold.clear()
    if not (entries := _declared.get(os.getcwd())):
        return []
    _of_this_file()  # its latest run may have declared nothing
    meant = _published.union(*(names for _, names in _by_file.values()))
    return [each._replace(idle=each.kind == QUERY and name not in meant) for name, each in entries.items()]


def _of_this_file() -> set[tuple[str, str]]:
    code, _, is_in_a_file = accounts.statement()
    if not is_in_a_file:
        return set()
    if code.co_filename not in _by_file or _by_file[code.co_filename][0] is not code:
        _by_file[code.co_filename] = code, set()
    return _by_file[code.co_filename][1]


def behind(datasets: Iterable[Dataset], retrievals: Sequence[Retrieval]) -> list[Retrieval]:
    """Those that gave these datasets, what they were split from, or what they are decoded against."""
    parts = [part for each in datasets for part in (each, each.whole, each.reference) if part]
    used, shown = {path for part in parts for path in part.paths}, {part.shown for part in parts}
    # Two queries with one reply, such as `[]`, have one file.
    return [each for each in retrievals if used.issuperset(each.paths) and (not each.idle or each.locator in shown)]


def summary(retrievals: Sequence[Retrieval]) -> Iterator[tuple[Outcome, str]]:
    """Each outcome, and what had it."""
    for outcome in OUTCOMES:
        counts = Counter(each.locator.partition("?")[0] for each in retrievals if each.outcome == outcome)
        names = [name if count == 1 else f"{name} ({count:,} requests)" for name, count in counts.items()]
        if len(names) > _MOST_NAMED + 1:
            names[_MOST_NAMED:] = [f"and {len(names) - _MOST_NAMED:,} more"]
        if names:
            yield outcome, ", ".join(names)
