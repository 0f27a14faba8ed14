"""A worker that differs from what the key holds yields nothing under that key."""

import os
import sys

import pytest

from tests.clusters import cluster_in


def program(folder, name, text):
    folder.mkdir(exist_ok=True)
    (folder / name).write_text(f"#!/bin/sh\necho {text}\n")
    (folder / name).chmod(0o755)


def refusal(project, cluster):
    error = project.error(jobs=None, executor=cluster.client)
    assert "no Dask worker can run it" in error
    assert not project.sql("select * from produced")
    return error


@pytest.fixture
def own_bin(project, monkeypatch):
    folder = project.folder.with_name("bin")
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
    return folder


def test_another_version_of_a_tool(project, cluster, own_bin):
    program(own_bin, "samtools", "samtools 1.1")
    program(cluster.folder / "bin", "samtools", "samtools 1.2")
    error = refusal(project.shell("samtools > {out}", "tool='samtools'"), cluster)
    assert "it has samtools 1.2" in error
    assert "this machine has 1.1" in error


def test_another_copy_of_a_program_that_is_not_declared(project, cluster, own_bin):
    program(own_bin, "labtool", "ours")
    project.shell("labtool > {out}")
    assert "it lacks the tool labtool" in refusal(project, cluster)
    program(cluster.folder / "bin", "labtool", "theirs")
    assert "it has labtool #" in refusal(project, cluster)
    program(cluster.folder / "bin", "labtool", "ours")
    assert project.run(None, executor=cluster.client).ok


@pytest.mark.parametrize("word", ["labtool", "{name}"])
def test_a_program_that_only_the_worker_has(project, cluster, word):
    program(cluster.folder / "bin", "labtool", "theirs")
    project.shell(word + " > {out}").edit("pipeline.py", "x: File", "x: File, name: str = 'labtool'")
    assert "it has the tool labtool, which the step names and this machine lacks" in refusal(project, cluster)


def test_a_file_outside_the_project_must_be_there_and_the_same(project, cluster, tmp_path):
    hidden = project.write("../database.txt", "ours").resolve()
    assert f"it lacks the file {hidden}" in refusal(project.shell(f"cat {hidden} > {{out}}"), cluster)
    (tmp_path / "database.txt").write_text("shared")
    assert project.shell(f"cat {tmp_path}/database.txt > {{out}}").run(None, executor=cluster.client).ok


def test_no_store_and_no_shared_cache(project, cluster):
    project.write("ligase.toml", "")
    assert "Give the run a shared store" in refusal(project.shell("cat {x} > {out}"), cluster)


def test_a_folder_that_is_not_the_same_store_there(project, cluster):
    project.write("ligase.toml", f'[store]\nurl = "{cluster.hidden}/store"\n')
    assert "Is that the same store there?" in refusal(project.shell("cat {x} > {out}"), cluster)


def package(site, version):
    (site / f"labkit-{version}.dist-info").mkdir(parents=True)
    (site / f"labkit-{version}.dist-info/METADATA").write_text(f"Name: labkit\nVersion: {version}\n")
    (site / f"labkit-{version}.dist-info/top_level.txt").write_text("labkit\n")
    (site / "labkit.py").write_text(f"VERSION = {version}\n")
    return str(site)


def test_only_the_worker_with_the_same_packages_and_engine_is_used(project, tmp_path, monkeypatch):
    ours = package(tmp_path / "one/site-packages", 1)
    monkeypatch.syspath_prepend(ours)
    project.pipeline("""
        @lg.step
        def work(n: int) -> File:
            def write(out):
                import labkit
                out.write_text(f"{labkit.VERSION}")
            return lg.write(write)
        pipe = lg.Pipeline([work(n) for n in range(6)])
    """)
    with cluster_in(tmp_path) as cluster:
        cluster.add("newer", PYTHONPATH=package(tmp_path / "two/site-packages", 2))
        cluster.add("built", PYTHONPATH=ours, LIGASE_GIT_DESCRIBE="0ddba11")
        cluster.ready()
        errors = {failure.error for failure in project.run(None, executor=cluster.client).failures}
        assert all("it has labkit 2, and this machine has 1" in each and "g0ddba11" in each for each in errors)
        assert errors
        cluster.add("same", cores=1, PYTHONPATH=ours)
        assert project.run(None, executor=cluster.ready().client).ok
    assert list(project.results().values()) == ["1"] * 6
    assert "labkit" not in sys.modules


def test_an_environment_is_used_where_it_lies_and_must_hold_the_same(project, cluster, tmp_path):
    for prefix in (tmp_path / "env", project / "env"):
        (prefix / "conda-meta").mkdir(parents=True)
        (prefix / "conda-meta/labtool-1.0-0.json").write_text("{}")
        program(prefix / "bin", "labtool", "from the environment")
    assert "env='env'" in refusal(project.shell("labtool > {out}", "env='env'"), cluster)
    assert project.shell("labtool > {out}", f"env='{tmp_path}/env'").run(None, executor=cluster.client).ok
    assert project.result() == "from the environment\n"


def test_an_environment_is_made_on_the_worker_from_its_file(project, cluster, own_bin):
    for folder, version in ((own_bin, 1), (cluster.folder / "bin", 2)):
        made = f'; mkdir -p "$4/conda-meta"; grep -q labtool "$6" && touch "$4/conda-meta/labtool-{version}-0.json"'
        program(folder, "micromamba", made)
    project.write("env.yml", "dependencies: [labtool]\n")
    project.shell("ls $(printenv CONDA_PRE''FIX)/conda-meta > {out}", "env='env.yml'")
    assert "the conda environment is not the same there as here" in refusal(project, cluster)
    program(cluster.folder / "bin", "micromamba", made.replace("-2-", "-1-"))
    project.write("env.yml", "dependencies: [labtool=1]\n")
    assert project.run(None, executor=cluster.client).ok
    assert project.result() == "labtool-1-0.json\n"
