"""Amounts of memory and of cores, as people write them and as the machine has them."""

import os

from ligase.errors import UsageError

_POWERS = {"": 0, "K": 1, "M": 2, "G": 3, "T": 4}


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


def available_cores() -> int:
    """The cores that this process may run on, which under a scheduler are fewer than the machine's."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
