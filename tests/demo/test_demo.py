import json
import os
import shutil

import pytest


@pytest.fixture(params=["programs", "libraries"])
def environment(request, needs, tmp_path):
    if request.param == "programs":
        needs("minimap2", "samtools", "bcftools")
        return os.environ
    pytest.importorskip("mappy")
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/bash").symlink_to(shutil.which("bash"))
    return {**os.environ, "PATH": str(tmp_path / "bin")}


def test_the_demo_finds_the_planted_variants_and_then_reruns_only_what_changed(ligase, environment, tmp_path):
    def ran(*arguments):
        done = ligase(*arguments, "--json", env=environment)
        assert done.returncode == 0, done.stderr
        return {step["step"] for step in json.loads(done.stdout)["steps"] if step["outcome"] == "ran"}

    done = ligase("demo", "here", env=environment)
    assert done.returncode == 0, done.stderr
    planted = (tmp_path / "here/planted.tsv").read_text()
    assert (tmp_path / "here/results/summary.tsv").read_text() == planted
    assert planted.expandtabs(10) in done.stdout
    assert ran("demo", "here") == set()
    assert ran("run", "here", "--set", "threads=1") == {"align"}
    assert ran("run", "here", "--set", "min_qual=300") == {"call", "summary"}


def test_a_folder_that_is_in_use_is_left_alone(ligase, tmp_path):
    (tmp_path / "pipeline.py").write_text("mine")
    done = ligase("demo", ".")
    assert (done.returncode, os.listdir(tmp_path)) == (2, ["pipeline.py"])
    assert "Name a new or an empty folder" in done.stderr
