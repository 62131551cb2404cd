"""A TCP proxy whose connections can go silent: they stay open, and carry nothing more."""

import asyncio

from psycopg.conninfo import conninfo_to_dict, make_conninfo

from tests.system.faults.servers import Servers


class Proxy(Servers):
    def __init__(self, database_url):
        super().__init__()
        self._port = int(conninfo_to_dict(database_url)["port"])
        self._era = 0
        self.last_words = None  # a connection goes silent once it has carried these to the server
        self.url = make_conninfo(database_url, port=self.listen(self._serve))

    def silence(self):
        """Connections made later work."""
        self._era += 1

    async def _serve(self, reader, writer):
        era = self._era
        server_reader, server_writer = await asyncio.open_connection("127.0.0.1", self._port)
        try:
            await asyncio.gather(
                self._carry(reader, server_writer, era), self._carry(server_reader, writer, era)
            )
        finally:
            server_writer.transport.abort()

    async def _carry(self, reader, writer, era):
        while True:
            data = await reader.read(65536)
            if era != self._era:
                await asyncio.Event().wait()
            if not data:
                return writer.close()
            writer.write(data)
            if self.last_words and self.last_words in data:
                self.last_words = None
                self.silence()
            await writer.drain()
