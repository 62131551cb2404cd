"""Answers while the worker's event loop turns. A loop that crashes ends the whole process."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, suppress

from tidings.errors import UserError

# A caller that has not sent its whole request by then is cut off.
PATIENCE_SECONDS = 10


@asynccontextmanager
async def liveness(host: str, port: int) -> AsyncIterator[None]:
    """It asks nothing of the database, whose outage no restart of a worker would end."""
    answering: set[asyncio.Task[None]] = set()

    def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        task = asyncio.create_task(_answer(reader, writer))
        answering.add(task)
        task.add_done_callback(answering.discard)

    try:
        server = await asyncio.start_server(accept, host, port)
    except OSError as error:
        raise UserError(f"cannot listen on {host} port {port}: {error.strerror}") from None
    try:
        yield
    finally:
        server.close()
        for task in answering:
            task.cancel()


async def _answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    # A probe may only connect and hang up. ValueError is a line beyond the reader's limit.
    with closing(writer), suppress(OSError, ValueError):
        async with asyncio.timeout(PATIENCE_SECONDS):
            request_line = await reader.readline()
            while (await reader.readline()).strip():  # unread headers would reset the connection
                pass
        if request_line:
            writer.write(_reply(request_line))


def _reply(request_line: bytes) -> bytes:
    method, _, target = request_line.partition(b" ")
    if not target.startswith((b"/livez ", b"/livez?")):
        status, body = b"404 Not Found", b""
    elif method not in (b"GET", b"HEAD"):
        status, body = b"405 Method Not Allowed", b""
    else:
        status, body = b"200 OK", b'{"status": "alive"}'
    head = (
        b"HTTP/1.1 %s\r\nAllow: GET, HEAD\r\nConnection: close\r\n"
        b"Content-Type: application/json\r\nContent-Length: %d\r\n\r\n" % (status, len(body))
    )
    return head if method == b"HEAD" else head + body
