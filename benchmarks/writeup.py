"""What a write-up of 10,000 cached nodes costs, against a run of the same pipeline with nothing to do.

Every figure is of a whole process. `python -m benchmarks.writeup` prints them all.
"""

import tempfile
from pathlib import Path

from .running import write_project
from .timing import LIGASE, cost, side_by_side

SAMPLES = 3333  # three steps each, and a gather
FORMS = {"methods": [], "bundle": ["--bundle", "bundle"], "page": ["--html", "page.html"]}


def within(folder, *words):
    return ["sh", "-c", 'cd "$0" && exec "$@" 2>/dev/null', folder, LIGASE, *words, "--jobs", "2"]


def seconds_in(folder):
    cost(within(folder, "run"))
    costs = side_by_side(within(folder, "run"), *(within(folder, "methods", *flags) for flags in FORMS.values()))
    return {name: each.seconds for name, each in zip(["run", *FORMS], costs, strict=True)}


def seconds():
    with tempfile.TemporaryDirectory() as top:
        return seconds_in(write_project(Path(top), SAMPLES))


class TenThousandNodes:
    timeout = 900
    params = tuple(FORMS)
    param_names = ("form",)

    def setup_cache(self):
        return seconds()

    def track_times_a_warm_run(self, figures, form):
        return figures[form] / figures["run"]

    track_times_a_warm_run.unit = "times as long"


if __name__ == "__main__":
    figures = seconds()
    for name, taken in figures.items():
        print(f"{name}: {taken:.2f} s, {taken / figures['run']:.2f} times a warm run")
