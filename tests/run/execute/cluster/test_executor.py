import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from ligase.errors import UsageError
from tests.clusters import QUIET, cluster_in
from tests.projects import soon
from tests.servers import free_ports

SAYS_WORKER = "$(printenv WOR''KER)"  # spelt so that no key holds it
# Once it has connected, a client that loses its scheduler does not spend ten seconds looking for it.
IMPATIENT = """
from ligase.run.execute.cluster import line
def connect(cluster, connect=line._connect):
    client, is_ours = connect(cluster)
    client._timeout = 0.5
    return client, is_ours
line._connect = connect
"""


def unkeyed(path):
    """A path, spelt so that no key holds what is there."""
    return f"/$(echo {str(path)[1:]})"


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def hangs_once(tmp_path):
    """A command that, the first time, starts a job and a daemon, says where, and waits."""
    mark = unkeyed(tmp_path / "began")
    said = f"echo {SAYS_WORKER} $$ $job $! > {mark}.part; mv {mark}.part {mark}"
    return f"if [ ! -e {mark} ]; then sleep 600 & job=$!; setsid sleep 600 & {said}; wait $job; fi"


def began(tmp_path):
    soon((tmp_path / "began").exists, 60)
    worker, *pids = (tmp_path / "began").read_text().split()
    assert all(map(is_alive, pids))
    return worker, pids


def test_the_digests_are_one_machines_although_a_worker_is_killed(project, tmp_path, bucket):
    project.write("ligase.toml", f'[store]\nurl = "{bucket}"\n')
    project.pipeline(f"""
        @lg.step
        def draw(n: int) -> File:
            return lg.sh({f"if [ {{n}} = 40 ]; then {hangs_once(tmp_path)}; fi; seq {{n}} > {{out}}"!r})

        @lg.step
        def total(numbers: File) -> File:
            def write(out):
                out.write_text(f"{{sum(map(int, numbers.path.read_text().split()))}}\\n")
            return lg.write(write)

        @lg.step
        def gather(parts: list[File]) -> File:
            return lg.sh("cat {{parts}} > {{out}}")

        pipe = lg.Pipeline([gather([total(draw(n)) for n in range(100)])])
    """)
    with cluster_in(tmp_path) as cluster:
        cluster.add("one")
        cluster.add("two")
        run = project.start("run", "--json", "--dask", cluster.ready().address)
        worker, pids = began(tmp_path)
        cluster.kill(worker)
        output, said = run.communicate(timeout=200)
    assert run.returncode == 0, said
    assert "was lost" in said
    assert not any(map(is_alive, pids))
    there = json.loads(output)["steps"]
    project.write("ligase.toml", "")
    here = project.json("run", "--cache", str(tmp_path / "cache"), "--results", str(tmp_path / "results"))["steps"]
    assert [step["outcome"] for step in there + here] == ["ran"] * 402
    assert {s["key"]: s["canonical"] for s in there} == {s["key"]: s["canonical"] for s in here}
    assert project.result("gather").split()[-1] == "4950"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=["interrupted", "killed"])
def test_steps_end_with_the_run(project, cluster, tmp_path, number):
    run = project.shell(hangs_once(tmp_path) + "; echo > {out}").start("run", "--dask", cluster.address)
    _, pids = began(tmp_path)
    run.send_signal(number)
    assert "Traceback" not in run.communicate(timeout=60)[1]
    if number == signal.SIGINT:
        assert (run.returncode in (130, -number), any(map(is_alive, pids))) == (True, False)
    soon(lambda: not any(map(is_alive, pids)))


def test_a_timeout_ends_the_step_and_a_retry_follows(project, cluster, tmp_path):
    assert "timeout of 0.5 s" in project.shell("sleep 600 > {out}", "timeout=0.5").error(executor=cluster.client)
    command = f"if mkdir {unkeyed(tmp_path / 'tried')}; then false; fi; echo > {{out}}"
    assert project.shell(command, "retries=1").run(executor=cluster.client).ok


def test_a_batch_system_that_ends_the_job_does_not_fail_the_step(project, cluster, tmp_path):
    run = project.shell(hangs_once(tmp_path) + "; echo > {out}").start("run", "--dask", cluster.address)
    _, [shell, *_] = began(tmp_path)
    deputy = Path(f"/proc/{shell}/stat").read_text().rpartition(")")[2].split()[1]
    os.killpg(int(shell), signal.SIGTERM)
    os.kill(int(deputy), signal.SIGTERM)
    assert "was lost" in run.communicate(timeout=60)[1]
    assert run.returncode == 0


