"""The engine's own cost: three trivial steps for each of many samples, and a gather, on two jobs.

Every figure is of a whole process. The peers are given the same commands: `xargs -P2 bash -c` from cold, as the least
that running them can cost, and Snakemake (if it is on PATH) with nothing to do. Every sample's files differ, so no two
steps share a key. `python -m benchmarks.running` prints all the figures.
"""

import os
import shutil
import statistics
import subprocess
import tempfile
from pathlib import Path

from .timing import LIGASE, cost

COMMANDS = {
    "first": "cat {input} > {output}",
    "second": "tr ACGT TGCA < {input} > {output}",
    "third": "head -n 2 {input} > {output}",
}
PIPELINE = """\
import ligase as lg

@lg.step
def first(x: lg.Reads) -> lg.File:
    return lg.sh({first!r})

@lg.step
def second(x: lg.File) -> lg.File:
    return lg.sh({second!r})

@lg.step
def third(x: lg.File) -> lg.File:
    return lg.sh({third!r})

@lg.step
def gather(parts: list[lg.File]) -> lg.File:
    return lg.sh("cat {{parts}} > {{out}}")

pipe = lg.Pipeline([gather([third(second(first(reads))) for reads in lg.samples("reads/*.fastq")])])
"""
SNAKEFILE = """\
SAMPLES = sorted(glob_wildcards("reads/{{s}}.fastq").s)

rule gather:
    input: expand("third/{{s}}", s=SAMPLES)
    output: "gathered"
    shell: "cat {{input}} > {{output}}"

rule first:
    input: "reads/{{s}}.fastq"
    output: "first/{{s}}"
    shell: {first!r}

rule second:
    input: "first/{{s}}"
    output: "second/{{s}}"
    shell: {second!r}

rule third:
    input: "second/{{s}}"
    output: "third/{{s}}"
    shell: {third!r}
"""
RUN = [LIGASE, "run", "--jobs", "2"]
SNAKEMAKE = ["snakemake", "--cores", "2"]


def write_project(folder, samples):
    names = [f"s{number:05}" for number in range(samples)]
    (folder / "reads").mkdir(parents=True)
    for name in names:
        (folder / "reads" / f"{name}.fastq").write_text(f"@{name}\nACGTACGT\n+\nIIIIIIII\n")
    templates = {step: text.format(input="{x}", output="{out}") for step, text in COMMANDS.items()}
    (folder / "pipeline.py").write_text(PIPELINE.format(**templates))
    (folder / "Snakefile").write_text(SNAKEFILE.format(**COMMANDS))
    script, source = [f"mkdir {' '.join(COMMANDS)}"], "reads/{}.fastq"
    for step, text in COMMANDS.items():
        lines = (text.format(input=source.format(name), output=f"{step}/{name}") + "\n" for name in names)
        (folder / f"{step}.commands").write_text("".join(lines))
        script.append(f"xargs -d '\\n' -n 1 -P 2 bash -c < {step}.commands")
        source = step + "/{}"
    (folder / "by_xargs.sh").write_text("\n".join([*script, "cat third/* > gathered"]))
    return folder


def measure(command, folder):
    """Seconds, and the peak megabytes of the largest process."""
    taken = cost(["sh", "-c", 'cd "$0" && exec "$@" 2>/dev/null', folder, *command])
    return taken.seconds, taken.peak_mb


def cold_against_xargs(rounds=3):
    times = []
    with tempfile.TemporaryDirectory() as top:
        for number in range(rounds):
            folder = write_project(Path(top, str(number)), 1000)
            os.sync()
            peer = measure(["bash", "by_xargs.sh"], folder)[0]
            os.sync()
            times.append((measure(RUN, folder)[0], peer))
            assert (folder / "results/gather").read_bytes() == (folder / "gathered").read_bytes()
    return [statistics.median(column) for column in zip(*times, strict=True)]


def warm_against_snakemake(rounds=7):
    with tempfile.TemporaryDirectory() as top:
        folder = write_project(Path(top), 1000)
        measure(RUN, folder)
        # Snakemake is spared a cold run of minutes. With no records of its own to compare, it has less to do here.
        measure(["bash", "by_xargs.sh"], folder)
        said = subprocess.run(SNAKEMAKE, cwd=folder, capture_output=True, text=True, check=True)
        assert "Nothing to be done" in said.stdout + said.stderr
        times = [(measure(RUN, folder)[0], measure(SNAKEMAKE, folder)[0]) for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def at_size(samples):
    """Milliseconds a step from cold, and with nothing to do, and the peak megabytes of either."""
    with tempfile.TemporaryDirectory() as top:
        folder = write_project(Path(top), samples)
        os.sync()
        cold, warm = measure(RUN, folder), min(measure(RUN, folder) for _ in range(3))
    steps = 3 * samples + 1
    return 1000 * cold[0] / steps, 1000 * warm[0] / steps, max(cold[1], warm[1])


class FromCold:
    timeout = 600

    def track_times_xargs(self):
        ours, theirs = cold_against_xargs()
        return ours / theirs

    track_times_xargs.unit = "times as long"


class NothingToDo:
    timeout = 600

    def setup(self):
        if not shutil.which("snakemake"):
            from asv_runner.benchmarks.mark import SkipNotImplemented

            raise SkipNotImplemented("snakemake is not on PATH")

    def track_speedup_over_snakemake(self):
        ours, theirs = warm_against_snakemake()
        return theirs / ours

    track_speedup_over_snakemake.unit = "times as fast"


class Scale:
    timeout = 1200
    params = (1000, 10_000)
    param_names = ("samples",)

    def setup_cache(self):
        return {samples: at_size(samples) for samples in self.params}

    def track_cold_step(self, figures, samples):
        return figures[samples][0]

    def track_warm_step(self, figures, samples):
        return figures[samples][1]

    def track_peak_memory(self, figures, samples):
        return figures[samples][2]

    track_cold_step.unit = track_warm_step.unit = "ms"
    track_peak_memory.unit = "MB"


if __name__ == "__main__":
    print("from cold: ligase {:.2f} s, xargs {:.2f} s".format(*cold_against_xargs()))
    if shutil.which("snakemake"):
        print("nothing to do: ligase {:.3f} s, snakemake {:.2f} s".format(*warm_against_snakemake()))
    for size in Scale.params:
        print("{:,} samples: {:.2f} ms a step from cold, {:.3f} ms warm, {:.0f} MB".format(size, *at_size(size)))
