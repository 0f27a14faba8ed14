import json
import os
import shutil

import pytest

from ligase.run import results
from tests.projects import soon


def test_results_are_copies_listed_in_a_manifest(project):
    report = project.cohort().run()
    listed = json.loads((project / "results" / results.MANIFEST).read_text())["files"]
    assert sorted(listed) == sorted(project.results()) == ["gather", "lower/a", "lower/b", "lower/c"]
    assert not os.path.samefile(project / "results/gather", report.steps[-1].output)
    assert report.steps[-1].output.stat().st_mode & 0o222 == 0


def test_a_file_that_is_not_ours_is_never_replaced(project):
    project.cohort().write("results/gather", "mine")
    report = project.run()
    assert (report.ok, project.result("gather")) == (False, "mine")
    assert "results/gather was not written by Ligase" in report.unwritten[0]
    (project / "results/gather").unlink()
    assert project.run().ok


def test_an_edited_result_is_never_replaced_or_removed(project):
    project.cohort().run()
    project.write("results/lower/a", "aaab\n")
    report = project.run()
    assert report.ok and "has been edited" in report.notes[0]
    assert "has been edited" in project.run(params={"tail": "!"}).unwritten[0]
    (project / "reads/a.fastq").unlink()
    assert "out of date" in project.run().notes[0]
    assert project.result("lower/a") == "aaab\n"


def test_a_result_goes_when_its_step_fails_or_its_sample_is_dropped(project):
    project.cohort().run()
    (project / "reads/c.fastq").unlink()
    project.edit("pipeline.py", "sed -n 2p {reads}", "sed -n 2p {reads} | grep -v CCCC")
    project.run()
    assert project.results() == {"lower/a": "aaaa\n"}


def test_an_out_of_date_result_that_is_the_last_copy_is_set_aside(project):
    project.shell("cat {x} > {out}").run().steps[0].output.unlink()
    project.shell("false > {out}").run()
    assert project.results() == {".out-of-date/work": "input\n"}


def test_a_partial_run_keeps_the_results_that_are_current_and_no_others(project):
    project.cohort().run()
    project.reads(a="TTTT").run(samples="a")
    assert project.results() == {"lower/a": "tttt\n", "lower/b": "cccc\n", "lower/c": "gggg\n"}


def test_results_are_kept_current_during_a_long_run(project, tmp_path):
    project.cohort().run()
    wait = f"until [ -d {tmp_path}/$(echo go) ]; do sleep 0.02; done; cat {{parts}}"
    project.reads(a="TTTT").edit("pipeline.py", "cat {parts}", wait)
    running = project.start("run")
    soon(lambda: not (project / "results/gather").exists() and project.result("lower/a") == "tttt\n")
    (tmp_path / "go").mkdir()
    assert running.wait(30) == 0
    assert sorted(project.results()) == ["gather", "lower/a", "lower/b", "lower/c"]


def test_a_copied_project_or_a_lost_manifest_is_known_by_content(project, monkeypatch):
    project.cohort().run()
    (project / "results" / results.MANIFEST).write_text("[")
    assert project.run().ok
    project.folder = shutil.copytree(project.folder, project.folder.with_name("copy"))
    monkeypatch.chdir(project.folder)
    assert project.run().ran == []
    assert project.run(params={"tail": "!"}).ok and project.result("lower/a") == "aaaa\n!"


def test_two_pipelines_in_one_folder_leave_each_others_results(project):
    project.shell("cat {x} > {out}")
    (project / "pipeline.py").rename(project / "other.py")
    project.load("other.py").run()
    project.cohort().run()
    assert {"work", "gather"} <= project.results().keys()


def test_a_label_stays_one_name_inside_the_folder(project):
    project.reads(a="A").pipeline("""
        @lg.step
        def work(reads: Reads) -> File:
            return lg.sh("cat {reads} > {out}")
        names = ("../up", "..", "%2E.", "é" * 200)
        pipe = lg.Pipeline([work(lg.reads("reads/a.fastq", sample=name)) for name in names])
    """).run()
    found = sorted(project.results())
    assert found[:3] == ["work/%252E.", "work/%2E.", "work/%2E.%2Fup"]
    assert found[3].startswith("work/ééé")


def test_a_single_result_may_become_a_folder_of_them_and_back(project):
    project.cohort()
    for sample in "bc":
        (project / f"reads/{sample}.fastq").unlink()
    assert project.run().ok and "lower" in project.results()
    assert project.reads(b="CC").run().ok and "lower/a" in project.results()
    (project / "reads/b.fastq").unlink()
    assert project.run().ok and sorted(project.results()) == ["gather", "lower"]


@pytest.mark.parametrize(
    ("loaded", "command"),
    [
        ('file("results/lower/a")', "cat {x}"),
        ('table("results/lower/a")', "cat {x}"),
        ('directory("results/lower")', "cat {x}/a"),
        ('file("x.txt")', "cat results/lower/a"),
    ],
)
def test_a_result_that_has_become_an_input_stays(project, loaded, command):
    project.cohort().run()
    project.shell(command + " > {out}").edit("pipeline.py", 'file("x.txt")', loaded)
    project.edit("pipeline.py", "x: File", "x: lg.Dataset")
    assert project.run().ok and project.run().ok
    assert project.result("lower/a") == project.result() == "aaaa\n"
    assert "gather" not in project.results()


def test_a_result_never_replaces_an_input(project):
    project.shell("rev < {x} > {out}").run()
    project.edit("pipeline.py", "x.txt", "results/work")
    assert "results/work is an input of this pipeline" in project.run().unwritten[0]
    assert project.result() == "tupni\n"


def test_another_pipelines_result_is_replaced_only_if_it_can_be_had_back(project, tmp_path):
    project.shell("rev < {x} > {out}")
    (project / "pipeline.py").rename(project / "other.py")
    project.load("other.py").run()
    project.shell("cat {x} > {out}")
    assert "is a result of other.py" in project.run(cache=tmp_path / "elsewhere").unwritten[0]
    assert project.result() == "tupni\n"
    assert "results of other.py were replaced" in project.run().notes[0]
    assert project.result() == "input\n"


def test_a_renamed_pipeline_withdraws_what_it_left(project):
    project.cohort().run()
    (project / "pipeline.py").rename(project / "renamed.py")
    (project / "reads/c.fastq").unlink()
    project.load("renamed.py").run()
    assert sorted(project.results()) == ["gather", "lower/a", "lower/b"]
