"""Loopback servers that run on a thread of their own."""

import asyncio
import threading
from contextlib import suppress


class Servers:
    def __init__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._listeners = []
        self._sessions = set()

    def listen(self, serve):
        """Returns the port."""

        async def session(reader, writer):
            self._sessions.add(asyncio.current_task())
            with suppress(OSError, EOFError, asyncio.CancelledError):
                await serve(reader, writer)
            writer.transport.abort()
            self._sessions.remove(asyncio.current_task())

        self._listeners.append(self.run(asyncio.start_server(session, "127.0.0.1", backlog=1024)))
        return self._listeners[-1].sockets[0].getsockname()[1]

    def run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    def cut(self):
        self.run(self._hang_up())

    def close(self):
        for listener in self._listeners:
            self._loop.call_soon_threadsafe(listener.close)
        self.cut()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _hang_up(self):
        for session in self._sessions:
            session.cancel()
        await asyncio.gather(*self._sessions)
