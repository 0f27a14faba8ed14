"""The write-up as one HTML page. It has no script and loads nothing, and all of a user's text is escaped."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache
from html import escape
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING, NamedTuple

import jinja2
from markupsafe import Markup

from ligase import units
from ligase.graph.drawing import draw
from ligase.writeup import diagram, timeline, wording
from ligase.writeup.account import Account, Call
from ligase.writeup.usage import Usage

if TYPE_CHECKING:
    from ligase.writeup.methods import Methods

_LONGEST_COMMAND = 2000  # a gather's names every sample; the bundle has it whole


class _Step(NamedTuple):
    name: str
    calls: int
    tools: list[str]
    recipes: list[str]
    """Its templates, or its Python."""
    seconds: float
    median: float
    peak_bytes: int
    rows: Markup


def render(methods: Methods) -> str:
    account = methods.account
    usage = Usage(account)
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True, optimized=False
    )
    environment.filters |= {"prose": _prose, "duration": units.duration, "size": units.size, "bars": _bars}
    environment.filters |= {"counted": units.counted, "listed": wording.listed, "day": wording.day}
    moments = [call.made.produced.started for call in account.calls.values() if call.made]
    return environment.from_string(Path(__file__).with_name("page.html").read_text("utf-8")).render(
        methods=methods,
        title=account.project.name + (f"/{account.main}" if account.main else ""),
        samples=len({call.run.sample for call in account.calls.values()} - {None}),
        days=list(dict.fromkeys(wording.day(pick(moments)) for pick in (min, max) if moments)),
        steps=[_step(name, calls, account, usage) for name, calls in account.by_step.items()],
        graph=diagram.lay_out(draw(account.graph, every=False)),
        box_height=diagram.HEIGHT,
        timeline=timeline.lay_out(account.by_step),
        timeline_width=timeline.WIDTH,
    )


def _prose(text: str) -> Markup:
    sentence, _, script = text.partition("\n\n")
    marked = re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(sentence))
    return Markup(f"<p>{marked}</p>" + (f"<pre>{escape(script)}</pre>" if script else ""))


def _step(name: str, calls: Sequence[Call], account: Account, usage: Usage) -> _Step:
    made = [call.made for call in calls if call.made]
    times = [each.produced.seconds for each in made] or [0.0]
    tools = dict.fromkeys(pair for call in calls if call.made for pair in usage.tools(call))
    recipes = dict.fromkeys(each.produced.template or account.sources.get(each.produced.source or "") for each in made)
    peak = max((each.produced.peak_bytes for each in made), default=0)
    named, rows = [wording.tool(*pair) for pair in tools], Markup("\n".join(map(_row, calls)))
    return _Step(name, len(calls), named, [*filter(None, recipes)], sum(times), median(times), peak, rows)


_size = lru_cache(maxsize=4096)(units.size)


# Rows and bars are written here because there may be tens of thousands, and the template takes thrice as long.
def _row(call: Call) -> str:
    label, digest = escape(call.run.label or call.run.sample or ""), (call.run.canonical or "")[: wording.DIGITS]
    if call.made is None:
        return f"<tr><td>{label}<td colspan=3>no record<td>{digest}<td>"
    record = call.made.produced
    command = record.command or ", ".join(f"{name} = {value}" for name, value in call.made.parameters)
    if len(command) > _LONGEST_COMMAND:
        command = f"{command[: _LONGEST_COMMAND // 2]} … {command[-_LONGEST_COMMAND // 2 :]}"
    return (
        f"<tr><td>{label}<td>{record.started[:10]} {record.started[11:19]}<td>{units.duration(record.seconds)}"
        f"<td>{_size(record.peak_bytes)}<td>{digest}<td>{escape(command)}"
    )


def _bars(track: timeline.Track) -> Markup:
    rectangles = []
    for x, width, lane, calls in track.bars:
        names = wording.listed((call.run.label or track.step for call in calls), 3)
        seconds = units.duration(sum(call.made.produced.seconds for call in calls if call.made))
        shape = f'x="{x:.1f}" y="{lane + 0.1}" width="{width:.1f}" height=".8"'
        rectangles.append(f"<rect {shape}><title>{escape(names)}: {seconds}</title></rect>")
    return Markup("".join(rectangles))
