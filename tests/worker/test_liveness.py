"""The worker's /livez, as probes and stray callers meet it."""

import asyncio
import socket
from http.client import HTTPConnection

import pytest
import uvloop

from tidings.dev.ports import LOOPBACK, free_port
from tidings.errors import UserError
from tidings.worker import liveness


def served(ask):
    """The result of `ask(port)`, which runs in a thread while the loop answers."""

    async def serve():
        port = free_port()
        async with liveness.liveness(LOOPBACK, port):
            return await asyncio.to_thread(ask, port)

    return uvloop.run(serve())


def fetch(port, method="GET", path="/livez"):
    connection = HTTPConnection(LOOPBACK, port, timeout=30)
    connection.request(method, path)
    with connection.getresponse() as reply:
        return reply.status, reply.read()


@pytest.mark.parametrize(
    ("method", "path", "reply"),
    [
        ("GET", "/livez", (200, b'{"status": "alive"}')),
        ("GET", "/livez?verbose", (200, b'{"status": "alive"}')),
        ("HEAD", "/livez", (200, b"")),
        ("DELETE", "/livez", (405, b"")),
        ("GET", "/livezz", (404, b"")),
    ],
)
def test_only_a_read_of_livez_is_answered_as_alive(method, path, reply):
    assert served(lambda port: fetch(port, method, path)) == reply


@pytest.mark.parametrize("sent", [b"", b"GET /livez HTTP/1.1\r\n", b"x" * 70_000], ids=len)
def test_an_unfinished_request_is_cut_off_and_holds_up_no_probe(sent, monkeypatch, caplog):
    monkeypatch.setattr(liveness, "PATIENCE_SECONDS", 0.2)

    def ask(port):
        with socket.create_connection((LOOPBACK, port), timeout=30) as stray:
            stray.sendall(sent)
            status, _ = fetch(port)
            try:
                return status, stray.recv(1)
            except ConnectionResetError:
                return status, b""

    assert served(ask) == (200, b"")
    assert caplog.records == []


def test_a_port_that_is_taken_is_named():
    async def serve(port):
        async with liveness.liveness(LOOPBACK, port):
            pass

    with socket.create_server((LOOPBACK, 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(UserError, match=f"cannot listen on 127.0.0.1 port {port}"):
            uvloop.run(serve(port))
