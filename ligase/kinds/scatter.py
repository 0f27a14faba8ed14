"""Cuts a loaded input into parts, so that a step can be called once for each."""

from __future__ import annotations

from dataclasses import replace

from ligase.errors import UsageError
from ligase.formats import lines
from ligase.kinds import reading, scans
from ligase.kinds.datasets import ContigName, Intervals, Reference


def contigs_of(reference: Reference) -> tuple[ContigName, ...]:
    facts = reading.read(reference).facts if reference.loaded_at else reading.in_full(reference)
    names = []
    for contig in facts.contigs:
        names.append(ContigName(contig.name))
        names[-1].length = contig.length or 0
    return tuple(names)


def split(intervals: Intervals, n: int) -> list[Intervals]:
    """Parts are cut only between records that do not overlap, so no position lies in two."""
    if type(n) is not int or n < 1:
        raise UsageError(f"split takes a number of parts, at least 1, not {n!r}.")
    format = reading.read(intervals).format
    heading, runs = _runs(list(lines.read(intervals.path)), bed=format == "bed")
    if not runs:
        return [intervals]
    n = min(n, len(runs))
    total, covered = sum(size for size, _ in runs), 0
    parts: list[list[str]] = [[]]
    for index, (size, records) in enumerate(runs):
        is_full = covered + size / 2 > total * len(parts) / n or len(runs) - index <= n - len(parts)
        if parts[-1] and is_full and len(parts) < n:
            parts.append([])
        parts[-1] += records
        covered += size
    suffix = {"gff": ".gff3", "gtf": ".gtf"}.get(format or "", ".bed")
    return [
        replace(
            intervals,
            paths=(scans.keep("\n".join([*heading, *part, ""]).encode(errors="surrogateescape"), suffix),),
            shown=f"{intervals.shown}.part{number:0{len(str(n))}}",
            whole=intervals.whole or intervals,
        )
        for number, part in enumerate(parts, 1)
    ]


def _runs(text: list[str], bed: bool) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """The lines above the records; and each run of overlapping records, with the bases that it covers."""
    heading: list[str] = []
    spans: dict[str, list[tuple[int, int, int]]] = {}
    for index, line in enumerate(text):
        if line.startswith(("##FASTA", ">")):
            break
        if lines.is_remark(line):
            heading += [] if spans else [line]
            continue
        cells = line.split() if bed else line.split("\t")
        start, end = (int(cells[1]), int(cells[2])) if bed else (int(cells[3]) - 1, int(cells[4]))
        spans.setdefault(cells[0], []).append((start, end, index))
    runs: list[tuple[int, list[str]]] = []
    for records in spans.values():
        groups: list[list[int]] = []
        bounds: list[list[int]] = []
        for start, end, index in sorted(records):
            if not bounds or start >= bounds[-1][1]:
                groups.append([])
                bounds.append([start, end])
            groups[-1].append(index)
            bounds[-1][1] = max(bounds[-1][1], end)
        for (start, end), group in zip(bounds, groups, strict=True):
            runs.append((end - start, [text[index] for index in sorted(group)]))
    return heading, runs
