"""While a variable lists ports, a lookup or a connection of anything but those, on 127.0.0.1, fails before it is made.

This file is also the `sitecustomize` of each process that a test starts.
"""

import os
import sys

PORTS = "LIGASE_TEST_PORTS"


class Trespass(BaseException):
    """No `Exception`, so that nothing retries it or words it as a fault of the network."""


def check(event, arguments):
    if event in ("socket.getaddrinfo", "socket.connect") and (ports := os.environ.get(PORTS)) is not None:
        address = arguments[1] if event == "socket.connect" else arguments
        if isinstance(address, tuple) and (address[0] != "127.0.0.1" or str(address[1]) not in ports.split()):
            raise Trespass(f"a test reached for {address[0]}:{address[1]}, which is not one of its own servers")


sys.addaudithook(check)
