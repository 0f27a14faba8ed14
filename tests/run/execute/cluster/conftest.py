import itertools
import os

import pytest

from ligase import settings
from tests.clusters import cluster_in
from tests.projects import project as plain_project  # noqa: F401

_numbers = itertools.count()


@pytest.fixture(scope="session")
def _cluster(tmp_path_factory):
    with cluster_in(tmp_path_factory.mktemp("dask")) as cluster:
        (cluster.folder / "bin").mkdir()
        yield cluster


@pytest.fixture
def cluster(_cluster):
    """Two workers that see neither the project nor its cache. They have programs of their own in `bin`."""
    wanted = {"small": {"cores": 1, "memory": "1GiB"}, "large": {"cores": 3, "memory": "4GiB"}}
    for name in _cluster.workers.keys() - wanted.keys():
        _cluster.kill(name)
    for name in wanted.keys() - _cluster.workers.keys():
        _cluster.add(name, **wanted[name], PATH=f"{_cluster.folder}/bin:{os.environ['PATH']}", ONLY_THERE="1")
    yield _cluster.ready()
    for program in (_cluster.folder / "bin").iterdir():
        program.unlink()


@pytest.fixture
def project(plain_project, _cluster, tmp_path, monkeypatch):  # noqa: F811
    """One that the cluster's workers cannot see, with a store that they can."""
    plain_project.folder = _cluster.hidden / str(next(_numbers)) / "project"
    plain_project.write("ligase.toml", f'[store]\nurl = "{tmp_path}/store"\n')
    monkeypatch.chdir(plain_project.folder)
    monkeypatch.syspath_prepend(plain_project.folder)
    settings.configure()
    return plain_project
