"""Compares a run with a bundle. Calls are matched by step and sample, since the key may rightly have moved."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from operator import itemgetter
from typing import TYPE_CHECKING, Literal, NamedTuple

from ligase.fetch.journal import QUERY
from ligase.run.report import subject
from ligase.units import counted
from ligase.writeup.bundle import REMOTE, Bundle, Tables, tables_of
from ligase.writeup.tsv import Row
from ligase.writeup.wording import DIGITS, listed, literal

if TYPE_CHECKING:
    from ligase.writeup.methods import Methods

Verdict = Literal["identical", "reproduced", "differs", "missing"]
_VERDICTS: tuple[Verdict, ...] = ("identical", "reproduced", "differs", "missing")
_MOST_SHOWN = 8

# Ways to match rows of results, surest first. A label alone will not do: it moves when a cohort shrinks to one.
_STEP, _LABEL, _SAMPLE, _KEY = range(4)
_MATCHES = (
    itemgetter(_STEP, _LABEL, _SAMPLE, _KEY),
    itemgetter(_STEP, _SAMPLE, _KEY),
    itemgetter(_STEP, _LABEL, _SAMPLE),
    itemgetter(_STEP, _SAMPLE),
)


class Compared(NamedTuple):
    step: str
    label: str | None
    verdict: Verdict
    expected: str
    """The bundle's canonical digest."""
    found: str | None
    moved: Sequence[str] = ()


class Verification(NamedTuple):
    bundle: str
    """The hash of its manifest."""
    ok: bool
    results: list[Compared]
    inputs: list[str]
    """Those whose content has moved, and no others."""
    notes: list[str]

    def __str__(self) -> str:
        steps: dict[tuple[str, Verdict], dict[Sequence[str], list[Compared]]] = {}
        for each in self.results:
            steps.setdefault((each.step, each.verdict), {}).setdefault(each.moved, []).append(each)
        lines = []
        for (step, verdict), groups in steps.items():
            for moved, group in list(groups.items())[:_MOST_SHOWN]:
                first, labels = group[0], listed((each.label for each in group if each.label), 6)
                lines.append(f"{verdict:<12}{subject(step, labels or None)}")
                if verdict == "differs" and len(group) == 1:
                    lines.append(f"    {_digests(first.expected, first.found or '')}")
                lines += [f"    {line}" for line in _clipped(moved)]
            if rest := sum(map(len, list(groups.values())[_MOST_SHOWN:])):
                lines.append(f"{verdict:<12}`{step}` for {rest:,} more, which --json lists")
        if self.inputs:
            lines += ["", "Inputs that moved:", *(f"    {line}" for line in _clipped(self.inputs))]
        counts = Counter(each.verdict for each in self.results)
        tally = ", ".join(f"{counts[verdict]:,} {verdict}" for verdict in _VERDICTS if counts[verdict])
        closing = f"{counted(len(self.results), 'result')} in bundle {self.bundle[:DIGITS]}: {tally}."
        return _printable([*lines, "", *(f"note: {note}" for note in self.notes), closing])


class _Side:
    """A bundle's tables, or a run's, by call."""

    def __init__(self, tables: Tables) -> None:
        self.tables = tables
        self._indexes: dict[str, dict[Row, list[Row]]] = {}

    def rows(self, table: str, result: Row) -> list[Row]:
        if table not in self._indexes:
            index = self._indexes[table] = {}
            for row in self.tables[table]:
                index.setdefault(row[:2], []).append(row[2:])
        return self._indexes[table].get(result[:2], [])

    def fact(self, name: str) -> str:
        return listed(value for key, value in self.tables["environment"] if key == name)


def compare(bundle: Bundle, methods: Methods) -> Verification:
    then, now = _Side(bundle.tables), _Side(tables_of(methods))
    matched, added = _match(then.tables["results"], now.tables["results"])
    failed = {(run.step, run.label or "") for run in methods.report.failures}
    results: list[Compared] = []
    inputs: dict[str, None] = {}
    for old in then.tables["results"]:
        step, label, _, key, expected = old
        if (new := matched.get(old)) is None:
            why = ["it failed here"] if (step, label) in failed else []
            results.append(Compared(step, label or None, "missing", expected, None, tuple(why)))
        elif (key, expected) == new[_KEY:]:
            results.append(Compared(step, label or None, "identical", expected, expected))
        else:
            moved = [
                *_settings(then, old, now, new),
                *_inputs(then.rows("inputs", old), now.rows("inputs", new), inputs),
            ]
            verdict: Verdict = "reproduced" if expected == new[-1] else "differs"
            if verdict == "differs":
                # Of all notes, only these say that a digest depends on where it was made.
                noted = [*then.rows("notes", old), *now.rows("notes", new)]
                moved += [note for code, _, note in noted if code.startswith("sample-is-")][:1]
            if key == new[_KEY]:
                moved.append(f"its key is the same, so the step may not repeat itself: try `ligase audit {step}`")
            moved = moved or ["its key moved: through code that it uses, its environment, or how an input is laid out"]
            results.append(Compared(step, label or None, verdict, expected, new[-1], tuple(dict.fromkeys(moved))))
    ok = all(each.verdict in ("identical", "reproduced") for each in results)
    return Verification(bundle.digest, ok, results, list(inputs), list(_notes(then, now, added, methods)))


