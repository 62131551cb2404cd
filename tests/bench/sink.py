"""The cheapest HTTP server that will do, so that the cores go to what is being measured.

A POST is counted and answered after the given delay. A GET returns the count.
"""

import asyncio
import re
import sys

import uvloop

DELAY = float(sys.argv[1])
LENGTH = re.compile(rb"content-length: *(\d+)", re.IGNORECASE)
NO_CONTENT = b"HTTP/1.1 204 No Content\r\n\r\n"


class Counting(asyncio.Protocol):
    received = 0

    def connection_made(self, transport):
        self.transport = transport
        self.request = b""

    def data_received(self, data):
        self.request += data
        head, ended, body = self.request.partition(b"\r\n\r\n")
        if not ended:
            return
        if head.startswith(b"GET"):
            self.transport.write(b"HTTP/1.0 200 OK\r\n\r\n%d" % Counting.received)
            self.transport.close()
        elif len(body) >= int(LENGTH.search(head)[1]):
            self.request = b""
            Counting.received += 1
            if DELAY:
                asyncio.get_running_loop().call_later(DELAY, self.transport.write, NO_CONTENT)
            else:
                self.transport.write(NO_CONTENT)


async def serve():
    server = await asyncio.get_running_loop().create_server(Counting, "127.0.0.1", backlog=1024)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


uvloop.run(serve())
