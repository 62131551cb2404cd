"""Name lookups, made so that a dead name server delays only the hosts that it serves.

libcurl and the event loop each have a few threads for lookups, and the calls to one such host
would take them all. Here those calls share one thread, which nothing waits for at exit.
"""

import asyncio
import socket
from collections.abc import Sequence
from concurrent.futures import Future
from threading import Thread
from weakref import WeakValueDictionary

from aiohappyeyeballs import AddrInfoType

Lookup = Future[Sequence[AddrInfoType]]

_latest: WeakValueDictionary[tuple[str, int], Lookup] = WeakValueDictionary()


async def look_up(host: str, port: int) -> Sequence[AddrInfoType]:
    """As `socket.getaddrinfo`, for TCP."""
    lookup = _latest.get((host, port))
    if lookup is None or lookup.done():
        lookup = Future()
        lookup.set_running_or_notify_cancel()  # so that one caller's timeout cancels no other's
        Thread(target=_answer, args=(lookup, host, port), daemon=True).start()
        _latest[host, port] = lookup
    return await asyncio.wrap_future(lookup)


def _answer(lookup: Lookup, host: str, port: int) -> None:
    try:
        lookup.set_result(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
    except Exception as error:
        lookup.set_exception(error)