@pytest.mark.parametrize(
    ("options", "cores"),
    [("", 2), ("memory='3G'", 1), ("", 16), ("memory='1T'", 1)],
)
def test_steps_that_do_not_fit_together_take_turns_where_they_fit(project, cluster, tmp_path, options, cores):
    turn = unkeyed(tmp_path / "turn")
    command = f"mkdir {turn}; sleep 0.1; rmdir {turn}; echo {SAYS_WORKER} {{cores}} > {{out}}"
    project.pipeline(f"""
        @lg.step({options})
        def work(n: int, cores: lg.Cores = {cores}) -> File:
            return lg.sh({command!r})
        pipe = lg.Pipeline([work(n) for n in range(3)])
    """)
    assert project.run(None, executor=cluster.client).ok
    assert list(project.results().values()) == [f"large {min(cores, 3)}\n"] * 3


def test_every_core_of_the_cluster_is_used_at_once(project, cluster, tmp_path):
    here = unkeyed(tmp_path / "here")
    command = f"touch {here}{{n}}; until [ $(ls {here}* | wc -l) = 4 ]; do sleep 0.02; done; echo > {{out}}"
    project.pipeline(f"""
        @lg.step(timeout=20)
        def work(n: int) -> File:
            return lg.sh({command!r})
        pipe = lg.Pipeline([work(n) for n in range(4)])
    """)
    assert project.run(None, executor=cluster.client).ok


def test_a_step_that_keeps_losing_its_worker_fails(project, cluster, monkeypatch):
    monkeypatch.setattr("ligase.run.execute.cluster.executor._DOUBT", 0)
    error = project.shell("kill $PPID; false > {out}").error(executor=cluster.client)
    assert "4 Dask workers were lost while they ran it" in error


def test_a_store_that_is_down_fails_the_steps_and_says_so(project, cluster, tmp_path):
    (tmp_path / "store").write_text("no folder")
    assert f"the shared store {tmp_path}/store" in project.shell("cat {x} > {out}").error(executor=cluster.client)
    (tmp_path / "store").unlink()
    assert project.run(executor=cluster.client).ran


def test_a_lost_scheduler_ends_the_run_and_its_steps(project, tmp_path):
    with cluster_in(tmp_path) as cluster:
        cluster.add("one")
        cluster.ready().client.write_scheduler_file(str(project / "dask.json"))
        project.shell(hangs_once(tmp_path) + "; echo > {out}").edit("pipeline.py", "pipe =", IMPATIENT + "pipe =")
        run = project.start("run", "--dask", "dask.json")
        _, pids = began(tmp_path)
        cluster.scheduler.close()
        said = run.communicate(timeout=100)[1]
        soon(lambda: not any(map(is_alive, pids)))
    assert (run.returncode, "Traceback" in said) == (1, False), said
    assert "the connection to Dask's scheduler was lost" in said


def test_an_adaptive_cluster_that_sees_the_project_needs_no_store(project):
    distributed = pytest.importorskip("distributed")
    project.write("ligase.toml", "")
    options = {"host": "127.0.0.1", "worker_dashboard_address": "127.0.0.1:0", "scheduler_kwargs": QUIET}
    with distributed.LocalCluster(n_workers=0, threads_per_worker=2, dashboard_address=None, **options) as cluster:
        cluster.adapt(maximum=1, interval="100ms", wait_count=50)
        assert project.cohort().run(None, executor=cluster).ok
    assert project.result("gather") == "aaaa\ncccc\ngggg\n"
    assert len(project.run().cached) == 7


def test_what_is_no_cluster_is_refused_unless_there_is_nothing_to_do(project, monkeypatch):
    monkeypatch.setattr("ligase.run.execute.cluster.line._CONNECTING", 0.3)
    project.shell("cat {x} > {out}")
    with pytest.raises(UsageError, match="cannot reach a Dask scheduler at"):
        project.run(executor=f"127.0.0.1:{free_ports(1)[0]}")
    with pytest.raises(UsageError, match="there is no scheduler file"):
        project.run(executor="dask.json")
    with pytest.raises(UsageError, match="takes a Dask client"):
        project.run(executor=4)
    assert project.run().ok
    assert project.run(executor="dask.json").cached


def test_without_the_extra_the_command_says_what_to_install(project):
    project.shell("cat {x} > {out}")
    code = "import sys; sys.modules.update(cloudpickle=None, cryptography=None, distributed=None); "
    code += "from ligase.cli.main import script; script()"
    done = subprocess.run([sys.executable, "-c", code, "run", "--dask", "dask.json"], capture_output=True, text=True)
    assert "needs the `cluster` extra" in done.stderr
