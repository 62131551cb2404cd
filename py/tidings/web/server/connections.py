"""Bounds what clients can hold of a process: time, sockets and memory.

aiohttp waits for a client at no cost in threads, but for ever, and for any number of them.
"""

import asyncio
import logging
import math
import resource
import time
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast
from urllib.parse import quote_from_bytes

from aiohttp import web
from aiohttp.http import HttpProcessingError

# Longer than load balancers commonly keep an idle connection, so that they close it first.
PATIENCE_SECONDS = 75
SLOWEST_BYTES_A_SECOND = 10 * 1024
MOST_CONNECTIONS = 10_000
MOST_BYTES = 256 * 1024 * 1024
_SPARE_FILES = 100

_log = logging.getLogger(__name__)
# The client's mistake is no news, and its message quotes the request, tokens and all.
_log.addFilter(
    lambda record: not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError))
)


def room_for_connections(other_files: int) -> int:
    """How many clients fit, once the limit on open files is raised as far as they need."""
    reserved = other_files + _SPARE_FILES
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    files = MOST_CONNECTIONS + reserved
    if hard != resource.RLIM_INFINITY:
        files = min(files, hard)
    if soft != resource.RLIM_INFINITY and soft < files:
        resource.setrlimit(resource.RLIMIT_NOFILE, (files, hard))
    return min(max(files - reserved, files // 2), MOST_CONNECTIONS)


def _with_ascii_url(request: bytes) -> bytes:
    """curl sends a query's letters as they were typed, and aiohttp takes only ASCII there."""
    line, end, rest = request.partition(b"\n")
    return quote_from_bytes(line, safe=bytes(range(128))).encode() + end + rest


class Connections:
    """When room runs out, the client that has been silent longest goes, and not the newcomer."""

    def __init__(self, most: int) -> None:
        self._most = most
        self.open: set[Connection] = set()
        self.awaited: OrderedDict[Connection, None] = OrderedDict()  # the longest silent first
        self.bytes = 0

    def make_room(self) -> None:
        while len(self.open) > self._most and self.awaited:
            next(iter(self.awaited)).drop()
        while self.bytes > MOST_BYTES:
            holder = next((other for other in self.awaited if other.bytes), None)
            if holder is None or holder.bytes > MOST_BYTES:  # a reply that large has its deadline
                break
            holder.drop()

    def drop_overdue(self) -> None:
        now = time.monotonic()
        for connection in [other for other in self.awaited if other.deadline < now]:
            connection.drop()

    def drop_idle(self) -> None:
        for connection in [other for other in self.awaited if other.is_idle]:
            connection.drop()


class Connection(web.RequestHandler):
    def __init__(self, server: web.Server, peers: Connections) -> None:
        super().__init__(
            server,
            loop=asyncio.get_running_loop(),
            logger=_log,
            access_log=None,  # type: ignore[arg-type]
            auto_decompress=False,
            # The rest of a refused body is read and dropped. To close would reset the connection,
            # and the client would never see the reply.
            lingering_time=PATIENCE_SECONDS,
        )
        self._peers = peers
        self._is_new = True
        self.deadline = math.inf
        self.bytes = 0  # of the present request, and then of its reply
        self.takes_more = True

    @property
    def is_idle(self) -> bool:
        return not self.bytes and not self._socket.get_write_buffer_size()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        # aiohttp forgets it on closing, when a client that does not read still keeps it open.
        self._socket = cast(asyncio.Transport, transport)
        self._peers.open.add(self)
        self.await_client()

    def data_received(self, data: bytes) -> None:
        if self._is_new:  # only here is it sure that a request line comes
            self._is_new, data = False, _with_ascii_url(data)
        super().data_received(data)
        if data and self.takes_more and self in self._peers.open:
            if not self.bytes:
                self.deadline = time.monotonic() + PATIENCE_SECONDS
            self.deadline += len(data) / SLOWEST_BYTES_A_SECOND
            if self in self._peers.awaited:
                self._peers.awaited.move_to_end(self)
            self._hold(self.bytes + len(data))
            self._peers.make_room()

    def eof_received(self) -> bool:  # type: ignore[override]
        """A client that has shut its half after a request still gets the answer."""
        self.takes_more = False
        self.deadline = time.monotonic() + 1  # a request that is not at work by then is cut short
        return self.bytes > 0

    def connection_lost(self, exc: BaseException | None) -> None:
        super().connection_lost(exc)
        self._forget()

    @contextmanager
    def working(self) -> Iterator[None]:
        """While the client waits for us, it has no deadline and cannot lose its place."""
        self._peers.awaited.pop(self, None)
        try:
            yield
        finally:
            self.await_client()

    def await_client(self, reply_size: int = 0) -> None:
        if self not in self._peers.open:
            self._hold(0)
            return
        self.deadline = time.monotonic() + PATIENCE_SECONDS + reply_size / SLOWEST_BYTES_A_SECOND
        self._peers.awaited[self] = None
        self._peers.awaited.move_to_end(self)
        self._hold(reply_size)
        self._peers.make_room()

    def drop(self) -> None:
        self._forget()
        self._socket.abort()

    def _forget(self) -> None:
        self._peers.open.discard(self)
        if self in self._peers.awaited:  # else its request is at work, and is counted to the end
            del self._peers.awaited[self]
            self._hold(0)

    def _hold(self, size: int) -> None:
        self._peers.bytes += size - self.bytes
        self.bytes = size
