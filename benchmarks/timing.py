"""Times whole processes side by side."""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

LIGASE = Path(sys.executable).with_name("ligase")


class Cost(NamedTuple):
    seconds: float
    cpu: float
    peak_mb: float


def cost(command):
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def side_by_side(*commands, rounds=5):
    """Each command's median cost. They take turns, so that a busy spell on the machine falls on all of them."""
    cost(commands[0])  # warms the page cache
    runs = [[cost(command) for command in commands] for _ in range(rounds)]
    return [Cost(*map(statistics.median, zip(*costs, strict=True))) for costs in zip(*runs, strict=True)]
