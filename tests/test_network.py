"""The fence is tried with no packet for another host: by raising its events, and with a server of the test's own."""

import os
import socket
import subprocess
import sys

import pytest

from tests import network
from tests.fetch import fence


@pytest.mark.parametrize("event", ["socket.getaddrinfo", "socket.gethostbyname"])
def test_python_may_not_look_up_another_host_here_or_in_a_child(event):
    sys.audit(event, "localhost", 443)
    with pytest.raises(fence.Trespass):
        sys.audit(event, "elsewhere.invalid", 443)
    script = f"import sys; sys.audit({event!r}, 'elsewhere.invalid', 443)"
    assert b"not one of its own servers" in subprocess.run([sys.executable, "-c", script], capture_output=True).stderr


def test_other_programs_are_sent_to_a_proxy_that_forwards_nothing(needs):
    needs("curl")
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"127.0.0.1:{server.getsockname()[1]}"
        with_no_exceptions = os.environ | {"no_proxy": "", "NO_PROXY": ""}
        assert subprocess.run(["curl", "-qsm20", f"https://{address}/"], env=with_no_exceptions).returncode
    assert network.calls.pop().startswith(f"CONNECT {address}")
