"""The recipes of docs/clusters.md, on a real Slurm."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests import manual
from tests.clusters import QUIET
from tests.projects import soon


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    (tmp_path / "project").mkdir()
    assert manual.follow("docs/clusters.md", tmp_path / "project") == 4
    return tmp_path / "project"


def test_the_array_script(folder, slurm, ligase):
    assert slurm.wait(slurm.submit("workers.sh", cwd=folder)) == [0] * 4
    steps = json.loads(ligase("run", "--json", cwd=folder).stdout)["steps"]
    assert [step["outcome"] for step in steps] == ["cached"] * 21
    assert (folder / "results/total").read_text() == "1540\n"


def test_the_dask_recipe(folder, slurm, tmp_path, monkeypatch):
    pytest.importorskip("dask_jobqueue")
    on_loopback = {
        "scheduler-options": {"host": "127.0.0.1", **QUIET},
        "worker-extra-args": ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"],
        "local-directory": str(tmp_path / "local"),
    }
    (tmp_path / "dask.yaml").write_text(json.dumps({"jobqueue": {"slurm": on_loopback}}))
    monkeypatch.setenv("DASK_CONFIG", str(tmp_path / "dask.yaml"))
    subprocess.run([sys.executable, "on_dask.py"], cwd=folder, check=True, timeout=150)
    assert (folder / "results/total").read_text() == "1540\n"
    assert len(list((folder / ".ligase/objects").glob("*/*"))) == 1
    soon(lambda: not slurm.queue())
