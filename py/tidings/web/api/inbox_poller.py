"""Lets open pages wait for their inbox to change.

A page that waits holds no database connection and none of the places that other requests need.
One thread asks the database about all of them at once.
"""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import psycopg
from flask import Flask

from tidings.web.database import call

if TYPE_CHECKING:
    from wsgiref.types import StartResponse, WSGIEnvironment

POLL_EVERY_SECONDS = 0.5
# Less than the time after which proxies commonly give up on a silent request.
LONGEST_WAIT_SECONDS = 25
MOST_WAITING = 500
MOST_WAITING_FOR_ONE_INBOX = 8

Inbox = tuple[str, str]  # app and recipient


@dataclass(eq=False)
class _Waiter:
    inbox: Inbox
    version: str
    woken: threading.Event = field(default_factory=threading.Event)


class InboxPoller:
    def __init__(self, app: Flask, threads: int, is_serving: Callable[[], bool]) -> None:
        """For a server with `threads + MOST_WAITING` threads, of which `threads` work at once."""
        self._app = app
        self._is_serving = is_serving
        self._places = threading.Semaphore(threads)
        self._lock = threading.Lock()
        self._waiters: set[_Waiter] = set()
        self._is_polling = False
        serve = app.wsgi_app

        def in_turn(environ: "WSGIEnvironment", start: "StartResponse") -> Iterable[bytes]:
            with self._places:
                return serve(environ, start)

        app.wsgi_app = in_turn  # type: ignore[method-assign, assignment]
        app.extensions["inbox_poller"] = self

    def wait(self, inbox: Inbox, version: str) -> bool:
        """Blocks until the version is another, or time is up. False, at once, if it is full."""
        waiter = _Waiter(inbox, version)
        if not self._admit(waiter):
            return False
        with self._stepping_aside():
            waiter.woken.wait(LONGEST_WAIT_SECONDS)
        with self._lock:
            self._waiters.remove(waiter)
        return True

    def _admit(self, waiter: _Waiter) -> bool:
        with self._lock:
            alike = sum(other.inbox == waiter.inbox for other in self._waiters)
            if len(self._waiters) >= MOST_WAITING or alike >= MOST_WAITING_FOR_ONE_INBOX:
                return False
            self._waiters.add(waiter)
            if not self._is_polling:
                self._is_polling = True
                threading.Thread(target=self._poll_while_needed, daemon=True).start()
            return True

    @contextmanager
    def _stepping_aside(self) -> Iterator[None]:
        self._places.release()
        try:
            yield
        finally:
            self._places.acquire()

    def _poll_while_needed(self) -> None:
        while True:
            time.sleep(POLL_EVERY_SECONDS)
            with self._lock:
                waiters = list(self._waiters)
                if not waiters:
                    self._is_polling = False
                    return
            versions = self._versions({waiter.inbox for waiter in waiters})
            for waiter in waiters:
                if versions.get(waiter.inbox) != waiter.version:
                    waiter.woken.set()

    def _versions(self, inboxes: set[Inbox]) -> dict[Inbox, str]:
        """None at all when it cannot tell, which sends every page to find out for itself."""
        if not self._is_serving():
            return {}
        apps, recipients = map(list, zip(*inboxes, strict=True))
        try:
            with self._app.app_context():
                rows = call("inbox_versions", {"apps": apps, "recipients": recipients})
        except psycopg.Error:
            return {}
        return {(row["app"], row["recipient"]): row["version"] for row in rows}
