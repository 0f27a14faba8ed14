"""`ligase run --worker`, in processes of its own and under a real Slurm."""

import json
import os
import re
import shutil
import signal
import sys
import time
from collections import Counter
from pathlib import Path

import pytest

from ligase.cli.main import main
from ligase.run.budget import available_memory
from ligase.run.request import Worker
from ligase.store.shared import Shared
from ligase.units import available_cores
from tests import manual
from tests.projects import soon

ARRAY = """\
#!/bin/bash
#SBATCH --array=1-4
#SBATCH --cpus-per-task=1
ligase run --worker="$SLURM_ARRAY_JOB_ID-$SLURM_ARRAY_TASK_ID" --lease 2m
"""
# Each step signs a register. One that finds the file `trap` takes it, and stays until it is killed or let go.
CHAINS = """
    @lg.step
    def link(text: File, name: str) -> File:
        return lg.sh('''
            echo {name} >> FOLDER/register
            if [ {name} = 0.0 ] && mv FOLDER/trap FOLDER/sprung 2> /dev/null; then
                until [ -e FOLDER/go ]; do sleep 0.05; done
            fi
            sleep $(cat FOLDER/pause); (cat {text}; echo {name}) > {out}''')

    ends = []
    for chain in range(lg.param("chains", 1)):
        text = lg.file("x.txt")
        for place in range(lg.param("length", 1)):
            text = link(text, f"{chain}.{place}")
        ends.append(text)
    pipe = lg.Pipeline(ends)
"""


@pytest.fixture
def chains(project, tmp_path):
    def make(count, length, store=tmp_path / "store", pause=0.0, trap=False):
        project.write("x.txt", "input\n")
        project.write("ligase.toml", f'[store]\nurl = "{store}"\n[params]\nchains = {count}\nlength = {length}\n')
        # By way of a command, so that the register is not taken for a file that the step reads.
        project.pipeline(CHAINS.replace("FOLDER", f"$(dirname {tmp_path}/none)"))
        (tmp_path / "pause").write_text(str(pause))
        if trap:
            (tmp_path / "trap").touch()
        return lambda: (tmp_path / "register").read_text().split()

    return make


def report_of(process):
    out, err = process.communicate(timeout=100)
    assert process.returncode == 0, err
    return json.loads(out)


def test_four_workers_of_a_slurm_array_share_200_steps_and_survive_one_being_killed(
    project, chains, slurm, bucket, tmp_path, monkeypatch
):
    register = chains(50, 4, bucket, pause=0.02, trap=True)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    project.write("workers.sh", ARRAY.replace("--lease 2m", "--lease 4s --json > report.$SLURM_ARRAY_TASK_ID"))
    job = slurm.submit("workers.sh", cwd=project.folder)
    soon((tmp_path / "sprung").exists, 90)
    victim = Shared(bucket).row("leases", f"{project.load().plan().steps[0].key}/0")["holder"]
    holder = (project / f".ligase/workers/{victim}/worker").read_text()
    os.kill(int(holder.split()[3]), signal.SIGKILL)
    assert sorted(map(bool, slurm.wait(job))) == [False, False, False, True]

    done = Counter(register())
    assert len(done) == 200 and done["0.0"] == 2 and done.total() - 200 <= 4
    reports = [json.loads(text) for path in project.folder.glob("report.*") if (text := path.read_text())]
    assert [len(report["steps"]) for report in reports] == [200] * 3
    assert sum(any(step["outcome"] == "ran" for step in report["steps"]) for report in reports) == 3
    assert any(f"taken over from worker {victim}" in note for report in reports for note in report["notes"])
    assert not (project / "results").exists()
    assert project.json("store", "status")["shared"]["steps"] == 200

    collected = project.run()
    assert (collected.ran, collected.store.fetched[0]) == ([], 50)
    (tmp_path / "pause").write_text("0")
    project.edit("ligase.toml", f'url = "{bucket}"', "")
    lone = Path(tmp_path / "lone")
    alone = project.json("run", "--cache", lone, "--results", lone / "results")["steps"]
    assert [(s["outcome"], s["canonical"]) for s in alone] == [("ran", s.canonical) for s in collected.steps]


