"""Moves BED and VCF records to another build. A record either keeps its meaning there, or is left out and counted."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from itertools import chain, islice
from pathlib import Path

from ligase._fast.lifting import Mover
from ligase.dimensions.values import Genome
from ligase.formats import lines, ordering
from ligase.formats.chain import Locate

ReadBases = Callable[[list[tuple[str, int, int]]], list[str | None]]

_NAMED = 20
_BATCH_LINES, _BATCH_SIZE = 100_000, 1 << 25  # of a VCF, for which the reference is gone through once


class Lifter:
    def __init__(
        self, locate: Locate, to_chain: Mapping[str, str], from_chain: Mapping[str, str], target: Genome
    ) -> None:
        """`to_chain` is the chain's name for each of the data's contigs, `from_chain` the target's for its own."""
        self.target = target
        self.mover = Mover(locate, to_chain, from_chain, target.by_name, self._lose)
        self.records = 0
        self.lost = Counter[str]()
        self._examples: dict[str, list[str]] = {}

    def _lose(self, reason: str, place: str) -> None:
        self.lost[reason] += 1
        if self.lost[reason] <= _NAMED:
            self._examples.setdefault(reason, []).append(place)

    def account(self) -> str:
        reasons = (
            f"{count:,} {reason} ({', '.join(self._examples[reason])}{', ...' * (count > _NAMED)})"
            for reason, count in self.lost.most_common()
        )
        return f"{self.lost.total():,} of {self.records:,} records did not lift: {'; '.join(reasons)}"


def intervals(path: Path, out: Path, lifter: Lifter) -> None:
    heading: list[str] = []

    def lifted() -> Iterator[ordering.Keyed]:
        for records, remark in lines.sections(path):
            lifter.records += len(records)
            yield lifter.mover.intervals(records)
            if remark and not lifter.records and not remark.startswith("browser"):
                heading.append(remark)

    body = ordering.by_key(lifted())
    first = list(islice(body, 1))  # by which time the whole file, and so its heading, has been read
    lines.write_passages(out, chain(lines.joined(heading), first, body))


def variants(path: Path, out: Path, lifter: Lifter, read_bases: ReadBases) -> None:
    header, passages = lines.split_vcf(path)

    def lifted() -> Iterator[ordering.Keyed]:
        while text := _next_batch(passages):
            records = list(filter(None, lines.split(text)))
            lifter.records += len(records)
            yield lifter.mover.variants(records, read_bases)

    header = lines.with_dictionary(header, lifter.target)
    lines.write_passages(out, chain(lines.joined(header), ordering.by_key(lifted())), bgzip=True)


def _next_batch(passages: Iterator[str]) -> str:
    batch, count, size = [], 0, 0
    while count < _BATCH_LINES and size < _BATCH_SIZE and (passage := next(passages, "")):
        batch.append(passage)
        count += passage.count("\n")
        size += len(passage)
    return "".join(batch)
