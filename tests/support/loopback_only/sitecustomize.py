"""While ONLY_PORTS is set, Python reaches those ports of 127.0.0.1 and nothing else.

The file has this name so that every Python with its folder on PYTHONPATH loads it at start.
"""

import os
import socket
import sys
from functools import cache

import pycurl

VARIABLE = "ONLY_PORTS"
LOOPBACK = "127.0.0.1"
_LOOKUPS = ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr")
_CALLS = ("socket.connect", "socket.sendto", "socket.sendmsg")


def _permits(address):
    ports = os.environ.get(VARIABLE)
    return ports is None or (address[0] == LOOPBACK and str(address[1]) in ports.split())


def _audit(event, arguments):
    if event in _LOOKUPS and VARIABLE in os.environ and arguments[0] != LOOPBACK:
        raise socket.gaierror(socket.EAI_NONAME, "examples look up no host")
    if event in _CALLS and arguments[1] is not None and not _permits(arguments[1]):
        raise ConnectionRefusedError("examples reach only the test's own servers")


class _Curl(pycurl.Curl):
    """libcurl connects unseen by audit hooks, but asks the transport for each socket."""

    def setopt(self, option, value):
        def open_socket(purpose, target):
            return value(purpose, target) if _permits(target.addr) else pycurl.SOCKET_BAD

        super().setopt(option, open_socket if option == pycurl.OPENSOCKETFUNCTION else value)


@cache
def install():
    sys.addaudithook(_audit)
    pycurl.Curl = _Curl


if __name__ == "sitecustomize":
    install()