def test_a_step_that_outlasts_its_lease_is_left_to_the_worker_that_renews_it(project, chains, tmp_path):
    register = chains(1, 1, trap=True)
    first = project.start("run", "--worker=first", "--lease=3", "--json")
    soon((tmp_path / "sprung").exists)
    second = project.start("run", "--worker", "--json")
    assert "worker first has it" in second.stderr.readline()
    [path] = (tmp_path / "store").glob("rows/1/leases/*/[0-9a-f]*")

    def until():
        return json.loads(path.read_text().splitlines()[0])["value"]["until"]

    began = until()
    soon(lambda: until() > began + 3)
    (tmp_path / "go").touch()
    assert [report_of(each)["steps"][0]["outcome"] for each in (first, second)] == ["ran", "cached"]
    assert len(register()) == 1
    assert {path.name.rpartition("-")[2] for path in (project / ".ligase/workers").iterdir()} == {
        "first",
        str(second.pid),
    }


def test_a_worker_that_is_told_to_stop_gives_up_its_leases(project, chains, tmp_path):
    chains(1, 1, trap=True)
    first = project.start("run", "--worker=first", "--lease=1h")
    soon((tmp_path / "sprung").exists)
    first.terminate()
    assert first.wait(60) == -signal.SIGTERM
    report = report_of(project.start("run", "--worker=first", "--json"))
    assert (report["steps"][0]["outcome"], report["notes"]) == ("ran", [])


def test_a_failed_step_is_handed_back_at_once(project, tmp_path):
    project.shell("cat {x} > {out}; exit 3")
    for name in "abc":  # each begins after the others' failures, as it would once their cause was mended
        [failure] = project.run(store=tmp_path / "store", cache=name, worker=Worker(name, 3600)).failures
        assert "status 3" in failure.error


def test_a_step_that_has_failed_on_two_workers_is_not_tried_by_the_rest(project, chains, tmp_path):
    chains(1, 1)
    key, store = project.load().plan().steps[0].key, Shared(str(tmp_path / "store"))
    for generation, name in enumerate("ab"):
        lease = {"holder": name, "token": "", "seconds": 9, "until": 0, "failed": time.time() + 600}
        store.create("leases", f"{key}/{generation}", lease)
    assert project.error(worker=Worker("c")).startswith("it failed on workers a and b")


def test_workers_hash_a_large_input_once_between_them_until_it_changes(project, tmp_path):
    def hashed(name):
        report = project.run(store=tmp_path / "store", cache=name, worker=Worker(name))
        return report.hashed, report.steps[0].fetch()[0].read_text()

    project.shell("head -c 1 {x} > {out}").write("x.txt", "a" * 300_000)
    assert [hashed("one"), hashed("two")] == [(1, "a"), (0, "a")]
    project.write("x.txt", "b" * 300_000)
    assert hashed("three") == (1, "b")


def test_a_step_that_is_keyed_by_its_job_is_refused_rather_than_run_by_every_worker(project, tmp_path, monkeypatch):
    monkeypatch.setenv("SLURM_JOB_ID", "7")
    project.shell("echo $SLURM_JOB_ID > {out}")
    assert project.error(store=tmp_path / "store", worker=Worker("a")).startswith("it reads $SLURM_JOB_ID")


def test_a_lapsed_lease_waits_until_there_is_no_other_work(project, chains, tmp_path):
    register = chains(6, 1)
    key = project.load().plan().steps[0].key
    Shared(str(tmp_path / "store")).create("leases", f"{key}/0", {"holder": "x", "token": "", "seconds": 9, "until": 1})
    report = project.run(1, worker=Worker("idle"))
    assert register()[-1] == "0.0" and len(report.store.taken_over) == 1


def test_a_worker_that_finds_step_after_step_done_settles_them_all(project, chains, tmp_path):
    register = chains(40, 1, trap=True)
    first = project.start("run", "--worker=first", "--jobs=1", "--json")
    soon((tmp_path / "sprung").exists)
    second = project.start("run", "--worker=second", "--json")
    soon(lambda: len(register()) == 40)
    (tmp_path / "go").touch()
    assert [len(report_of(each)["steps"]) for each in (first, second)] == [40, 40] and len(register()) == 40