def _match(olds: Sequence[Row], news: Sequence[Row]) -> tuple[dict[Row, Row], Sequence[Row]]:
    """Each old row's new one, where just one fits, and the new rows that are left over."""
    matched: dict[Row, Row] = {}
    for way in _MATCHES:
        old_counts, new_counts = Counter(map(way, olds)), Counter(map(way, news))
        lone = {way(row): row for row in news if new_counts[way(row)] == 1 == old_counts[way(row)]}
        matched |= {row: lone[way(row)] for row in olds if way(row) in lone}
        olds, news = ([row for row in rows if way(row) not in lone] for rows in (olds, news))
    return matched, news


def _settings(then: _Side, old: Row, now: _Side, new: Row) -> Iterator[str]:
    before, after = then.rows("commands", old), now.rows("commands", new)
    if not (before and after):
        yield f"{'this cache' if before else 'the bundle'} has no record of how it was run"
        return
    for table, noun in (("parameters", "parameter"), ("tools", "tool")):
        was, is_now = ({row[0]: row[1] for row in rows} for rows in (then.rows(table, old), now.rows(table, new)))
        for name in was | is_now:
            if was.get(name) != is_now.get(name):
                there, here = (literal(side.get(name, "absent")) for side in (was, is_now))
                yield f"{noun} `{name}`: {there} in the bundle, {here} here"
    (template, _, source, *_), (new_template, _, new_source, *_) = before[0], after[0]
    if template != new_template:
        yield f"the command was `{template}`, and is `{new_template}`"
    elif source != new_source and not template:
        yield f"its source has been edited: the bundle has it as {source}"


def _inputs(before: Sequence[Row], after: Sequence[Row], files: dict[str, None]) -> Iterator[str]:
    """Also adds to `files` a line for each loaded input that moved."""
    parameters: dict[str, tuple[dict[str, Row], dict[str, Row]]] = {}
    for side, rows in enumerate((before, after)):
        for parameter, _, _, origin, made_by, content, canonical, layout in rows:
            parameters.setdefault(parameter, ({}, {}))[side][origin or made_by] = origin, content, canonical, layout
    for parameter, (old, new) in parameters.items():
        # What has the same content under another name has not moved.
        old_contents, new_contents = ({row[2:] for row in side.values()} for side in (old, new))
        gone = [name for name, row in old.items() if name not in new and row[2:] not in new_contents]
        fresh = [name for name, row in new.items() if name not in old and row[2:] not in old_contents]
        pairs = [(name, name) for name in old if name in new and old[name][2:] != new[name][2:]]
        if len(gone) == len(fresh):
            pairs, gone, fresh = [*pairs, *zip(gone, fresh, strict=True)], [], []
        changes: dict[str, list[str]] = {"no longer has": gone, "now also has": fresh}
        for was, name in pairs:
            (_, old_bytes, expected, _), (origin, new_bytes, found, _) = old[was], new[name]
            if origin and old_bytes == new_bytes:  # a pair has one digest, and it is this file's mate that moved
                continue
            change = "has other content in" if expected != found else "has the same records in a new order or layout in"
            if origin:
                how = _digests(expected, found) if expected != found else "the same records, in a new order or layout"
                files[f"{name}{f' (in place of {was})' if was != name else ''}: {how}"] = None
            changes.setdefault(change if origin else "has another result from", []).append(name)
        what = f"input `{parameter}`" if parameter else "what it reads"
        if old.keys() == new.keys() and list(old) != list(new):
            yield f"{what} has the same files in another order"
        yield from (f"{what} {change} {listed(names, 6)}" for change, names in changes.items() if names)


def _notes(then: _Side, now: _Side, added: Sequence[Row], methods: Methods) -> Iterator[str]:
    for name in ("engine", "platform", "python", "digest rules"):
        if then.fact(name) != now.fact(name):
            warning = ", so equal results may have unequal digests" * (name == "digest rules")
            yield f"{name}: {then.fact(name) or 'unknown'} in the bundle, {now.fact(name) or 'unknown'} here{warning}"
    yield from _remote_notes(then.tables[REMOTE], now.tables[REMOTE])
    if added:
        names = listed((subject(row[_STEP], row[_LABEL] or None) for row in added), 6)
        yield f"the bundle says nothing of {names}"
    if cached := len(methods.report.cached):
        yield f"{cached:,} of these came from the cache. To compute all afresh, add --cache with an empty folder"


def _remote_notes(before: Sequence[Row], after: Sequence[Row]) -> Iterator[str]:
    stated = {(request, digest): retrieved for _, _, _, retrieved, digest, request, _ in before}
    asked = {request for request, _ in stated}
    replayed, moved = 0, []
    for locator, kind, _, retrieved, digest, request, _ in after:
        replayed += kind == QUERY and stated.get((request, digest)) == retrieved
        if request in asked and (request, digest) not in stated:
            moved.append(locator)
    if replayed:
        yield f"{counted(replayed, 'response')} replayed, as the bundle has {'it' if replayed == 1 else 'them'}"
    if moved:
        yield f"the answer here is not the bundle's for {listed(moved, 6)}"


def _digests(expected: str, found: str) -> str:
    return f"canonical {expected[:DIGITS]} in the bundle, {found[:DIGITS]} here"


def _clipped(lines: Sequence[str]) -> list[str]:
    more = len(lines) - _MOST_SHOWN
    return [*lines[:_MOST_SHOWN], f"and {more:,} more, which --json lists"] if more > 1 else list(lines)


def _printable(lines: Sequence[str]) -> str:
    """A bundle's text must not be able to add a line to the report, or steer the terminal."""
    return "\n".join("".join(c if c.isprintable() else ascii(c)[1:-1] for c in line) for line in lines)
