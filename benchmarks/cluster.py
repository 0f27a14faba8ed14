"""What a trivial step costs on Dask, against the same commands as bare Dask tasks, and against a local run.

One worker with two threads, on loopback. Each figure is the time for many steps less that for a few, so it leaves out
what a run costs once. `python -m benchmarks.cluster` prints them.
"""

import contextlib
import logging
import subprocess
import tempfile
import time
from pathlib import Path

import ligase as lg

FEW, MANY = 10, 310
CASES = ("local", "bare Dask", "bare Dask, two at a time", "Dask", "Dask and a store", "local Python", "Dask Python")


@lg.step
def command(n: int) -> lg.File:
    return lg.sh("echo {n} > {out}")


@lg.step
def function(n: int) -> lg.File:
    def write(out):
        out.write_text(f"{n}\n")

    return lg.write(write)


def seconds(case, client, count):
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        began = time.perf_counter()
        if case.startswith("bare"):
            bare(client, [f"echo {n} > {folder}/{n}" for n in range(count)], 2 if "time" in case else count)
        else:
            pipe = lg.Pipeline([(function if "Python" in case else command)(n) for n in range(count)])
            store = Path("store").absolute() if "store" in case else None
            assert len(pipe.run(2, executor=client if "Dask" in case else None, store=store).ran) == count
        return time.perf_counter() - began


def bare(client, commands, at_once):
    from distributed import as_completed

    def submit():
        return client.submit(subprocess.check_call, ["bash", "-c", commands.pop()], pure=False)

    tasks = as_completed([submit() for _ in range(at_once)], with_results=True, loop=client.loop)
    for _ in tasks:
        if commands:
            tasks.add(submit())


def measure():
    """For each case, milliseconds a step, and the seconds that a run of a few takes."""
    from distributed import Client, LocalCluster

    quiet = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    options = {"host": "127.0.0.1", "worker_dashboard_address": "127.0.0.1:0", "scheduler_kwargs": quiet}
    options |= {"dashboard_address": None, "silence_logs": logging.ERROR}
    figures = {}
    with LocalCluster(n_workers=1, threads_per_worker=2, **options) as cluster, Client(cluster) as client:
        seconds("Dask and a store", client, FEW)
        for case in CASES:
            few, many = (seconds(case, client, count) for count in (FEW, MANY))
            figures[case] = 1000 * (many - few) / (MANY - FEW), few
    return figures


class Step:
    params = CASES
    param_names = ("case",)
    timeout = 300

    def setup_cache(self):
        return measure()

    def track_step(self, figures, case):
        return figures[case][0]

    track_step.unit = "ms"


if __name__ == "__main__":
    for name, (step, few) in measure().items():
        print(f"{name}: {step:.1f} ms a step, {few:.2f} s for {FEW}")
