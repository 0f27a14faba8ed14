import json

import pytest

from tests.check.files import HG19, bam, bed, project, text  # noqa: F401

PIPELINE = """import ligase as lg

@lg.step
def depth(aln: lg.Alignment, targets: lg.Intervals) -> lg.Table:
    return lg.sh("samtools bedcov {targets} {aln} > {out}")

pipe = lg.Pipeline([depth(lg.alignment("a.bam"), lg.intervals(lg.param("targets", "a.bed")))])
"""


@pytest.fixture(autouse=True)
def files(project):  # noqa: F811
    text("pipeline.py", PIPELINE), bam("a.bam", HG19), bed("a.bed", "chr1 0 5", "odd 0 5"), bed("b.bed", "1 0 5")


def test_a_sound_pipeline_passes_with_its_notes_and_nothing_runs(ligase, tmp_path):
    done = ligase("check")
    assert (done.returncode, done.stderr) == (0, "")
    assert [line.split(":")[0] for line in done.stdout.splitlines()] == ["note", "ok"]
    assert not (tmp_path / "results").exists()


def test_a_refusal_is_status_1_with_the_pipelines_line(ligase):
    done = ligase("check", "--set", "targets=b.bed")
    assert done.returncode == 1
    assert done.stderr.startswith("error: different contig naming in step `depth`      pipeline.py:7\n")


def test_json_holds_the_problems(ligase):
    (problem,) = json.loads(ligase("check", "--json", "--set", "targets=b.bed").stdout)["problems"]
    assert (problem["dimension"], problem["step"], problem["sides"][0]["holds"]) == ("contig_naming", "depth", "1")


def test_an_input_that_cannot_be_loaded_is_status_2_and_no_traceback(ligase):
    done = ligase("check", "--set", "targets=gone.bed")
    assert done.returncode == 2
    assert done.stderr == "error: cannot read gone.bed: there is no such file. Check the path.\n  at pipeline.py:7\n"
