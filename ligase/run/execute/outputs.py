"""After a step: sees that its inputs are as they were and its outputs are real files, then scans and stores those."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterable
from pathlib import Path

from ligase import formats
from ligase.dimensions.families import LISTS
from ligase.formats.facts import Encoding, Scan
from ligase.run.execute.attempt import Attempt, Failed, Wanted, Watched
from ligase.run.execute.folder import Folder
from ligase.store import stamps
from ligase.store.objects import Objects

_OPAQUE = ("File", "Directory", "Table", "Json")
_OTHER_NAMES = {
    "fasta": (".fasta", ".fna", ".faa", ".fas"),
    "fastq": (".fq",),
    "bed": (".narrowpeak", ".broadpeak", ".gappedpeak", ".bedgraph", ".bdg"),
    "gff": (".gff", ".gff3"),
}


def true_suffix(kind: str, encoding: Encoding, given: str) -> str:
    """The suffix that a file was given, unless its content shows that to be wrong."""
    if kind in _OPAQUE or (kind in LISTS and given) or not encoding.suffix or given.endswith(encoding.suffix):
        return given
    packing = "" if encoding.compression == "none" else ".gz"
    others = tuple(name + packing for name in _OTHER_NAMES.get(encoding.format, ()))
    return given if given.lower().endswith(others) else encoding.suffix


def content_hash(path: str) -> str:
    return str(formats.scan([path], "Directory" if os.path.isdir(path) else "File").raw[0])


def changed(watched: Iterable[Watched]) -> Watched | None:
    for each in watched:
        now = stamps.text_of(each.path)
        if now != each.stamp and (now is None or content_hash(each.path) != each.content):
            return each
    return None


def scan(attempt: Attempt, wanted: Wanted, folder: Folder) -> Scan:
    for name in wanted.names:
        _require_real(name, wanted, folder)
    scanned: Scan = formats.scan(
        wanted.names,
        wanted.kind,
        jobs=attempt.cores,
        format=wanted.format,
        reference=attempt.reference,
        spill=Path(folder.tmp),
    )
    return scanned


def names(wanted: Wanted, scanned: Scan) -> tuple[str, ...]:
    pairs = zip(scanned.raw, scanned.encodings, strict=True)
    return tuple(raw + true_suffix(wanted.kind, encoding, wanted.suffix) for raw, encoding in pairs)


def store(wanted: Wanted, named: tuple[str, ...], objects: Objects) -> tuple[str, ...]:
    return tuple(objects.put(source, name) for source, name in zip(wanted.names, named, strict=True))


def _require_real(name: str, wanted: Wanted, folder: Folder) -> None:
    try:
        status = os.lstat(name)
    except (FileNotFoundError, NotADirectoryError):
        raise Failed(f"it did not write its output, {name}.{_written_instead(name, folder)}") from None
    _refuse_link(name, status, os.path.islink("out"))
    if stat.S_ISDIR(status.st_mode) != (wanted.kind == "Directory"):
        remedy = "say that the step returns lg.Directory, or write to another folder and `mv` one file to {out}"
        what = f"a folder: {remedy}" if wanted.kind != "Directory" else "not a folder"
        raise Failed(f"its output, {name}, is {what}", final=True)
    if wanted.kind == "Directory":
        for parent, folders, files in os.walk(name):
            for member in (os.path.join(parent, each) for each in (*folders, *files)):
                if not _leads_within(member, name):
                    _refuse_link(member, os.lstat(member))


def _written_instead(name: str, folder: Folder) -> str:
    others = sorted(f"out/{each}" for each in os.listdir(folder.out)) if os.path.isdir(folder.out) else []
    if not others:
        return " Only what is written to `out` is kept, so give the program or the function that path."
    found = f" It wrote {', '.join(others[:5])}: move the right one there, or set suffix=."
    if sum(each.startswith(name) for each in others) > 1:
        found += " To keep them all, as for an index, return lg.Directory and write to {out}/NAME."
    return found


def _leads_within(link: str, top: str) -> bool:
    """Whether this is a link that will still hold once its folder has been moved and renamed."""
    if not os.path.islink(link) or os.path.isabs(target := os.readlink(link)):
        return False
    inside = os.path.normpath(os.path.join(os.path.relpath(os.path.dirname(link), top), target))
    return inside.split("/")[0] != ".." and os.path.exists(link)


def _refuse_link(name: str, status: os.stat_result, behind_link: bool = False) -> None:
    if behind_link or stat.S_ISLNK(status.st_mode) or (stat.S_ISREG(status.st_mode) and status.st_nlink > 1):
        raise Failed(
            f"its output {name} is a link, which would change with what it leads to. Copy the file", final=True
        )
    if not (stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode)):
        raise Failed(f"its output {name} is a pipe or a device, not a file", final=True)
