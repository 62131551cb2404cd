"""The cheapest HTTP and SMTP servers that will do, so that the cores go to what is measured.

A POST or a mail is counted. A GET returns the count, and when the last one came. `GET /waits`
returns the age of each `committed_at` that was posted to /timed. Given a file of a key and its
certificate, it also speaks TLS on the loopback addresses that follow.
"""

import asyncio
import re
import ssl
import sys
import time
from array import array

import uvloop

DELAY = float(sys.argv[1])
LENGTH = re.compile(rb"content-length: *(\d+)", re.IGNORECASE)
COMMITTED_AT = re.compile(rb'"committed_at":([0-9.]+)')
NO_CONTENT = b"HTTP/1.1 204 No Content\r\n\r\n"


class Counting(asyncio.BufferedProtocol):
    received = 0
    last_at = 0.0
    buffer = memoryview(bytearray(256 * 1024))  # or TLS would map a new one for every read

    def connection_made(self, transport):
        self.transport = transport
        self.request = b""

    def get_buffer(self, _size_hint):
        return self.buffer

    def buffer_updated(self, size):
        self.request += self.buffer[:size]
        self.read_request()

    def count(self):
        self.request = b""
        Counting.received += 1
        Counting.last_at = time.monotonic()

    def answer(self, reply):
        if DELAY:
            asyncio.get_running_loop().call_later(DELAY, self.transport.write, reply)
        else:
            self.transport.write(reply)


class Http(Counting):
    waits = array("d")

    def read_request(self):
        head, ended, body = self.request.partition(b"\r\n\r\n")
        if not ended:
            return
        if head.startswith(b"GET"):
            state = self.waits if head.startswith(b"GET /waits") else (self.received, self.last_at)
            self.transport.write(" ".join(map(str, state)).encode())
            self.transport.close()
        elif len(body) >= int(LENGTH.search(head)[1]):
            self.count()
            if head.startswith(b"POST /timed"):
                self.waits.append(self.last_at - float(COMMITTED_AT.search(body)[1]))
            self.answer(NO_CONTENT)


class Smtp(Counting):
    in_content = False

    def connection_made(self, transport):
        super().connection_made(transport)
        transport.write(b"220 sink\r\n")

    def read_request(self):
        if self.in_content:
            if self.request.endswith(b"\r\n.\r\n"):
                self.in_content = False
                self.count()
                self.answer(b"250 taken\r\n")
        elif self.request.endswith(b"\r\n"):
            self.in_content = self.request.upper() == b"DATA\r\n"
            self.request = b""
            self.transport.write(b"354 go on\r\n" if self.in_content else b"250 ok\r\n")


async def serve():
    loop = asyncio.get_running_loop()
    servers = [await loop.create_server(kind, "127.0.0.1", backlog=1024) for kind in (Http, Smtp)]
    if sys.argv[2:]:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(sys.argv[2])
        servers += [await loop.create_server(Http, host, ssl=context) for host in sys.argv[3:]]
    print(*(server.sockets[0].getsockname()[1] for server in servers), flush=True)
    await servers[0].serve_forever()


uvloop.run(serve())