def test_requests_per_step_do_not_grow_with_the_pipeline(project, chains, tmp_path):
    def per_step(count):
        chains(count, 2, tmp_path / f"store{count}")
        tally = project.run(1, cache=f"cache{count}", worker=Worker("only")).store
        return (tally.reads + tally.writes - 2) / (2 * count)  # less its greeting

    assert per_step(3) == per_step(30) == 6


def test_a_second_worker_in_one_cache_is_refused_and_a_dead_one_leaves_no_lock(project, chains, tmp_path):
    chains(1, 1, trap=True)
    first = project.start("run", "--worker=first", "--cache=one", "--lease=1")
    soon((tmp_path / "sprung").exists)
    second = project.start("run", "--worker=second", "--cache=one")
    assert f"in use by worker first (process {first.pid} on " in second.communicate(timeout=60)[1]
    first.kill()
    first.wait()
    assert report_of(project.start("run", "--worker=second", "--cache=one", "--json"))["store"]["taken_over"]


@pytest.mark.parametrize(
    ("words", "told"),
    [
        ("--worker", "through a shared store, and there is none"),
        ("--worker --store nowhere/store", "a worker needs its store, and the shared store"),
        ("--worker --store s --force", "cannot be forced"),
        ("--worker --store s --results r", "writes no results"),
        ("--worker --dask 127.0.0.1:1", "Choose one"),
        ("--worker=../x", "a worker's name is"),
        ("--worker=", "a worker's name is"),
        ("--worker w1", "write --worker=w1"),
        ("--worker --lease soon", "--lease takes a time"),
        ("--worker --lease 0", "--lease takes a time"),
        ("--worker --lease 10000000", "--lease takes a time"),
        ("--lease 5m", "--lease is for a worker"),
    ],
)
def test_a_worker_that_cannot_be_meant_is_refused_before_anything_runs(project, capsys, words, told):
    project.shell("cat {x} > {out}")
    assert main(["run", *words.split()]) == 2
    assert told in capsys.readouterr().err and not list(project.folder.rglob("objects"))


def test_a_slurm_allocation_limits_the_cores_and_the_memory(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(64)))
    monkeypatch.setenv("SLURM_CPUS_ON_NODE", "8")
    assert available_cores() == 8
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "2")
    assert available_cores() == 2
    monkeypatch.setenv("SLURM_MEM_PER_CPU", "100")
    assert available_memory() == 200 << 20


def test_gc_deletes_a_worker_s_cache_only_when_nothing_would_be_lost(project, chains, tmp_path, capsys):
    def left_by(*words):
        assert main(["store", "gc", *words]) == 0
        return sorted(path.name for path in (project / ".ligase/workers").iterdir())

    chains(1, 2)
    every = ["afar", "first", "rescuer", "second"]
    assert project.start("run", "--worker=first").wait(60) == 0
    for name in ("afar", "rescuer", "second"):
        shutil.copytree(project / ".ligase/workers/first", project / ".ligase/workers" / name)
    project.write(".ligase/workers/afar/worker", "worker afar (process 1 on another-node)")
    project.write(".ligase/workers/rescuer/rescued/x.txt", "the only copy")
    assert left_by("--dry-run") == left_by("--store", str(tmp_path / "not/mounted")) == every

    shutil.rmtree(tmp_path / "store")
    assert left_by("--store", str(tmp_path / "store")) == every
    assert "Try `ligase store push` first" in capsys.readouterr().out
    assert main(["store", "push"]) == 0
    assert re.fullmatch(r"Published 2 steps .* It had 0 already.\n", capsys.readouterr().out)
    assert left_by() == ["afar", "rescuer"] and project.run().ran == []


def test_gc_needs_no_store_to_delete_the_cache_of_a_worker_that_was_refused(project):
    project.shell("cat {x} > {out}").run()
    assert project.start("run", "--worker", "--store=nowhere/store").wait(60) == 2
    assert main(["store", "gc"]) == 0 and not list((project / ".ligase/workers").iterdir())


def test_the_manual_s_example(tmp_path):
    assert manual.follow("docs/workers.md", tmp_path) == 2
