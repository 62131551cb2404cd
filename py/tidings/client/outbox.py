"""One process's waiting events, and the thread that takes them to the hub."""

import threading
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from tidings.client.backlog import Backlog, Entry, batches
from tidings.client.backoff import AT_ONCE, Backoff
from tidings.client.complaints import Complaints
from tidings.client.poster import Inconclusive, Post, Poster, Results
from tidings.client.spool import Spool

THREAD_NAME = "tidings-reporter"


@dataclass(frozen=True)
class Counts:
    """What became of this process's events."""

    waiting: int = 0
    sent: int = 0
    spooled: int = 0
    refused: int = 0
    dropped: int = 0


class Outbox:
    """Nothing slow happens under the lock, and nothing is logged: a caller may be in a handler."""

    def __init__(self, post: Post, max_events: int, spool: Spool | None) -> None:
        self._changed = threading.Condition()  # reentrant, since a signal handler may log
        self._backlog = Backlog(max_events)
        self._spool = spool
        # Events that get no answer while others pass, in the order in which to try them again.
        self._stuck_in_memory = Backlog(max_events)
        self._stuck_in_spool: list[bytes] = []
        self._tally = Counter[str]()
        self._complaints = Complaints()
        self._poster = Poster(post, self._complaints)
        self._backoff = Backoff()
        self._thread: Literal["unstarted", "waiting", "working"] = "unstarted"
        self._closed = False

    def counts(self) -> Counts:
        with self._changed:
            queues = (self._backlog, self._stuck_in_memory)
            dropped = self._tally["dropped"] + sum(queue.dropped for queue in queues)
            waiting = sum(queue.unconfirmed for queue in queues)
            return Counts(**{**self._tally, "waiting": waiting, "dropped": dropped})

    def count(self, outcome: str, events: int = 1) -> None:
        with self._changed:
            self._tally[outcome] += events

    def put(self, rank: int, event: bytes) -> None:
        with self._changed:
            self._backlog.add(rank, event)
            self._backoff.note_new_event()
            self._changed.notify_all()
        self.start()

    def start(self) -> None:
        with self._changed:
            if self._thread != "unstarted":
                return
            self._thread = "waiting"
        try:
            threading.Thread(target=self._run, name=THREAD_NAME, daemon=True).start()
        except RuntimeError as error:
            self._thread = "unstarted"
            self._complaints.log("Events wait, because no thread could start", error)

    def flush(self, timeout: float) -> bool:
        with self._changed:
            if self._thread == "unstarted":
                return not self._backlog
            if self._backoff.hub_is_away and self._backlog:
                self._backoff.try_at_once()
            if self._stuck_in_memory:
                self._backoff.retry_stuck_at_once()
            self._changed.notify_all()
            self._changed.wait_for(self._is_idle, timeout)
            return not self.counts().waiting

    def abandon(self) -> None:
        """Puts what still waits in the spool, or else counts it as dropped."""
        with self._changed:
            left = self._stuck_in_memory.clear() + self._backlog.clear()
        if left and not self._write_to_spool(left):
            self.count("dropped", len(left))
            self._complaints.log("Events that the hub had not confirmed were given up", len(left))

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def _is_idle(self) -> bool:
        return not (self._backlog or self._thread == "working" or self._due_at() == AT_ONCE)

    def _has_stuck_events(self) -> bool:
        return bool(self._stuck_in_memory or self._stuck_in_spool)

    def _due_at(self) -> float:
        return self._backoff.due_at(self._has_stuck_events())

    def _run(self) -> None:
        has_outlet, drops_told = True, 0
        while self._await_work(has_outlet):
            if not self._backoff.hub_is_away or time.monotonic() >= self._due_at():
                self._try_hub()
            has_outlet = not self._backoff.hub_is_away or self._spill()
            if (dropped := self.counts().dropped) > drops_told:
                drops_told = dropped
                self._complaints.log("Events dropped so far", dropped)

    def _await_work(self, has_outlet: bool) -> bool:
        """While neither the hub nor a spool takes events, a new one waits for the next try."""
        with self._changed:
            self._thread = "waiting"
            self._changed.notify_all()
            while not self._closed:
                pause = self._due_at() - time.monotonic()
                if pause <= 0 or (self._backlog and has_outlet):
                    self._thread = "working"
                    return True
                self._changed.wait(pause)
            return False

    def _try_hub(self) -> None:
        retries = self._backoff.begin_try() and self._has_stuck_events()
        try:
            self._replay(self._send_spooled)
            new = iter(lambda: self._take(self._backlog.take_batch), [])
            self._record(self._backlog, self._poster.send(new))
            if retries:
                stuck = self._take(self._stuck_in_memory.take_all)
                self._record(self._stuck_in_memory, self._poster.retry(stuck))
                self._replay(self._retry_spooled)
        except Exception as error:
            self._complaints.log("Events wait for the hub", error)
            self._backoff.failed(isinstance(error, Inconclusive))
        else:
            self._backoff.succeeded()

    def _take(self, take: Callable[[], list[Entry]]) -> list[Entry]:
        with self._changed:
            return take()

    def _record(self, queue: Backlog, results: Results) -> None:
        """For events in flight from this queue. Those that get no outcome go back into it."""
        try:
            for entry, outcome in results:
                if outcome == "stuck":
                    self._set_aside(queue, entry)
                    continue
                with self._changed:
                    self._tally[outcome] += 1
                    queue.release(entry)
        finally:
            with self._changed:
                queue.put_back()

    def _set_aside(self, queue: Backlog, entry: Entry) -> None:
        is_spooled = self._write_to_spool([entry])
        with self._changed:
            was_in_flight = queue.release(entry)
            if is_spooled:
                self._stuck_in_spool.append(entry.event)
            elif was_in_flight:
                self._stuck_in_memory.add(entry.rank, entry.event)

    def _replay(self, send: Callable[[list[Entry]], Results]) -> None:
        if not (self._spool and self._spool.holds_events()):
            self._stuck_in_spool = []
            return
        answered: set[bytes] = set()
        try:
            with self._spool.replaying() as (entries, torn):
                self.count("dropped", torn)
                try:
                    for entry, outcome in send(entries):
                        if outcome == "stuck":
                            self._stuck_in_spool.append(entry.event)
                        else:
                            self.count(outcome)
                            answered.add(entry.event)
                finally:
                    if answered:
                        self._spool.remove(answered)
        except OSError as error:
            self._complaints.log("The spool cannot be replayed", error)

    def _send_spooled(self, entries: list[Entry]) -> Results:
        stuck = set(self._stuck_in_spool)
        return self._poster.send(batches(entry for entry in entries if entry.event not in stuck))

    def _retry_spooled(self, entries: list[Entry]) -> Results:
        held = {entry.event: entry for entry in entries}
        # The rest were dropped, or sent by another process.
        self._stuck_in_spool = [event for event in self._stuck_in_spool if event in held]
        for entry, outcome in self._poster.retry([held[event] for event in self._stuck_in_spool]):
            self._stuck_in_spool.remove(entry.event)
            yield entry, outcome

    def _spill(self) -> bool:
        """Moves the backlog to the spool. Returns false if there is no spool that works."""
        if self._spool is None:
            return False
        if not (entries := self._take(self._backlog.take_all)):
            return True
        is_spooled = self._write_to_spool(entries)
        with self._changed:
            if is_spooled:
                self._backoff.note_new_event()  # the last try may not have reached these
                for entry in entries:
                    self._backlog.release(entry)
            self._backlog.put_back()
        return is_spooled

    def _write_to_spool(self, entries: list[Entry]) -> bool:
        if self._spool is None:
            return False
        try:
            self.count("dropped", self._spool.add(entries))
        except OSError as error:
            self._complaints.log("The spool cannot be written", error)
            return False
        self.count("spooled", len(entries))
        return True
