"""Sending without waiting: for code that must go on whatever becomes of the hub."""

import atexit
import multiprocessing.util
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Self, Unpack

from tidings.client import events
from tidings.client.backlog import RANKS
from tidings.client.client import Client
from tidings.client.complaints import Complaints
from tidings.client.events import Data, Options, Recipients, Urgency
from tidings.client.outbox import Counts, Outbox
from tidings.client.spool import Spool
from tidings.client.storable import alarm_data, text_of


class Reporter:
    """Queues events for a thread to send, outside any transaction of yours. It never raises.

    `spool` is a folder in which events outlast the process while the hub is away.
    """

    def __init__(
        self,
        client: Client,
        *,
        max_events: int = 1000,
        spool: str | os.PathLike[str] | None = None,
        spool_bytes: int = 10_000_000,
        exit_timeout: float = 5,
    ) -> None:
        if max_events < 1 or spool_bytes < 1:
            raise ValueError("max_events and spool_bytes must be at least 1")
        post = partial(client.own_way().post_events, client.app)
        disk = None if spool is None else Spool(spool, client.app, spool_bytes)
        self._new_outbox = partial(Outbox, post, max_events, disk)
        self._outboxes: dict[int, Outbox] = {}
        self._exit_timeout = exit_timeout
        self._exit_deadlines: dict[int, float] = {}
        self._complaints = Complaints()
        self._finalized_process: int | None = None
        self._closed = False
        atexit.register(self._finish)
        if disk and disk.holds_events():
            self._outbox().start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def counts(self) -> Counts:
        return self._outbox().counts()

    def send(
        self,
        type: str,
        recipients: Recipients = None,
        data: Data | None = None,
        **options: Unpack[Options],
    ) -> None:
        with self.shielded():
            self.enqueue(type, recipients, data, options)

    def alarm(
        self,
        type: str,
        exception: BaseException,
        recipients: Recipients = None,
        data: Data | None = None,
        **options: Unpack[Options],
    ) -> None:
        with self.shielded():
            self.enqueue(type, recipients, alarm_data(exception, data), options)

    def flush(self, timeout: float = 5) -> bool:
        """Waits until no event is left in memory, and returns whether that came about."""
        return self._outbox().flush(timeout)

    def close(self) -> None:
        """Does now what is done at exit, and ends the thread. Later events are not sent."""
        self._closed = True
        atexit.unregister(self._finish)
        self._finish()
        self._outbox().close()

    @contextmanager
    def shielded(self) -> Iterator[None]:
        """Keeps a fault in making an event from the caller. It is logged, and counts as refused."""
        try:
            yield
        except Exception as error:
            self._outbox().count("refused")
            self.complain("An event could not be made", error)

    def complain(self, kind: str, error: Exception) -> None:
        self._complaints.log(kind, f"{type(error).__name__}: {text_of(error)}")

    def enqueue(
        self,
        type: str,
        recipients: Recipients,
        data: Data | None,
        options: Data,
        worth: Urgency = "normal",
    ) -> None:
        """For use under `shielded`. `worth` ranks an event that has no urgency of its own."""
        event = events.keyed(events.build(type, recipients, data, options))
        rank = RANKS.get(event.get("urgency", worth), 0)
        self._outbox().put(rank, events.encode(event, otherwise=text_of))
        if self._closed:
            self._outbox().abandon()
        elif os.getpid() in self._exit_deadlines:  # from an exit handler that runs after ours
            self._finish()

    def _outbox(self) -> Outbox:
        """A forked child gets its own: the parent's events, locks and thread stay the parent's."""
        process = os.getpid()
        if process not in self._outboxes:
            self._outboxes.setdefault(process, self._new_outbox())
        # A child of multiprocessing ends without running atexit.
        if process != self._finalized_process and multiprocessing.parent_process():
            self._finalized_process = process
            multiprocessing.util.Finalize(None, self._finish, exitpriority=0)
        return self._outboxes[process]

    def _finish(self) -> None:
        now = time.monotonic()
        deadline = self._exit_deadlines.setdefault(os.getpid(), now + self._exit_timeout)
        if outbox := self._outboxes.get(os.getpid()):
            try:
                outbox.flush(max(deadline - now, 0))
            finally:
                outbox.abandon()
