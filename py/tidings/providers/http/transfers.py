"""Runs libcurl's transfers on the event loop, a batch at each turn.

`pycurl.AsyncCurlMulti` makes a watcher and resets a timer for every request. Here the loop watches
one selector that holds all the sockets.
"""

import asyncio
from collections import deque
from contextlib import suppress
from selectors import EVENT_READ, EVENT_WRITE, DefaultSelector

import pycurl

Result = tuple[int, str]  # libcurl's code, 0 for success, and its text

_WANTED = {
    pycurl.POLL_IN: EVENT_READ,
    pycurl.POLL_OUT: EVENT_WRITE,
    pycurl.POLL_INOUT: EVENT_READ | EVENT_WRITE,
}
_READY = {
    EVENT_READ: pycurl.CSELECT_IN,
    EVENT_WRITE: pycurl.CSELECT_OUT,
    EVENT_READ | EVENT_WRITE: pycurl.CSELECT_IN | pycurl.CSELECT_OUT,
}


class Transfers:
    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._running: dict[pycurl.Curl, asyncio.Future[Result]] = {}
        self._has_new = False
        self._watched: dict[int, int] = {}  # the events of each socket
        # Those that libcurl has done with. The next request usually wants the same of them.
        self._unwanted: set[int] = set()
        self._selector = DefaultSelector()
        self._loop.add_reader(self._selector.fileno(), self._turn)
        self._timer: asyncio.Handle | None = None
        # Only a turn's last request for a timer counts.
        self._asked_ms: deque[int] = deque(maxlen=1)
        self.multi = pycurl.CurlMulti()
        self.multi.setopt(pycurl.M_SOCKETFUNCTION, self._watch)
        self.multi.setopt(pycurl.M_TIMERFUNCTION, self._asked_ms.append)

    async def perform(self, curl: pycurl.Curl) -> Result:
        self.multi.add_handle(curl)
        self._running[curl] = self._loop.create_future()
        if not self._has_new:
            self._has_new = True
            self._loop.call_soon(self._turn)
        try:
            return await self._running[curl]
        finally:
            self._end(curl, (pycurl.E_ABORTED_BY_CALLBACK, "cancelled"))

    def expect_new_socket(self) -> None:
        """It may get the number of one that has been closed, and would then seem to be watched."""
        while self._unwanted:
            self._unwatch(self._unwanted.pop())

    def close(self) -> None:
        self._end_all("the pool was closed")
        self._set_timer(-1)
        self._loop.remove_reader(self._selector.fileno())
        self.multi.close()
        self._selector.close()

    def _turn(self) -> None:
        self._has_new = False
        if self.multi.closed:
            return
        try:
            for key, events in self._selector.select(0):
                if key.fd in self._unwanted:
                    self._unwatch(key.fd)
                else:
                    self.multi.socket_action(key.fd, _READY[events])
            self.multi.socket_action(pycurl.SOCKET_TIMEOUT, 0)
        except pycurl.error as error:  # libcurl will finish none of them, nor time them out
            self._end_all(str(error))
        _, succeeded, failed = self.multi.info_read()
        for curl in succeeded:
            self._end(curl, (pycurl.E_OK, ""))
        for curl, code, text in failed:
            self._end(curl, (code, text))
        if self._asked_ms:
            self._set_timer(self._asked_ms.pop())

    def _end(self, curl: pycurl.Curl, result: Result) -> None:
        if ended := self._running.pop(curl, None):
            if not ended.done():
                ended.set_result(result)
            self.multi.remove_handle(curl)

    def _end_all(self, why: str) -> None:
        for curl in list(self._running):
            self._end(curl, (pycurl.E_ABORTED_BY_CALLBACK, why))

    def _set_timer(self, milliseconds: int) -> None:
        if self._timer:
            self._timer.cancel()
        if milliseconds >= 0:
            self._timer = self._loop.call_later(milliseconds / 1000, self._turn)

    def _watch(self, wanted: int, socket: int, *_: object) -> None:
        events = _WANTED.get(wanted)
        if events is None:
            self._unwanted.add(socket)
        elif events == self._watched.get(socket):
            self._unwanted.discard(socket)
        else:
            self._unwatch(socket)
            # If it fails, this call times out. Raising would stop libcurl for all of them.
            with suppress(OSError):
                self._watched[socket] = self._selector.register(socket, events).events

    def _unwatch(self, socket: int) -> None:
        self._unwanted.discard(socket)
        if self._watched.pop(socket, None):
            self._selector.unregister(socket)
