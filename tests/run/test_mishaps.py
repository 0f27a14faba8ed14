"""Whatever befalls a run, the next ends in the right results, with no provenance lost and no process left.

`LIGASE_TEST_KILLS` sets how many runs are killed.
"""

import os
import random
import resource
import shutil
import signal
import time

import pytest

from tests.projects import names, soon

KILLS = int(os.environ.get("LIGASE_TEST_KILLS", 9))
SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGKILL)
SAMPLES = {f"s{n}": "ACGT"[n % 4] * (n + 1) for n in range(8)}
PIPELINE = """
    @lg.step
    def bases(reads: Reads, salt: str) -> File:
        return lg.sh("printf %s {salt} > {out}; sleep 0.02; timeout 99 sed -n 2p {reads} >> {out}")

    @lg.step
    def lower(text: File) -> File:
        def write(out):
            out.write_text(text.path.read_text().lower())
        return lg.write(write)

    @lg.step
    def box(text: File) -> lg.Directory:
        return lg.sh("cp {text} {out}/one; cp {text} {out}/two")

    @lg.step
    def gather(parts: list[File]) -> File:
        return lg.sh("cat {parts} > {out}")

    parts = [lower(bases(reads, lg.param("salt", ""))) for reads in lg.samples("reads/*.fastq")]
    pipe = lg.Pipeline([*parts, *map(box, parts), gather(parts)])
"""


def expected(salt=""):
    lines = {sample: f"{salt}{bases.lower()}\n" for sample, bases in SAMPLES.items()}
    places = ("lower/{}", "box/{}/one", "box/{}/two")
    return {place.format(name): line for name, line in lines.items() for place in places} | {
        "gather": "".join(lines.values())
    }


@pytest.fixture
def cohort(project):
    return project.reads(**SAMPLES).pipeline(PIPELINE)


def keys_recorded(project):
    return {key for (key,) in project.sql("select key from produced join produced_outputs using (record)")}


def recovers(project, salt=""):
    report = project.run(params={"salt": salt})
    assert report.ok, (report.failures, report.unwritten)
    assert project.results() == expected(salt)
    assert {step.key for step in report.steps} <= keys_recorded(project)
    assert os.listdir(project / ".ligase/tmp") == []
    return report


def test_runs_killed_at_random_instants(cohort):
    chance, began = random.Random(5), time.monotonic()
    assert cohort.start("run", "-j2").wait(100) == 0
    whole, recorded, killed, number = time.monotonic() - began, set(), 0, 0
    while killed < KILLS:
        number += 1
        if chance.random() < 0.15:
            shutil.rmtree(cohort / ".ligase"), shutil.rmtree(cohort / "results")
            recorded = set()
        process, sent = cohort.start("run", "-j2", "--set", f"salt=k{number}"), SIGNALS[killed % 3]
        # From when it opens the store, since most of a run this small is Python starting.
        soon(lambda: process.poll() is not None or any((cohort / ".ligase").glob("tmp/run-*")))  # noqa: B023
        time.sleep(chance.uniform(0, whole * 0.7))
        chance.choice([os.kill, os.killpg])(process.pid, sent) if process.poll() is None else None
        _, said = process.communicate(timeout=30)
        assert process.returncode in (0, 130, -sent), said
        assert "Traceback" not in said or "ligase/run" not in said, said
        killed += process.returncode != 0
        soon(lambda: not cohort.processes(), 5)
        # Sometimes the pipeline has moved on by the next run, which must still know the killed run's files for its own.
        recovers(cohort, chance.choice([f"k{number}", f"k{number}", f"other{number}"]))
        assert recorded <= (recorded := keys_recorded(cohort))


@pytest.mark.parametrize("sent", SIGNALS)
def test_a_signal_ends_every_process_and_keeps_what_had_finished(project, tmp_path, sent):
    stubborn = f"trap '' TERM; setsid sleep 99 & timeout 99 sleep 99 & mkdir {tmp_path}/$(echo started); sleep 99"
    project.cohort().edit("pipeline.py", "cat {parts}", f"{stubborn}; cat {{parts}}")
    process = project.start("run")
    soon((tmp_path / "started").exists)
    process.send_signal(sent)
    assert process.wait(10) == (130 if sent == signal.SIGINT else -sent)
    soon(lambda: not project.processes(), 5 if sent == signal.SIGKILL else 0)
    assert names(project.cohort().run().ran) == ["gather"]


def test_killing_the_workers_too_still_ends_the_step(project, tmp_path):
    project.shell(f"mkdir {tmp_path}/$(echo $PPID).worker; sleep 99 | sleep 99 > {{out}}")
    process = project.start("run")
    soon(lambda: any(tmp_path.glob("*.worker")))
    process.send_signal(signal.SIGSTOP)
    os.kill(int(next(tmp_path.glob("*.worker")).stem), signal.SIGKILL)
    process.kill()
    soon(lambda: not project.processes(), 5)


def test_a_lost_worker_fails_only_its_step_and_is_retried(project, tmp_path):
    project.shell(
        f"if mkdir {tmp_path}/$(echo once); then kill -9 $PPID; sleep 99; fi; cat {{x}} > {{out}}", "retries=1"
    )
    assert project.run().ok


def test_two_runs_at_once_share_the_work(cohort):
    runs = [cohort.start("run", "-j2", "--json") for _ in range(2)]
    said = [run.communicate(timeout=100) for run in runs]
    assert [run.returncode for run in runs] == [0, 0], said
    assert sum(out.count('"outcome": "ran"') for out, _ in said) == 25
    assert recovers(cohort).ran == []


@pytest.mark.parametrize("limit", [300, 30_000, 60_000, 150_000])
def test_a_disk_that_takes_no_more(cohort, limit):
    full = cohort.start("run", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)))
    _, said = full.communicate(timeout=100)
    assert full.returncode in (1, 2) and "error: " in said
    assert "Traceback" not in said and "fault in Ligase" not in said
    recovers(cohort)


@pytest.mark.parametrize("harm", ["same size and time", "cut short", "deleted"])
def test_a_damaged_object_is_made_again(cohort, harm):
    recovers(cohort)
    for path in (path for path in (cohort / ".ligase/objects").rglob("*") if path.is_file()):
        before = path.stat()
        path.chmod(0o644)
        path.unlink() if harm == "deleted" else path.write_bytes(b"x" * before.st_size * (harm != "cut short"))
        if path.exists():
            os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    shutil.rmtree(cohort / "results")
    assert len(recovers(cohort).ran) == 25


@pytest.mark.parametrize("seed", range(4))
def test_a_corrupt_cache_database_starts_again(cohort, seed):
    assert cohort.start("run").wait(100) == 0
    path, chance, recorded = cohort / ".ligase/cache.sqlite", random.Random(seed), keys_recorded(cohort)
    data = bytearray(path.read_bytes())
    if seed < 2:
        data = [b"no database" * 999, data[: len(data) // 2]][seed]
    else:
        for _ in range(40 * seed):
            data[chance.randrange(100, len(data))] ^= 1 << chance.randrange(8)
    path.write_bytes(data)
    recovers(cohort)
    assert keys_recorded(cohort) == recorded
    assert recovers(cohort).ran == []
