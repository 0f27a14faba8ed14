"""What a write-up says of remote inputs: the source and the date of each, and for a file the digest to check it by."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from urllib.parse import urlsplit

from ligase.fetch.archives import TITLES
from ligase.fetch.journal import QUERY, Retrieval
from ligase.units import counted
from ligase.writeup.wording import DIGITS, days, listed, quoted


def sentences(retrievals: Sequence[Retrieval]) -> Iterator[str]:
    """One for each archive, host or service."""
    groups: dict[tuple[bool, str], list[Retrieval]] = {}
    for each in retrievals:
        groups.setdefault((each.kind == QUERY, _source(each)), []).append(each)
    for (asked, source), group in groups.items():
        when = days(each.retrieved for each in group)
        when = f"from {when}" if " to " in when else f"on {when}"
        yield (_replies if asked else _files)(group, source, when)


def _source(retrieval: Retrieval) -> str:
    return TITLES.get(retrieval.locator.partition(":")[0]) or urlsplit(retrieval.locator.split()[0]).netloc


def _files(group: Sequence[Retrieval], source: str, when: str) -> str:
    names = dict.fromkeys(f"{_name(each)} (canonical {each.digest[:DIGITS]})" for each in group)
    left_out = [_name(each) for each in group if any(note.code == "unpaired-left-out" for note in each.notes)]
    caveat = f" Reads without a mate were left out of {listed(left_out)}." if left_out else ""
    if len(names) == 1:
        return f"{listed(names)} was retrieved from {source} {when}.{caveat}"
    return f"{counted(len(names), 'input')} were retrieved from {source} {when}: {listed(names)}.{caveat}"


def _name(retrieval: Retrieval) -> str:
    scheme, _, rest = retrieval.locator.partition(":")
    return rest if scheme in TITLES else listed(retrieval.locator.split())


def _replies(group: Sequence[Retrieval], source: str, when: str) -> str:
    dropped = sorted({note.value for each in group for note in each.notes if note.code == "volatile-field"})
    less = f", less the top-level field{'s' * (len(dropped) > 1)} {quoted(dropped)}" if dropped else ""
    paths = listed(dict.fromkeys(urlsplit(each.locator).path for each in group), 3)
    were, they_are = ("was", "It is") if len(group) == 1 else ("were", "They are")
    return (
        f"{counted(len(group), 'response')} {were} retrieved from {source} ({paths}) {when}. "
        f"{they_are} included in the reproducibility bundle{less}."
    )
