"""Reads as much of a loaded file as checking needs, and refuses one that is not the kind that it was loaded as."""

from __future__ import annotations

import os
import stat
from collections import deque
from pathlib import Path
from typing import NamedTuple

from ligase import formats
from ligase.dimensions.families import ASSEMBLED
from ligase.errors import InputError
from ligase.formats.facts import Contig, Facts, Scan
from ligase.formats.files import unreadable
from ligase.formats.glance import first_reads
from ligase.formats.scanning import remedy_for
from ligase.kinds import scans
from ligase.kinds.datasets import Dataset
from ligase.notes import Note

# An interval file has no header, so only its records can say what it lies on. A larger one is sampled like the rest.
_READ_WHOLE_BELOW = 256 << 20
# In a cohort of more lanes a FASTQ is only glanced at. That shows a wrong file or mate; the run finds the rest.
_PEEKED_IN_FULL = 200


class Evidence(NamedTuple):
    """What has been read of a file, or of a pair."""

    facts: Facts
    format: str | None
    """Where that bears on the facts."""
    paths: tuple[Path, ...] = ()
    twins: bool = False
    """Whether a pair's two files are the same."""
    notes: tuple[Note, ...] = ()
    """What a full pass over a list or a graph noticed."""


_read: dict[object, tuple[int, Evidence]] = {}
_dictionaries: deque[tuple[Contig, ...]] = deque(maxlen=8)


def status(path: str | os.PathLike[str], shown: str, *, folder: bool = False) -> os.stat_result:
    """The status of a file, or a folder, that can be read."""
    try:
        found = os.stat(path)
    except OSError as error:
        if "://" in shown:
            raise InputError(f"cannot read {shown}: it is not a local file. Download it, or use lg.remote.") from None
        raise unreadable(shown if os.path.lexists(shown) == os.path.lexists(path) else path, error) from None
    if stat.S_ISDIR(found.st_mode) != folder:
        raise (
            InputError(f"cannot read {shown}: it is not a folder.")
            if folder
            else unreadable(shown, IsADirectoryError())
        )
    if not (folder or stat.S_ISREG(found.st_mode)):
        raise InputError(
            f"cannot read {shown}: it is a pipe or a device, and an input is read twice. Save it to a file."
        )
    return found


def read(dataset: Dataset, among: int = 1) -> Evidence:
    """What can be known of one lane in a time that does not grow with a BAM or a FASTQ.

    `among` is how many lanes are being loaded. A file is read again only if it has changed, as it may in a notebook.
    """
    if dataset.kind in ASSEMBLED:  # its last row may be the one that mixes two namespaces
        scan = scans.scan_of(dataset.paths, dataset.kind, format=dataset.format)
        return Evidence(parsed(dataset, scan), None, dataset.paths, notes=scan.notes)
    files = tuple(map(str, dataset.paths))
    states = [status(file, file) for file in files]
    stamp = [(each.st_dev, each.st_ino, each.st_size, each.st_ctime_ns) for each in states]
    name = (dataset.kind, dataset.format, files, *stamp)
    # A sample of records gives way to a full pass, if there has been one since.
    passes, known = _read.get(name, (0, None))
    if known is None or not (known.facts.complete or passes == scans.counts["hashed"]):
        facts, format = _facts(dataset, sum(each.st_size for each in states), among)
        facts = facts._replace(contigs=_shared(facts.contigs)) if facts.contigs else facts
        known = Evidence(facts, format, dataset.paths, len(stamp) == 2 and stamp[0] == stamp[1])
        _read[name] = scans.counts["hashed"], known
    return known


def _shared(contigs: tuple[Contig, ...]) -> tuple[Contig, ...]:
    """One copy of a dictionary, which may have thousands of contigs, for all of a cohort's files."""
    for known in _dictionaries:
        if known is contigs or known == contigs:
            return known
    _dictionaries.appendleft(contigs)
    return contigs


def in_full(dataset: Dataset) -> Facts:
    """Facts that name every contig of a dataset, which may be a step's view. A step's process keeps no cache."""
    if dataset.known:
        return dataset.known
    if dataset.kind == "Alignment":
        import pysam

        with pysam.AlignmentFile(str(dataset.path), check_sq=False) as file:
            rows = file.header.to_dict().get("SQ", [])
        return Facts(contigs=tuple(Contig(row["SN"], row["LN"], row.get("M5")) for row in rows))
    return formats.scan([dataset.path], dataset.kind).facts


def _facts(dataset: Dataset, size: int, among: int) -> tuple[Facts, str | None]:
    kind, paths, format = dataset.kind, dataset.paths, dataset.format
    if not size and kind not in ("Reads", "Intervals"):
        raise InputError(f"cannot read {dataset.shown} as {kind}: it is empty. Check that it was written in full.")
    if kind == "Reads" and among > _PEEKED_IN_FULL and (glimpse := first_reads(paths)):
        return glimpse, None
    reference = dataset.reference and dataset.reference.path
    facts = scans.facts_of(paths, kind, format=format, reference=reference)
    if kind == "Reference" or (kind == "Intervals" and size < _READ_WHOLE_BELOW):
        scan = scans.scan_of(paths, kind, format=format)
        return parsed(dataset, scan), scan.encodings[0].format
    if kind in ("Intervals", "Variants") or (kind == "Alignment" and not facts.contigs):
        found = formats.sniff(paths[0]).format
        if found == "empty" and kind != "Intervals":
            raise InputError(f"cannot read {dataset.shown} as {kind}: it is empty, without even a header.")
        return facts, found
    return facts, None if size else "empty"


def parsed(dataset: Dataset, scan: Scan) -> Facts:
    """The facts of a file whose records are all that it has to be checked by, and which must therefore parse."""
    if scan.form == "bytes":
        causes = "; ".join(note.value for note in scan.notes if note.code == "bytes-fallback")
        remedy = remedy_for(dataset.paths[0], dataset.kind, causes)
        raise InputError(f"cannot read {dataset.shown} as {dataset.kind}: {causes}. {remedy}.")
    if dataset.kind == "Reference" and not scan.facts.contigs:
        raise InputError(f"cannot read {dataset.shown} as Reference: it is empty, with no sequence in it.")
    return scan.facts
