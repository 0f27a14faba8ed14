"""The example that `ligase demo` writes: the HIV-1 resistance pipeline, and simulated reads with known mutations.

`project/` holds the files that are copied out. But for the steps that need no programs, they are links to
`examples/hiv`.
"""

import csv
import shutil
from collections.abc import Iterator
from importlib.util import find_spec
from itertools import groupby
from pathlib import Path

from ligase.demo import simulation
from ligase.errors import UsageError

PROGRAMS = ("minimap2", "samtools", "bcftools")
_PROJECT = Path(__file__).with_name("project")


def write(folder: Path) -> None:
    """Write whichever of the example's files the folder lacks, so that edits to them are kept."""
    if folder.exists() and not (folder / simulation.POL_ONLY).exists() and (folder.is_file() or any(folder.iterdir())):
        raise UsageError(f"{folder} is in use, and is not the demo's. Name a new or an empty folder")
    has_programs = all(map(shutil.which, PROGRAMS))
    if not has_programs and not find_spec("mappy"):
        raise UsageError(
            f"the demo needs {', '.join(PROGRAMS)} on PATH, or else the package mappy. Run `pip install mappy`"
        )
    files = {
        **simulation.files(),
        **{name: (_PROJECT / name).read_bytes() for name in ("pipeline.py", "cohort.py")},
        "steps.py": (_PROJECT / ("with_programs.py" if has_programs else "with_libraries.py")).read_bytes(),
    }
    for name, content in files.items():
        if not (folder / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)


def calls(table: Path) -> Iterator[str]:
    """The cohort's table as lines to read: for each sample, the drugs that fared alike, the most resisted first."""
    with open(table, newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    for name, own in groupby(rows, key=lambda row: row["sample"]):
        planted = simulation.SAMPLES.get(name)
        yield f"{name}: {planted.about}" if planted else name
        ranked = sorted(own, key=lambda row: (-int(row["level"] or 0), row["status"]))
        for verdict, group in groupby(ranked, key=lambda row: row["interpretation"] or row["status"]):
            alike = list(group)
            drugs = f"all {len(alike)} drugs" if alike == ranked else ", ".join(map(_drug, alike))
            found = dict.fromkeys(each for row in alike if row["level"] != "1" for each in row["mutations"].split(","))
            because = ", ".join(filter(None, found))
            yield f"  {verdict.lower():<32}{drugs}{f'  ({because})' if because else ''}"


def _drug(row: dict[str, str]) -> str:
    if row["status"] == "indeterminate":
        return f"{row['drug']} {row['lowest']} to {row['highest']} ({row['gene']} {row['unread']} unread)"
    return row["drug"] if row["level"] in ("", "1") else f"{row['drug']} {row['score']}"
