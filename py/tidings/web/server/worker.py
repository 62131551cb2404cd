"""One process of the server: aiohttp speaks HTTP on an event loop, and Flask works in threads."""

import asyncio
import os
import time

import uvloop
from aiohttp import web
from gunicorn.workers.base import Worker

from tidings.web.api.inbox_poller import MOST_WAITING, InboxPoller
from tidings.web.server.connections import Connection, Connections, room_for_connections
from tidings.web.server.gateway import Gateway

_LOOK_EVERY_SECONDS = 0.25


class LoopWorker(Worker):  # type: ignore[misc]
    alive: bool

    def run(self) -> None:
        uvloop.run(self._serve())

    async def _serve(self) -> None:
        threads = self.cfg.threads
        InboxPoller(self.wsgi, threads, lambda: self.alive)
        # Threads are started only when needed. The poller lets `threads` of them work at once.
        server = web.Server(Gateway(self.wsgi, threads + MOST_WAITING, lambda: self.alive).answer)
        peers = Connections(room_for_connections(self.app.connections + threads))
        listener = await asyncio.get_running_loop().create_server(
            lambda: Connection(server, peers), sock=self.sockets[0].sock, backlog=self.cfg.backlog
        )
        while self.alive and self.ppid == os.getppid():
            await self._pause(peers)

        self.alive = False
        listener.close()
        last_moment = time.monotonic() + self.cfg.graceful_timeout - 1
        while peers.open and time.monotonic() < last_moment:
            await self._pause(peers)
            peers.drop_idle()

    async def _pause(self, peers: Connections) -> None:
        self.notify()
        await asyncio.sleep(_LOOK_EVERY_SECONDS)
        peers.drop_overdue()
