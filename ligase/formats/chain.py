"""UCSC chain files. They are verified here, since a damaged one lifts to wrong places, and searched by `liftover`."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from ligase._fast.records import BARE_CR
from ligase.dimensions.values import Genome, Sequence
from ligase.errors import InputError
from ligase.formats import lines

Locate = Callable[[str, int], list[tuple[str, int, str]]]
"""From a contig and a position counted from 0, to the contig, position and strand of each place that it lifts to."""


class Sides(NamedTuple):
    """The contigs that a chain file lifts from, and to."""

    old: Genome
    new: Genome


def _verified(path: Path, shown: str, old: dict[str, Sequence], new: dict[str, Sequence]) -> Iterator[str]:
    """The chains, spaced as the library wants them. Each one's blocks must add up to what its header says."""
    left: list[int] | None = None
    number = 1
    try:
        for number, line in enumerate(lines.read(path), 1):
            if "\r" in line:
                raise InputError(f"cannot read {shown} as a chain file, at line {number:,}: {BARE_CR}.")
            words = line.removeprefix("\ufeff").split()
            if not words or words[0].startswith("#"):
                continue
            if left is None:
                if words[0] != "chain" or len(words) not in (12, 13) or words[4] != "+" or words[9] not in ("+", "-"):
                    raise ValueError(
                        "a line `chain score name size + start end name size strand start end` belongs here"
                    )
                size, start, end, new_size, new_start, new_end = _numbers(
                    [*words[3:4], *words[5:7], words[8], *words[10:12]]
                )
                old[words[2]], new[words[7]] = (words[2], size, None), (words[7], new_size, None)
                left = [end - start, new_end - new_start]
                yield " ".join(["chain", "0", *words[2:12], str(number)])
                continue
            if len(words) not in (1, 3):
                raise ValueError("a block is one number or three")
            block, *gaps = _numbers(words)
            left = [rest - block - gap for rest, gap in zip(left, gaps or (0, 0), strict=True)]
            yield "\t".join(words)
            if not gaps:
                if any(left):
                    raise ValueError("the chain's blocks do not add up to the span in its first line")
                left = None
                yield ""
        if left or not old:
            raise ValueError("it ends in the middle of a chain" if left else "it holds no chain")
    except ValueError as fault:
        raise InputError(f"cannot read {shown} as a chain file, at line {number:,}: {fault}. Fetch it again.") from None


def _numbers(words: list[str]) -> list[int]:
    if bad := next((word for word in words if not (word.isascii() and word.isdigit() and len(word) < 16)), None):
        raise ValueError(f"{bad[:30]!r} is not a position")
    return list(map(int, words))


def sides(path: Path, shown: str, copy: Path | None = None) -> Sides:
    """Verify a chain file, and write it to `copy` as the library can read it."""
    old: dict[str, Sequence] = {}
    new: dict[str, Sequence] = {}
    verified = _verified(path, shown, old, new)
    if copy:
        lines.write(copy, verified)
    for _ in verified:
        pass
    return Sides(Genome(tuple(old.values()), False), Genome(tuple(new.values()), False))


def load(path: Path, shown: str) -> tuple[Sides, Locate]:
    from liftover import ChainFile

    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch, "verified.chain")
        return sides(path, shown, copy), ChainFile(str(copy), one_based=False).query
