"""A real `tidings serve`, and raw connections to it."""

import os
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from http.client import HTTPResponse

import httpx


class Served:
    def __init__(self, process, stack):
        self.process, self._stack = process, stack
        self.url = process.stdout.readline().split()[-1]
        self.http = stack.enter_context(
            httpx.Client(base_url=self.url, timeout=30, trust_env=False)
        )

    def connect(self, first_bytes=b""):
        """With a small window, so that a reply which is not read soon stops."""
        client = self._stack.enter_context(socket.socket())
        client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        client.settimeout(30)
        client.connect(("127.0.0.1", httpx.URL(self.url).port))
        client.sendall(first_bytes)
        return client


def reply_on(client):
    reply = HTTPResponse(client)
    reply.begin()
    return reply


@contextmanager
def serving(database_url, *options, log=None, **limits):
    """`limits` replace the constants of the module `connections`."""
    start = (
        "from tidings.web.server import connections; from tidings.cli import main;"
        f"vars(connections).update({limits}); main()"
    )
    command = [sys.executable, *(["-c", start] if limits else ["-m", "tidings"])]
    with subprocess.Popen(
        [*command, "serve", "--port=0", *options],
        env=os.environ | {"TIDINGS_DATABASE_URL": database_url},
        stdout=subprocess.PIPE,
        stderr=log,
        text=True,
    ) as process:
        try:
            with ExitStack() as stack:
                yield Served(process, stack)
        finally:
            process.terminate()
