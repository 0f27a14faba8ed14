"""Checks a claim against the records. In order: its step, its sample, that there is a record, that the record has what
the claim restates, and that the values agree. The first four fail as `unbacked`, and the last as `contradicted`.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from decimal import Decimal, InvalidOperation
from typing import Literal, NamedTuple

from ligase.errors import InputError
from ligase.formats import table
from ligase.run.records import parameter_text
from ligase.units import counted
from ligase.words import nearest
from ligase.writeup import wording
from ligase.writeup.account import Account, Call
from ligase.writeup.claims import Cell, Claim, is_number
from ligase.writeup.wording import DIGITS, listed, quoted


class Bound(NamedTuple):
    """One computation that a claim rests on."""

    label: str | None
    key: str
    canonical: str
    recorded: str
    platform: str
    found: str | None
    """What the record, or the cell, holds for what the claim restates."""
    agrees: bool


class ClaimCheck(NamedTuple):
    claim: Claim
    verdict: Literal["verified", "bound", "contradicted", "unbacked"]
    sentence: str
    bound: Sequence[Bound] = ()

    @property
    def is_bound(self) -> bool:
        return self.verdict in ("verified", "bound")


class _Unbacked(Exception):
    pass


def bind(claim: Claim, account: Account) -> ClaimCheck:
    text = f'"{" ".join(claim.text.split())}"'
    try:
        bound = [_bound(claim, call) for call in _calls(claim, account)]
    except _Unbacked as reason:
        return ClaimCheck(claim, "unbacked", f"{text} is unbacked: {reason}")
    if not all(each.agrees for each in bound):
        return ClaimCheck(claim, "contradicted", f"{text} is contradicted: {_contradiction(claim, bound)}", bound)
    return ClaimCheck(claim, "verified" if claim.at else "bound", f"{text} {_support(claim, bound)}", bound)


def states_version(stated: str, tool: str, version: str) -> bool:
    """Compares text, never numbers, and a shorter version must end where a component does: 2.4 is not 2.41."""
    first = version.strip().partition("\n")[0]
    stated, first = (re.sub(rf"(?i)^({re.escape(tool)} )?(v(?=\d))?", "", text.strip()) for text in (stated, first))
    spellings = (first, re.sub(r"^\D+(?=\d)", "", first))
    known = bool(stated) and not wording.is_versionless(version)
    return known and any(re.match(rf"{re.escape(stated)}(?![^\W_])", each) for each in spellings)


def _calls(claim: Claim, account: Account) -> list[Call]:
    step, sample, steps = claim.step, claim.sample, account.by_step
    if step not in steps:
        raise _Unbacked(f"there is no result of a step `{step}`. The steps are {quoted(steps)}.{nearest(step, steps)}")
    calls = steps[step]
    if sample is not None:
        chosen = [call for call in calls if sample in (call.run.label, call.run.sample)]
        if not chosen and calls[0].run.label is None:
            raise _Unbacked(f"`{step}` has one call, which is not about {sample} alone. Drop sample= from the claim.")
        if not chosen:
            raise _Unbacked(f"`{step}` did not run on {sample}. It ran on {listed(str(c.run.label) for c in calls)}.")
        calls = chosen
    if not all(call.made for call in calls):
        raise _Unbacked(f"there is no record of how `{step}` was run. `ligase run --force={step}` makes one.")
    return calls


def _bound(claim: Claim, call: Call) -> Bound:
    assert call.made
    produced, found, agrees = call.made.produced, None, True
    if claim.parameter is not None:
        if claim.parameter == call.node.step.cores:
            raise _Unbacked(f"`{claim.parameter}` of `{claim.step}` is an lg.Cores, which is no part of its result.")
        found = _recorded(claim.step, "parameter", claim.parameter, dict(call.made.parameters))
        # A write-up masks what may be a credential. The call's own value is in its key, so it is the one that ran.
        own = parameter_text(call.node.params.get(claim.parameter, found))
        agrees = any(_states_parameter(claim.value, text) for text in (found, own))
    elif claim.tool is not None:
        found = _recorded(claim.step, "tool", claim.tool, dict(call.made.tools))
        if wording.is_versionless(found):
            declared = claim.tool in call.node.step.tools
            remedy = "Drop tool= and value= from the claim" if declared else "Name it in the step's tool="
            raise _Unbacked(f"the version of `{claim.tool}` in `{claim.step}` is not known. {remedy}.")
        agrees = states_version(str(claim.value), claim.tool, found)
    elif claim.at:
        found = _read(claim.at, call)
        # In decimal, as both were written: in binary, 0.35 - 0.3 is a hair off 0.05.
        stated, slack = Decimal(str(claim.value)), Decimal(str(claim.tolerance))
        agrees = stated - slack <= Decimal(found) <= stated + slack
    return Bound(call.run.label, produced.key, produced.output, produced.started, produced.platform, found, agrees)


def _states_parameter(stated: object, found: str) -> bool:
    spellings = (list(stated), tuple(stated)) if isinstance(stated, list | tuple) else ()
    return found in map(parameter_text, (stated, *spellings)) or (
        is_number(stated) and _number(found) == Decimal(str(stated))
    )


def _recorded(step: str, noun: str, name: str, held: dict[str, str]) -> str:
    if name not in held:
        raise _Unbacked(f"`{step}` has no {noun} `{name}`. It has {quoted(held) or 'none'}.")
    return held[name]


def _number(text: str) -> Decimal | None:
    try:
        number = Decimal(text)
    except InvalidOperation:
        return None
    return number if number.is_finite() and "_" not in text else None


def _read(at: Cell, call: Call) -> str:
    run, outputs = call.run, call.run.outputs
    name = f"the output of `{run.step}`" + (f" for {run.label}" if run.label else "")
    if (field := at.output or "") not in outputs:
        remedy = "It has one: drop output=" if "" in outputs else f"Give lg.cell an output= from {quoted(outputs)}"
        raise _Unbacked(f"the cell names no output of `{run.step}`. {remedy}.")
    if not (paths := run.fetch(field)):
        raise _Unbacked(f"{name} has been deleted. `ligase run --force={run.step}` makes it again.")
    if (kind := call.node.step.outputs[field].kind) in ("Reads", "Alignment", "Reference", "Variants", "Directory"):
        raise _Unbacked(f"{name} is of kind {kind}, not a table. Add a step that writes the number to one.")
    path = paths[0]
    try:
        header, *rows = [row.cells for row in table.read(path, is_header=lambda cells: at.column in cells)] or [[]]
    except InputError as error:
        raise _Unbacked(str(error).replace(str(path), name)) from None
    for column in (at.column, *(() if isinstance(at.row, int) else at.row)):
        if header.count(column) != 1:
            have = "more than one" if column in header else "no"
            raise _Unbacked(f"{name} has {have} column `{column}`. It has {quoted(header) or 'none'}.")
    if isinstance(at.row, int):
        if at.row >= len(rows):
            raise _Unbacked(f"{name} has no row {at.row}. It has {counted(len(rows), 'row')}, counted from 0.")
        row = rows[at.row]
    else:
        wanted = [(header.index(column), value) for column, value in at.row.items()]
        picked = [row for row in rows if all(row[place] == value for place, value in wanted)]
        if len(picked) != 1:
            values = listed(dict.fromkeys(" ".join(row[place] for place, _ in wanted) for row in rows)) or "none"
            raise _Unbacked(f"{counted(len(picked), 'row')} of {name} match {at.row}, not one. It has {values}.")
        [row] = picked
    if _number(text := row[header.index(at.column)]) is None:
        raise _Unbacked(f"{at} in {name} holds {text!r}, which is not a number.")
    return text


def _restated(claim: Claim, value: object) -> str:
    if claim.tool is not None:
        return wording.tool(claim.tool, str(value))
    return str(value) if claim.at else f"{claim.parameter} = {parameter_text(value)}"


def _contradiction(claim: Claim, bound: Sequence[Bound]) -> str:
    others: dict[str | None, list[str]] = {}
    for each in bound:
        if not each.agrees:
            others.setdefault(each.found, []).extend([each.label] if each.label else [])
    found = listed(
        _restated(claim, value) + (f" (for {listed(labels, 6)})" if labels else "") for value, labels in others.items()
    )
    if claim.at:
        slack = f" to within {claim.tolerance}" if claim.tolerance else ""
        return (
            f"it states {claim.value}{slack}, and {claim.at} in the output of `{claim.step}` "
            f"holds {found}. The stated number is not the one that this pipeline gives."
        )
    return (
        f"it states {_restated(claim, claim.value)}, and `{claim.step}` ran with {found}. "
        "Either the claim or the pipeline is out of date."
    )


def _support(claim: Claim, bound: Sequence[Bound]) -> str:
    first, several = bound[0], len(bound) > 1
    found = listed(dict.fromkeys(_restated(claim, each.found) for each in bound))
    where = f" ({counted(len(bound), 'call')})" if several else f" for {first.label}" if first.label else ""
    if claim.at:
        near = f"within {claim.tolerance} of the stated {claim.value}" if claim.tolerance else "as this claim states"
        head = f"is verified against `{claim.step}`{where}, where {claim.at} holds {found}, {near}"
    else:
        verb = "which ran with" if claim.tool else "where"
        head = f"rests on `{claim.step}`{where}" + (
            f", {verb} {found} as this claim states" * (first.found is not None)
        )
    days = wording.days(each.recorded for each in bound)
    recorded = f"recorded {days} on {listed(dict.fromkeys(each.platform for each in bound))}."
    if not several:
        return f"{head}, canonical {first.canonical[:DIGITS]}, {recorded}"
    digests = ", ".join(f"{each.label} {each.canonical[:DIGITS]}" for each in bound)
    return f"{head}, {recorded} Canonical digests: {digests}."
