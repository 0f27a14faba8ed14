"""Counts, sizes, times and cores: as people write them, as people read them, and as the machine has them."""

import os
import re

from ligase.errors import UsageError

_POWERS = {"": 0, "K": 1, "M": 2, "G": 3, "T": 4}
_SECONDS = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}


def parse_size(text: str) -> int:
    """The bytes in `512M`, `1.5 GB` or `2GiB`. Units are powers of 1024, as in samtools and Slurm."""
    written = text.strip().upper().removesuffix("B").removesuffix("I")
    number = written.rstrip("KMGT")
    try:
        size = int(float(number) * 1024 ** _POWERS[written[len(number) :]])
    except (ValueError, KeyError, OverflowError):
        size = -1
    if size < 0:
        raise UsageError(f"{text!r} is not a size. Write it like 512M or 4G.")
    return size


def parse_time(value: object) -> float:
    """The seconds in `90`, `90s`, `30m`, `2h` or `1d`. Raises `ValueError` for anything else, and for none."""
    match = re.fullmatch(r"(\d+\.?\d*)\s*([a-z]*)", str(value).strip().lower())
    if not match or match[2] not in _SECONDS or not float(match[1]):
        raise ValueError(value)
    return float(match[1]) * _SECONDS[match[2]]


def available_cores() -> int:
    """The cores that this process may run on, which under a scheduler are fewer than the machine's."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    # Slurm binds a job to its cores only where it has been set up to.
    allotted = os.environ.get("SLURM_CPUS_PER_TASK") or os.environ.get("SLURM_CPUS_ON_NODE", "")
    return min(cores, int(allotted) or cores) if allotted.isdecimal() else cores


def size(count: float) -> str:
    """In powers of 1024, as `--memory` and `--max-size` take them."""
    for unit in ("B", "KiB", "MiB", "GiB"):
        if count < 1024:
            return f"{count:.{0 if unit == 'B' else 1}f} {unit}"
        count /= 1024
    return f"{count:.1f} TiB"


def counted(count: int, noun: str) -> str:
    """`1 step`, `1,000 steps`."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def objects(amount: tuple[int, int]) -> str:
    return f"{counted(amount[0], 'object')} ({size(amount[1])})"


def clock(seconds: float) -> str:
    minutes, seconds = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}" if minutes >= 60 else f"{minutes}:{seconds:02}"


def duration(seconds: float) -> str:
    return clock(seconds) if seconds >= 60 else f"{seconds:.{1 if seconds >= 1 else 2}f} s"
