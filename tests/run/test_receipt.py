"""A run with nothing to do skips the checker and the scheduler. Whatever either would notice must prevent that."""

import subprocess
import sys

import pytest

import ligase as lg
from ligase.run import session
from tests.projects import names

PIPELINE = """
    @lg.step
    def show(reads: Annotated[Reads, lg.Requires(organism="mouse")], script: str = "a.sh") -> File:
        return lg.sh("(sh {script}; echo {reads.meta.group}; cat {reads}) > {out}")

    @lg.step
    def gather(parts: list[File]) -> File:
        def write(out):
            out.write_text("".join(part.path.read_text() for part in parts))
        return lg.write(write)

    cohort = lg.sample_sheet("sheet.csv", organism="mouse")
    parts = [show(cohort["a"]), show(cohort["b"], "b.sh")]
    pipe = lg.Pipeline([gather(parts)])
"""


@pytest.fixture
def warm(project):
    project.reads(a="AAAA", b="CCCC").pipeline(PIPELINE)
    project.write("sheet.csv", "sample,fastq_1,group\na,reads/a.fastq,x\nb,reads/b.fastq,y\n")
    project.write("a.sh", "echo one\n"), project.write("b.sh", "echo two\n")
    assert project.run().ok
    return project


def test_an_unchanged_project_does_not_reach_the_scheduler(warm, monkeypatch):
    monkeypatch.delattr(session, "conduct")
    (warm / "results/gather").unlink()
    assert len(warm.run().cached) == 3
    assert warm.result("gather").startswith("one\nx\n@a")


@pytest.mark.parametrize(
    ("name", "old", "new", "ran"),
    [
        ("b.sh", "two", "too", ["gather", "show:b"]),
        ("sheet.csv", ",y", ",z", ["gather", "show:b"]),
        ("reads/b.fastq", "CCCC", "GGGG", ["gather", "show:b"]),
        ("pipeline.py", '"b.sh"', '"a.sh"', ["gather", "show:b"]),
        ("pipeline.py", "gather(parts)]", "gather(parts[::-1])]", ["gather"]),
        ("pipeline.py", '"".join', '"-".join', ["gather"]),
    ],
)
def test_a_change_is_seen(warm, name, old, new, ran):
    warm.edit(name, old, new)
    assert names(warm.run().ran) == ran


@pytest.mark.parametrize("old", ['Requires(organism="mouse")', 'csv", organism="mouse"'])
def test_a_change_that_only_the_checker_minds_is_seen(warm, old):
    warm.edit("pipeline.py", old, old.replace("mouse", "rat"))
    with pytest.raises(lg.CheckError):
        warm.run()


def test_another_choice_of_outputs_is_seen(warm):
    warm.edit("pipeline.py", "[gather(parts)]", "[gather(parts), parts[0]]")
    warm.run()
    assert sorted(warm.results()) == ["gather", "show/a"]


def test_a_forced_rerun_by_another_pipeline_is_seen(project):
    project.shell("date +%s%N > {out}").run()
    project.write("other.py", (project / "pipeline.py").read_text())
    forced = project.load("other.py").run(force=True, results="elsewhere")
    assert project.run().steps[0].canonical == forced.steps[0].canonical


def test_a_warm_run_in_a_new_process_loads_nothing_heavy(warm):
    code = "import sys; from ligase.cli.main import main; main(['run']); print(*sys.modules)"
    for _ in range(2):
        loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numpy", "pysam", "rich", "ligase.run.scheduler"} & set(loaded)
