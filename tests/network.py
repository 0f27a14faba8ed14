"""Keeps every test, and whatever it starts, from reaching another host.

Python is stopped by `fetch/fence.py`. What it cannot see, such as htslib, obstore and curl, is given a proxy that
forwards nothing, and a call on that proxy fails the test.
"""

import os
import shutil
import socketserver
import tempfile
import threading

import pytest

from tests.fetch import fence

_OWN = "127.0.0.1,localhost,::1"

calls = []
"""The first line of each request that the proxy has had, since the last test ended."""

_outside = {name: value for name, value in os.environ.items() if name.lower().endswith("_proxy")}


class _Refusal(socketserver.StreamRequestHandler):
    def handle(self):
        calls.append(self.rfile.readline().decode(errors="replace").strip())
        self.wfile.write(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")


def pytest_collection(session):
    """Before any test is imported, since some copy the environment then."""
    site = tempfile.mkdtemp(prefix="ligase-fence-")
    session.config.add_cleanup(lambda: shutil.rmtree(site))
    shutil.copy(fence.__file__, f"{site}/sitecustomize.py")
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [site, os.environ.get("PYTHONPATH")]))
    proxy = socketserver.TCPServer(("127.0.0.1", 0), _Refusal)
    threading.Thread(target=proxy.serve_forever, args=(None,), daemon=True).start()
    url = f"http://127.0.0.1:{proxy.server_address[1]}"
    for scheme in ("http", "https", "ftp", "all", "no"):
        os.environ[f"{scheme}_proxy"] = os.environ[f"{scheme.upper()}_PROXY"] = _OWN if scheme == "no" else url


@pytest.fixture(autouse=True)
def _no_other_host():
    yield
    made, calls[:] = calls[:], []
    assert not made, "a program that the test started reached for another host"


@pytest.fixture
def conda_forge(monkeypatch):
    """Lets micromamba out, by the machine's own proxy if it has one. Python stays fenced."""
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    for name, value in _outside.items():
        monkeypatch.setenv(name, value)
