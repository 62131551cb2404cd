"""A webhook endpoint and a mail server that log what they take, and misbehave on demand."""

import asyncio
import itertools
import json
import re
import socket
import struct
from contextlib import suppress
from typing import NamedTuple

from tests.system.faults.servers import Servers


class Arrival(NamedTuple):
    order: int
    channel: str
    recipient: str
    message_id: str


class Sink(Servers):
    """`answer[channel]` is awaited for each message, once it is logged, and writes the reply."""

    def __init__(self):
        super().__init__()
        self.log = []
        self.answer = {"webhook": accept, "email": accept}
        self.http_port = self.listen(self._serve_http)
        self.smtp_port = self.listen(self._serve_smtp)

    async def _serve_http(self, reader, writer):
        while True:
            head = (await reader.readuntil(b"\r\n\r\n")).decode()
            body = json.loads(await reader.readexactly(int(_header(head, "content-length"))))
            order, message_id = body["data"]["order"], _header(head, "webhook-id")
            await self._take(Arrival(order, "webhook", body["recipient"], message_id), writer)

    async def _serve_smtp(self, reader, writer):
        writer.write(b"220 sink\r\n")
        while command := (await reader.readline()).decode():
            if command.startswith("RCPT"):
                recipient = re.search("<(.*)@", command)[1]
            if not command.startswith("DATA"):
                writer.write(b"221 bye\r\n" if command.startswith("QUIT") else b"250 ok\r\n")
                continue
            writer.write(b"354 go on\r\n")
            mail = (await reader.readuntil(b"\r\n.\r\n")).decode()
            order = int(_header(mail, "subject").removeprefix("Order "))
            message_id = re.search("<(.*)@", _header(mail, "message-id"))[1]
            await self._take(Arrival(order, "email", recipient, message_id), writer)

    async def _take(self, arrival, writer):
        self.log.append(arrival)
        await self.answer[arrival.channel](arrival, writer)


def _header(text, name):
    return re.search(rf"^{name}:\s*(.*?)\r$", text, re.IGNORECASE | re.MULTILINE)[1]


async def accept(arrival, writer):
    is_mail = arrival.channel == "email"
    writer.write(b"250 queued\r\n" if is_mail else b"HTTP/1.1 204 No Content\r\n\r\n")


async def hang(arrival, writer):
    pass


async def reset(arrival, writer):
    with suppress(OSError):
        no_linger = struct.pack("ii", 1, 0)
        writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, no_linger)
    writer.transport.abort()


async def garbage(arrival, writer):
    writer.write(bytes(range(255, -1, -1)) + b"\r\n\r\n")


async def endless_reply(arrival, writer):
    """A success whose body, or whose list of lines, never ends."""
    if arrival.channel == "webhook":
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
    await _write_forever(writer, b"250-and more\r\n" * 4000, pause=0)


async def endless_line(arrival, writer):
    writer.write(b"250 " if arrival.channel == "email" else b"HTTP/1.1 200 OK\r\nServer: ")
    await _write_forever(writer, b"x" * 50_000, pause=0)


async def trickle(arrival, writer):
    """Never silent for long, so only a limit on the whole call ends it."""
    writer.write(b"250 " if arrival.channel == "email" else b"HTTP/1.1 200 OK\r\nServer: ")
    await _write_forever(writer, b"x", pause=0.1)


async def _write_forever(writer, piece, pause):
    while True:
        writer.write(piece)
        await writer.drain()
        await asyncio.sleep(pause)


def in_turn(*answers):
    turns = itertools.cycle(answers)
    return lambda arrival, writer: next(turns)(arrival, writer)
