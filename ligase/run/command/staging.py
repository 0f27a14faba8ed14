"""The names that a step's files have in its private folder.

A name is made of the parameter, the sample and the format, never of where the file lies, so no output can embed a
cache path and a moved project keeps its keys:

    aln/s1.bam    reads/s1_1.fastq.gz    ref/ref.fa    calls/0/s1.vcf.gz    calls/list.txt    out/output.bam
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from ligase.formats.facts import Scan

_AWKWARD = re.compile(r"[^\w.+-]|^[.-]")
_LONGEST_STEM = 50  # characters, of up to four bytes each, in a name of at most 255 bytes


class Given(NamedTuple):
    """What is known of one input dataset. Keys need this, and never the files."""

    scans: tuple[Scan, ...]
    """One for each lane."""
    suffix: str
    """What the file that the step sees should end in (`.bam`, `.vcf.gz`, `.tsv`, or nothing)."""
    sample: str | None = None
    meta: Mapping[str, Any] | None = None
    dimensions: Any = None
    """As the checker describes them. Only a Python step's key holds them."""
    reference: Scan | None = None
    """A CRAM's reference."""
    column: tuple[str, int] | None = ("", 0)
    """Of a list's identifiers, the heading and the number from 1. None where that cannot be told."""


Inputs = Mapping[str, Given | tuple[Given | None, ...] | None]
"""Mirrors a node's inputs. An item is `None` where it is absent, or where its step failed."""


class Staged(NamedTuple):
    """Where one input dataset goes."""

    parameter: str
    item: int | None
    """Its place in the node's list, or `None` for a single input."""
    names: tuple[str, ...]
    """One for each mate."""


def input_names(parameter: str, item: int | None, given: Given, suffix: str) -> tuple[str, ...]:
    folder = parameter if item is None else f"{parameter}/{item}"
    return _mates(f"{folder}/{_stem(given.sample or parameter)}", len(given.scans[0].raw) == 2, suffix)


def list_name(parameter: str) -> str:
    return f"{parameter}/list.txt"


def output_names(field: str, paired: bool, suffix: str) -> tuple[str, ...]:
    return _mates(f"out/{field or 'output'}", paired, suffix)


def _mates(stem: str, paired: bool, suffix: str) -> tuple[str, ...]:
    return (f"{stem}_1{suffix}", f"{stem}_2{suffix}") if paired else (stem + suffix,)


@lru_cache(maxsize=1024)
def _stem(label: str) -> str:
    # Many tools paste their arguments into commands of their own, so a name must be safe with no quoting at all.
    return _AWKWARD.sub("_", label[:_LONGEST_STEM])
