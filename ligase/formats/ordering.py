"""Puts the lines of a converted file in order, in bounded memory. Ties stay as they came."""

from __future__ import annotations

import marshal
from array import array
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing

from ligase._fast.scratch import Scratch

Keyed = tuple[list[int], list[str]]
"""Lines without their ends, after the key of each."""

_MEMORY = 1 << 25
_OVERHEAD = 100  # bytes that a line and its key take beyond the text
_PIECES = 256  # of a run on disk, of which one is in memory as runs are merged


def by_rank(passages: Iterable[tuple[int, str]]) -> Iterator[str]:
    """Passages by their contig's rank. They wait on disk."""
    with closing(Scratch(None)) as scratch:
        places: defaultdict[int, array[int]] = defaultdict(lambda: array("Q"))
        for rank, passage in passages:
            data = passage.encode(errors="surrogateescape")
            places[rank].extend((scratch.size, len(data)))
            scratch.append(data)
        for _, numbers in sorted(places.items()):
            for offset, size in zip(numbers[::2], numbers[1::2], strict=True):
                yield scratch.read(offset, size).decode(errors="surrogateescape")


def by_key(batches: Iterable[Keyed]) -> Iterator[str]:
    """Passages of the lines. What does not fit in memory goes to disk, in sorted runs."""
    with closing(Scratch(None)) as scratch:
        runs: list[Iterator[Keyed]] = []
        keys: list[int] = []
        lines: list[str] = []
        size = 0
        for more_keys, more_lines in batches:
            keys += more_keys
            lines += more_lines
            size += sum(map(len, more_lines)) + _OVERHEAD * len(more_lines)
            if size >= _MEMORY:
                runs.append(_put_aside(_pieces(keys, lines), scratch))
                keys, lines, size = [], [], 0
        for merged in _merged([*runs, _pieces(keys, lines)]):
            yield "\n".join(merged) + "\n"


def _sorted(keys: list[int], lines: list[str]) -> Keyed:
    if (ordered := sorted(keys)) == keys:
        return keys, lines
    return ordered, [lines[index] for index in sorted(range(len(keys)), key=keys.__getitem__)]


def _pieces(keys: list[int], lines: list[str]) -> Iterator[Keyed]:
    keys, lines = _sorted(keys, lines)
    step = len(keys) // _PIECES + 1
    return ((keys[at : at + step], lines[at : at + step]) for at in range(0, len(keys), step))


def _put_aside(pieces: Iterator[Keyed], scratch: Scratch) -> Iterator[Keyed]:
    places = []
    for keys, lines in pieces:
        data = marshal.dumps((keys, "\n".join(lines)), 2)  # later versions spend time on finding repeats
        places.append((scratch.size, len(data)))
        scratch.append(data)
    return ((keys, text.split("\n")) for keys, text in (marshal.loads(scratch.read(*place)) for place in places))


def _merged(runs: list[Iterator[Keyed]]) -> Iterator[list[str]]:
    """In rounds: the piece that ends first is used up, with all that comes before its end in the others."""
    heads = {number: head for number, run in enumerate(runs) if (head := next(run, None))}
    while heads:
        bound, limiting = min((keys[-1], number) for number, (keys, _) in heads.items())
        taken: Keyed = [], []
        for number, (keys, lines) in heads.items():
            # A later run's ties wait, since the limiting run may have more of them.
            count = (bisect_right if number <= limiting else bisect_left)(keys, bound)
            taken[0].extend(keys[:count])
            taken[1].extend(lines[:count])
            del keys[:count], lines[:count]
        yield _sorted(*taken)[1]
        if head := next(runs[limiting], None):
            heads[limiting] = head
        else:
            del heads[limiting]
