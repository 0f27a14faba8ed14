"""Real Dask clusters on loopback, each worker a process of its own, as on a machine of its own."""

import contextlib
import os
import signal
import subprocess
import sys

import pytest

from tests.projects import MARK, soon

QUIET = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
_WORKER = [sys.executable, "-m", "distributed.cli.dask_worker", "--no-nanny", "--no-dashboard", "--host=127.0.0.1"]
_WORKER += ["--dashboard-address=127.0.0.1:0"]


class Cluster:
    """Its workers cannot see into `hidden`, which is where the tests' projects and their caches are."""

    def __init__(self, folder):
        from distributed import Client, LocalCluster

        self.folder, self.hidden = folder, folder / "hidden"
        self.hidden.mkdir()
        self.workers = {}
        self.scheduler = LocalCluster(host="127.0.0.1", n_workers=0, dashboard_address=None, scheduler_kwargs=QUIET)
        self.address = self.scheduler.scheduler_address
        self.client = Client(self.address, set_as_default=False)

    def add(self, name, *, cores=2, memory="4GiB", blind=True, **variables):
        hide = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', self.hidden] if blind else []
        options = [f"--name={name}", f"--nthreads={cores}", f"--memory-limit={memory}"]
        variables = {**os.environ, MARK: str(self.folder), "WORKER": name, **variables}
        with open(self.folder / f"{name}.log", "a") as log:
            command = [*hide, *_WORKER, *options, f"--local-directory={self.folder / name}", self.address]
            self.workers[name] = subprocess.Popen(command, cwd=self.folder, env=variables, stdout=log, stderr=log)

    def ready(self):
        def names():
            return {each["name"] for each in self.client.scheduler_info(n_workers=-1)["workers"].values()}

        soon(lambda: names() == self.workers.keys(), 90)
        return self

    def kill(self, name):
        worker = self.workers.pop(name)
        worker.send_signal(signal.SIGKILL)
        worker.wait()

    def close(self):
        for name in list(self.workers):
            self.kill(name)
        self.client.close()
        self.scheduler.close()


@contextlib.contextmanager
def cluster_in(folder):
    pytest.importorskip("distributed")
    if sys.platform != "linux" or subprocess.run(["unshare", "-rm", "true"], capture_output=True).returncode:
        pytest.skip("hiding the project from the workers needs Linux, and user namespaces")
    with contextlib.closing(Cluster(folder)) as cluster:
        yield cluster
