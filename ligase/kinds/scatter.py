"""Cuts a loaded input into parts, so that a step can be called once for each."""

from __future__ import annotations

from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

from ligase._fast import columns
from ligase.errors import UsageError
from ligase.formats import lines
from ligase.kinds import origins, reading, scans
from ligase.kinds.datasets import ContigName, Intervals, Reference

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    Numbers = NDArray[np.int64]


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
    whole = intervals.whole or intervals
    origin = origins.of(whole.path, whole.shown)
    format = reading.read(intervals).format
    heading, records, spans = _read(intervals.path, bed=format == "bed")
    if not records:
        return [intervals]
    order, firsts, sizes = _runs(spans)
    n = min(n, len(sizes))
    cuts = [*firsts[columns.cuts(sizes, int(sizes.sum()), n)], len(records)]
    parts = (map(records.__getitem__, order[start:end].tolist()) for start, end in pairwise(cuts))
    suffix = {"gff": ".gff3", "gtf": ".gtf"}.get(format or "", ".bed")
    texts = ("\n".join([*heading, *part, ""]).encode(errors="surrogateescape") for part in parts)
    paths = [scans.keep(text, suffix) for text in texts]
    for path in paths:
        origins.copied(origin, path)
    return [
        replace(intervals, paths=(path,), shown=f"{intervals.shown}.part{number:0{len(str(n))}}", whole=whole)
        for number, path in enumerate(paths, 1)
    ]


def _read(path: Path, bed: bool) -> tuple[list[str], list[str], Numbers]:
    """The lines above the records; the records; and the contig's number, the start and the end of each."""
    import numpy as np

    heading: list[str] = []
    records: list[str] = []
    for run, remark in lines.sections(path):
        records += run
        if remark and remark.startswith("##FASTA"):
            break
        if remark is not None and not records:
            heading.append(remark)
    spans = np.empty((len(records), 3), np.int64)
    count = columns.spans(records, bed, spans)
    del records[count:]
    return heading, records, spans[:count]


def _runs(spans: Numbers) -> tuple[Numbers, Numbers, Numbers]:
    """The records' places, a run of overlapping ones after another; where each run starts there; and its bases."""
    import numpy as np

    order = np.lexsort(spans.T[::-1])
    runs = np.empty(len(order), np.int64)
    sizes = np.empty(len(order), np.int64)
    count = columns.runs(spans, order, runs, sizes)
    order = np.argsort(runs, kind="stable")
    return order, np.searchsorted(runs[order], np.arange(count)), sizes[:count]
