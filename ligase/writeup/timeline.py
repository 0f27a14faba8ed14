"""When each result was computed. Cached results may be months apart, so long idle spells are cut out."""

from __future__ import annotations

import heapq
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from ligase.writeup.account import Call

WIDTH = 1000
_IDLE = 60.0  # seconds
_CUT = 8.0
_MOST_LANES = 16


class Bar(NamedTuple):
    x: float
    width: float
    lane: int
    calls: list[Call]
    """Several, where they are too short to be drawn apart."""


class Track(NamedTuple):
    step: str
    lanes: int
    bars: list[Bar]


class Timeline(NamedTuple):
    seconds: float
    """Less what was cut."""
    cuts: list[float]
    tracks: list[Track]


def lay_out(steps: Mapping[str, Sequence[Call]]) -> Timeline:
    spans = [
        (datetime.fromisoformat(call.made.produced.started).timestamp(), call.made.produced.seconds, call)
        for calls in steps.values()
        for call in calls
        if call.made
    ]
    spans.sort(key=lambda span: span[0])
    busy_until = skipped = spans[0][0] if spans else 0.0
    cuts: list[float] = []
    timed: dict[str, list[tuple[float, float, int, Call]]] = {step: [] for step in steps}
    for start, seconds, call in spans:
        if start - busy_until > _IDLE:
            cuts.append(busy_until - skipped)
            skipped += start - busy_until
        busy_until = max(busy_until, start + seconds)
        timed[call.run.step].append((start - skipped, seconds, len(cuts), call))
    total = busy_until - skipped
    cut = min(_CUT, WIDTH / 4 / (len(cuts) or 1))
    scale = (WIDTH - 2 - cut * len(cuts)) / (total or 1)
    tracks = [_track(step, each, scale, cut) for step, each in timed.items() if each]
    return Timeline(total, [at * scale + cut * (number + 0.5) for number, at in enumerate(cuts)], tracks)


def _track(step: str, timed: Sequence[tuple[float, float, int, Call]], scale: float, cut: float) -> Track:
    free: list[tuple[float, int]] = []
    bars: list[Bar] = []
    last: dict[int, Bar] = {}
    for start, seconds, cuts, call in timed:
        reuse = free and (free[0][0] <= start + 0.002 or len(free) == _MOST_LANES)  # times are to the millisecond
        lane = heapq.heappop(free)[1] if reuse else len(free)
        heapq.heappush(free, (start + seconds, lane))
        x, width = start * scale + cuts * cut, max(seconds * scale, 1)
        if lane in last and x + width <= last[lane].x + last[lane].width + 1:
            last[lane].calls.append(call)
        else:
            bars.append(Bar(x, width, lane, [call]))
            last[lane] = bars[-1]
    return Track(step, len(free), bars)
