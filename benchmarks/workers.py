"""How well workers divide a pipeline, and what they ask of the store.

The pipeline is chains of four steps, each of which sleeps. Every worker is a whole process with one job, and times run
from starting the first to the end of the last. `python -m benchmarks.workers [URL]` prints all the figures, against a
temporary folder or else beneath that store, where it leaves its rows.
"""

import json
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path
from typing import NamedTuple

from .timing import LIGASE

STEPS = 200
PIPELINE = """\
import ligase as lg

@lg.step
def link(text: lg.File, name: str) -> lg.File:
    return lg.sh("sleep {pause}; (cat {{text}}; echo {{name}}) > {{out}}")

ends = []
for chain in range({chains}):
    text = lg.file("seed")
    for place in range(4):
        text = link(text, f"{{chain}}.{{place}}")
    ends.append(text)
pipe = lg.Pipeline(ends)
"""


class Shift(NamedTuple):
    seconds: float
    repeated: int
    """Steps that were run more than once."""
    reads: float
    """Requests a step, by all the workers together."""
    writes: float


def shift(workers, steps=STEPS, pause=1.0, url=None):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "pipeline.py").write_text(PIPELINE.format(pause=pause, chains=steps // 4))
        Path(folder, "seed").write_text("seed\n")
        store = f"{url}/{uuid.uuid4().hex}" if url else f"{folder}/store"
        reports = [Path(folder, f"{number}.json") for number in range(workers)]
        began, processes = time.perf_counter(), []
        for report in reports:
            command = [LIGASE, "run", folder, f"--worker={report.stem}", "--jobs=1", f"--store={store}", "--json"]
            with open(report, "w") as out:
                processes.append(subprocess.Popen(command, stdout=out, stderr=subprocess.DEVNULL))
        statuses = [process.wait() for process in processes]
        seconds = time.perf_counter() - began
        if any(statuses):
            raise RuntimeError(f"the workers ended with {statuses}")
        told = [json.loads(report.read_text()) for report in reports]
    if warnings := [text for each in told for text in each["store"]["warnings"]]:
        raise RuntimeError(warnings[0])
    ran = sum(step["outcome"] == "ran" for each in told for step in each["steps"])
    return Shift(
        seconds, ran - steps, *(sum(each["store"][way] for each in told) / steps for way in ("reads", "writes"))
    )


class Speedup:
    timeout = 600

    def track_eight_workers_against_one(self):
        return shift(1).seconds / shift(8).seconds

    track_eight_workers_against_one.unit = "times as fast"


class Requests:
    timeout = 600
    params = ((1, 4, 8), (200, 800))
    param_names = ("workers", "steps")

    def track_requests_a_step(self, workers, steps):
        return sum(shift(workers, steps, 0.1)[2:])

    track_requests_a_step.unit = "requests"


if __name__ == "__main__":
    given = sys.argv[1] if len(sys.argv) > 1 else None
    one, eight = shift(1, url=given), shift(8, url=given)
    print(
        f"{STEPS} steps of 1 s: one worker {one.seconds:.1f} s, eight {eight.seconds:.1f} s, "
        f"{one.seconds / eight.seconds:.2f} times as fast, {eight.repeated} run twice"
    )
    for count in Requests.params[0]:
        for size in Requests.params[1]:
            done = shift(count, size, 0.1, given)
            print(f"{count} workers, {size} steps of 0.1 s: {done.reads:.1f} reads, {done.writes:.1f} writes a step")
