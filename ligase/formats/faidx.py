"""Checks a `.fai` found on disk against its FASTA, which takes two small reads a sequence rather than a pass."""

import os

from ligase.formats.files import PathLike

_LONGEST_DEFLINE = 1 << 16


def index_fits(fasta: PathLike) -> bool:
    """Whether each sequence starts after its own defline and ends at the next, exactly where the index says."""
    try:
        with open(f"{os.fspath(fasta)}.fai", "rb") as index, open(fasta, "rb") as file:
            end = 0
            for row in index:
                name, *numbers = row.split(b"\t")
                length, start, bases, width = map(int, numbers)
                if not 0 < start - end <= _LONGEST_DEFLINE:
                    return False
                file.seek(end)
                defline = file.read(start - end).strip()
                if defline.split()[:1] != [b">" + name] or b"\n" in defline:
                    return False
                if length > bases and len(file.readline(width + 1)) != width:
                    return False
                end = start + length // bases * width + length % bases
            file.seek(end)
            return not file.read(_LONGEST_DEFLINE).strip()
    except (OSError, ValueError, ZeroDivisionError):
        return False
