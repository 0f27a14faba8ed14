"""Reads a sample, a lane and a mate from a FASTQ's name, as sequencers and archives write them."""

import re
from typing import NamedTuple

_EXTENSION = re.compile(r"(\.(fastq|fq|txt))?(\.b?gz)?$", re.IGNORECASE)
_MARKED_MATE = re.compile(r"(.+)[._-](?:R|read)([12])(_\d{3})?([._-].*)?", re.IGNORECASE)
_BARE_MATE = re.compile(r"(.+)[._-]([12])(_\d{3})?([._-]\D*)?")
_LANE = re.compile(r"(.+?)(?:_S\d+)?_(L\d{3})")
_NUMBERED = re.compile(r"_S\d+$")


class Name(NamedTuple):
    sample: str
    lane: str = ""
    mate: int | None = None
    other: str | None = None
    """The name of its mate's file."""


def parse(name: str, *, paired: bool) -> Name:
    """`s1_S3_L002_R1_001.fastq.gz` is sample `s1`. A bare `_1` is a mate only in a pair: it may be a replicate."""
    stem = _EXTENSION.sub("", name, count=1) or name
    match = _MARKED_MATE.fullmatch(stem) or (_BARE_MATE.fullmatch(stem) if paired else None)
    if not match:
        return Name(stem)
    mate, chunk = int(match[2]), match[3] or ""
    other = f"{name[: match.start(2)]}{3 - mate}{name[match.end(2) :]}"
    if lane := _LANE.fullmatch(match[1]):
        return Name(lane[1], lane[2] + chunk.removesuffix("_001"), mate, other)
    return Name(_NUMBERED.sub("", match[1]) if chunk else match[1], chunk.removesuffix("_001"), mate, other)
