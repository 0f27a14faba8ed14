"""Cuts a loaded input into parts, so that a step can be called once for each."""

from __future__ import annotations

from dataclasses import replace

from ligase import formats
from ligase.errors import UsageError
from ligase.formats.encoding import is_bed_heading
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
    """Parts are cut only between records that do not overlap, so no position lies in two and no gene is cut up."""
    if type(n) is not int or n < 1:
        raise UsageError(f"split takes a number of parts, at least 1, not {n!r}.")
    with formats.open_plain(intervals.path) as file:
        lines = file.read().splitlines(keepends=True)
    format = reading.read(intervals).format
    heading, runs = _runs(lines, bed=format == "bed")
    if not runs:
        return [intervals]
    n = min(n, len(runs))
    total, covered = sum(size for size, _ in runs), 0
    parts: list[list[bytes]] = [[]]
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
            paths=(scans.keep(b"".join(heading + part), suffix),),
            shown=f"{intervals.shown}.part{number:0{len(str(n))}}",
            whole=intervals.whole or intervals,
        )
        for number, part in enumerate(parts, 1)
    ]


def _runs(lines: list[bytes], bed: bool) -> tuple[list[bytes], list[tuple[int, list[bytes]]]]:
    """The lines above the records; and each run of overlapping records, with the bases that it covers."""
    heading: list[bytes] = []
    spans: dict[bytes, list[tuple[int, int, int]]] = {}
    for index, line in enumerate(lines):
        if line.startswith((b"##FASTA", b">")):
            break
        if line.startswith((b"#", b"track ", b"browser ")) or not line.strip() or is_bed_heading(line) * (not spans):
            heading += [] if spans else [line]
            continue
        cells = line.split() if bed else line.split(b"\t")
        start, end = (int(cells[1]), int(cells[2])) if bed else (int(cells[3]) - 1, int(cells[4]))
        spans.setdefault(cells[0], []).append((start, end, index))
    runs: list[tuple[int, list[bytes]]] = []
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
            runs.append((end - start, [lines[index].rstrip(b"\r\n") + b"\n" for index in sorted(group)]))
    return heading, runs
