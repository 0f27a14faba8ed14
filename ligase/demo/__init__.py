"""The example that `ligase demo` writes: a small genome, simulated reads with known variants, and a pipeline.

`project/` holds the files that are copied out. They use Ligase as any user's would.
"""

import shutil
from importlib.util import find_spec
from pathlib import Path

from ligase.demo import simulation
from ligase.errors import UsageError

PROGRAMS = ("minimap2", "samtools", "bcftools")
_PROJECT = Path(__file__).with_name("project")


def write(folder: Path) -> None:
    """Write whichever of the example's files the folder lacks, so that edits to them are kept."""
    if folder.exists() and not (folder / simulation.TRUTH).exists() and (folder.is_file() or any(folder.iterdir())):
        raise UsageError(f"{folder} is in use, and is not the demo's. Name a new or an empty folder")
    has_programs = all(map(shutil.which, PROGRAMS))
    if not has_programs and not find_spec("mappy"):
        raise UsageError(
            f"the demo needs {', '.join(PROGRAMS)} on PATH, or else the package mappy. Run `pip install mappy`"
        )
    files = {
        **simulation.files(),
        "pipeline.py": (_PROJECT / "pipeline.py").read_bytes(),
        "steps.py": (_PROJECT / ("with_programs.py" if has_programs else "with_libraries.py")).read_bytes(),
    }
    for name, content in files.items():
        if not (folder / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
