"""A lookup of another host, or a connection to one, fails before it is made.

While a variable lists ports, so does one of anything but those, on 127.0.0.1. This file is also the `sitecustomize` of
each Python process that a test starts.
"""

import os
import sys

PORTS = "LIGASE_TEST_PORTS"

_OWN = (None, "", "127.0.0.1", "::1", "localhost", os.uname().nodename, os.uname().nodename.partition(".")[0])
_ADDRESS = {
    "socket.connect": lambda arguments: arguments[1],
    "socket.sendto": lambda arguments: arguments[1],
    "socket.getaddrinfo": lambda arguments: arguments,
    "socket.gethostbyname": lambda arguments: (*arguments, None),
}
_DATAGRAM = 2  # not imported, as tests look at which modules a process has loaded


class Trespass(BaseException):
    """No `Exception`, so that nothing retries it or words it as a fault of the network."""


def check(event, arguments):
    if event not in _ADDRESS or not isinstance(address := _ADDRESS[event](arguments), tuple):
        return
    (host, port, *_), ports = address, os.environ.get(PORTS)
    host = host.decode() if isinstance(host, bytes) else host
    if host in _OWN if ports is None else host == "127.0.0.1" and str(port) in ports.split():
        return
    if event == "socket.connect" and arguments[0].type == _DATAGRAM:
        import warnings

        # Dask does this to learn its own address, and has another way.
        warnings.filterwarnings("ignore", "Couldn't detect a suitable IP address")
        raise OSError("the tests have no route to other hosts")
    raise Trespass(f"a test reached for {host}:{port}, which is not one of its own servers")


sys.addaudithook(check)
