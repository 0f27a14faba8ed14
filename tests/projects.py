"""A project folder for the engine's tests, run in this process or through the real command."""

import contextlib
import json
import os
import signal
import sqlite3
import subprocess
import sys
import time
from pathlib import Path
from textwrap import dedent
from types import ModuleType

import pytest

from ligase import settings

HEADER = """\
import os
from pathlib import Path
from typing import Annotated, NamedTuple
import ligase as lg
from ligase import Alignment, File, Reads, Reference, Variants
"""
COHORT = """
    @lg.step
    def bases(reads: Reads) -> File:
        return lg.sh("sed -n 2p {reads} > {out}")

    @lg.step
    def lower(text: File, tail: str = "") -> File:
        return lg.sh("(tr A-Z a-z < {text}; printf %s {tail}) > {out}")

    @lg.step
    def gather(parts: list[File]) -> File:
        return lg.sh("cat {parts} > {out}")

    parts = [lower(bases(reads), lg.param("tail", "")) for reads in lg.samples("reads/*.fastq")]
    pipe = lg.Pipeline([*parts, gather(parts)])
"""
MARK = "LIGASE_TEST_PROJECT"


class Project:
    def __init__(self, folder):
        self.folder = folder
        self.started = []

    def __truediv__(self, name):
        return self.folder / name

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def edit(self, name, old, new):
        text = (self / name).read_text()
        assert old in text
        self.write(name, text.replace(old, new))

    def pipeline(self, text, name="pipeline.py"):
        self.write(name, HEADER + dedent(text))
        return self

    def shell(self, command, options="", returns="File"):
        """A pipeline of one command, which may read `{x}`."""
        self.write("x.txt", "input\n")
        return self.pipeline(f"""
            @lg.step({options})
            def work(x: File) -> {returns}:
                return lg.sh({command!r})
            pipe = lg.Pipeline([work(lg.file("x.txt"))])
        """)

    def python(self, body, options="", above=""):
        """A pipeline of one function, of `out`, which may read `x`."""
        self.write("x.txt", "input\n")
        lines = "".join(f"        {line}\n" for line in dedent(body).strip().splitlines())
        step = (
            f"@lg.step({options})\ndef work(x: File) -> File:\n    def write(out):\n{lines}    return lg.write(write)"
        )
        return self.pipeline(f"{dedent(above)}\n{step}\npipe = lg.Pipeline([work(lg.file('x.txt'))])\n")

    def reads(self, **bases):
        for sample, text in bases.items():
            self.write(f"reads/{sample}.fastq", f"@{sample}\n{text}\n+\n{'I' * len(text)}\n")
        return self

    def cohort(self):
        return self.reads(a="AAAA", b="CCCC", c="GGGG").pipeline(COHORT)

    def load(self, name="pipeline.py", **params):
        import linecache

        linecache.clearcache()
        settings.override(f"{key}={value}" for key, value in params.items())
        module = sys.modules["pipeline"] = ModuleType("pipeline")
        module.__file__ = str(self / name)
        exec(compile((self / name).read_text(), module.__file__, "exec"), vars(module))
        return module.pipe

    def run(self, jobs=2, params=None, **options):
        return self.load(**(params or {})).run(jobs, **options)

    def error(self, **options):
        """The one failure's message."""
        [failure] = self.run(**options).failures
        return failure.error

    def result(self, name="work"):
        return (self / "results" / name).read_text()

    def results(self):
        files = (path for path in (self / "results").rglob("*") if path.is_file() and "manifest" not in path.name)
        return {str(path.relative_to(self / "results")): path.read_text() for path in files}

    def sql(self, query, database="provenance"):
        with contextlib.closing(sqlite3.connect(self / f".ligase/{database}.sqlite")) as connection, connection:
            return connection.execute(query).fetchall()

    def start(self, *args, **options):
        environment = {**os.environ, MARK: str(self.folder)}
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "start_new_session": True, **options}
        command = [sys.executable, "-m", "ligase", *args]
        self.started.append(subprocess.Popen(command, cwd=self.folder, env=environment, text=True, **options))
        return self.started[-1]

    def json(self, *args):
        return json.loads(self.start(*args, "--json").communicate(timeout=100)[0])

    def processes(self):
        """The live processes that descend from those started here, known by a variable that they inherit."""
        found = []
        for folder in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if f"{MARK}={self.folder}\0".encode() in (folder / "environ").read_bytes():
                    found.append(int(folder.name))
        return found


def names(steps):
    return sorted(f"{step.step}:{step.label}" if step.label else step.step for step in steps)


def soon(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.01)


@pytest.fixture
def project(tmp_path, monkeypatch):
    folder = tmp_path / "project"
    folder.mkdir()
    monkeypatch.chdir(folder)
    made = Project(folder)
    yield made
    settings.override([])
    settings.configure()
    settings.set_flags()
    sys.modules.pop("pipeline", None)
    for pid in made.processes() if made.started else ():
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    for process in made.started:
        process.__exit__(None, None, None)
