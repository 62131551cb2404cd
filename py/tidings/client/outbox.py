"""One process's waiting events, and the thread that takes them to the hub."""

import itertools
import random
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from tidings.client.backlog import BATCH_EVENTS, Backlog, Entry, batches
from tidings.client.complaints import Complaints
from tidings.client.errors import Failed, Refused, Unavailable
from tidings.client.spool import Spool

THREAD_NAME = "tidings-reporter"
FIRST_PAUSE = 0.5
LONGEST_PAUSE = 30.0
# These say nothing against the event, so it waits until the token or the URL is put right.
_NOT_THE_EVENTS_FAULT = ("unauthenticated", "forbidden", "redirected")
# For an event that fails while others pass.
LAST_TRIES = 3
# With more failing events than this, the hub is the likelier cause, and a new event waits too.
FEW_SUSPECTS = 3

Answered = Callable[[Entry], object]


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

    def __init__(
        self, post: Callable[[Sequence[bytes]], object], max_events: int, spool: Spool | None
    ) -> None:
        self._post, self._spool = post, spool
        self._changed = threading.Condition()  # reentrant, since a signal handler may log
        self._backlog = Backlog(max_events)
        self._in_hand: list[Entry] = []
        # Events that get no answer while others pass, next to be tried first. Each is in the
        # spool, or else in `_aside`.
        self._stuck: list[bytes] = []
        self._aside = Backlog(max_events)
        self._has_few_suspects = self._has_news = False
        self._serials = itertools.count()
        self._tally = Counter[str]()
        self._complaints = Complaints()
        self._started = self._working = self._away = self._closed = False
        self._spool_works = spool is not None
        self._next_try = self._next_retry = 0.0
        self._pause = FIRST_PAUSE
        self._drops_told = 0

    def counts(self) -> Counts:
        with self._changed:
            dropped = self._tally["dropped"] + self._backlog.dropped + self._aside.dropped
            waiting = len(self._backlog) + len(self._in_hand) + len(self._aside)
            return Counts(**{**self._tally, "waiting": waiting, "dropped": dropped})

    def count(self, outcome: str, events: int = 1) -> None:
        with self._changed:
            self._tally[outcome] += events

    def put(self, rank: int, event: bytes) -> None:
        with self._changed:
            self._backlog.add(Entry(next(self._serials), rank, event))
            self._has_news = True
            self._changed.notify_all()
        self.start()

    def start(self) -> None:
        with self._changed:
            if self._started:
                return
            self._started = True
        try:
            threading.Thread(target=self._run, name=THREAD_NAME, daemon=True).start()
        except RuntimeError as error:
            self._started = False
            self._complaints.log("Events wait, because no thread could start", error)

    def flush(self, timeout: float) -> bool:
        with self._changed:
            if not self._started:
                return not self._backlog
            if self._away and self._backlog:
                self._next_try, self._pause = 0, FIRST_PAUSE
            if self._aside:
                self._next_retry = 0
            self._changed.notify_all()
            self._changed.wait_for(self._is_idle, timeout)
            return not self.counts().waiting

    def abandon(self) -> None:
        """Puts what still waits in the spool, or else counts it as dropped."""
        with self._changed:
            left = self._aside.take_all() + self._in_hand + self._backlog.take_all()
            self._in_hand = []
        if left and not self._write_to_spool(left):
            self.count("dropped", len(left))
            self._complaints.log("Events that the hub had not confirmed were given up", len(left))

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def _is_idle(self) -> bool:
        return not (self._backlog or self._working or self._due_at() == 0)

    def _due_at(self) -> float:
        if self._has_few_suspects and self._has_news:
            return 0  # a new event can tell whose fault it is
        return min(self._next_try, self._next_retry) if self._stuck else self._next_try

    def _run(self) -> None:
        while self._await_work():
            if not self._away or time.monotonic() >= self._due_at():
                self._try_hub()
            if self._away and self._spool_works:
                self._spill()
            if (dropped := self.counts().dropped) > self._drops_told:
                self._drops_told = dropped
                self._complaints.log("Events dropped so far", dropped)

    def _await_work(self) -> bool:
        with self._changed:
            self._working = False
            self._changed.notify_all()
            while not self._closed:
                pause = self._due_at() - time.monotonic()
                if pause <= 0 or (self._backlog and (self._spool_works or not self._away)):
                    self._working = True
                    return True
                self._changed.wait(pause)
            return False

    def _try_hub(self) -> None:
        self._has_few_suspects = self._has_news = False
        if retries := time.monotonic() >= self._next_retry:
            self._next_retry = time.monotonic() + LONGEST_PAUSE
            retries = bool(self._stuck)
        try:
            self._replay(self._deliver_spooled)
            self._drain()
            if retries:
                self._retry_stuck()
        except Exception as error:
            self._complaints.log("Events wait for the hub", error)
            self._away, pause = True, self._pause * random.uniform(0.5, 1)
            self._pause = min(self._pause * 2, LONGEST_PAUSE)
            self._spool_works = self._spool is not None
        else:
            # The next look is for what another process may leave in the spool.
            self._away, pause, self._pause = False, LONGEST_PAUSE, FIRST_PAUSE
        self._next_try = time.monotonic() + pause

    def _replay(self, deliver: Callable[[list[Entry], Answered], object]) -> None:
        if not (self._spool and self._spool.holds_events()):
            return
        answered: set[bytes] = set()
        try:
            with self._spool.replaying() as (entries, torn):
                self.count("dropped", torn)
                try:
                    deliver(entries, lambda entry: answered.add(entry.event))
                finally:
                    if answered:
                        self._spool.remove(answered)
        except OSError as error:
            self._complaints.log("The spool cannot be replayed", error)

    def _deliver_spooled(self, entries: list[Entry], answered: Answered) -> None:
        stuck = set(self._stuck)
        free = (entry for entry in entries if entry.event not in stuck)
        self._deliver(batches(free), answered, keep=lambda _: None)

    def _drain(self) -> None:
        try:
            waiting = iter(lambda: self._take(self._backlog.take_batch), [])
            self._deliver(waiting, self._let_go, self._set_aside)
        finally:
            self._put_back(self._backlog)

    def _set_aside(self, entry: Entry) -> None:
        is_spooled = self._write_to_spool([entry])
        with self._changed:
            if not is_spooled and entry in self._in_hand:
                self._aside.add(entry)
            self._let_go(entry)

    def _retry_stuck(self) -> None:
        held: set[bytes] = set()

        def retry(entries: list[Entry], answered: Answered) -> None:
            """Stops at the first that fails, since each failure may take a whole timeout."""
            by_event = {entry.event: entry for entry in entries}
            held.update(by_event)
            for event in [event for event in self._stuck if event in by_event]:
                error = self._attempt([by_event[event]])
                self._stuck.remove(event)
                if isinstance(error, Unavailable):
                    self._stuck.append(event)
                    return
                self._record([by_event[event]], error, answered)

        try:
            retry(list(self._take(self._aside.take_all)), self._let_go)
        finally:
            self._put_back(self._aside)
        self._replay(retry)
        # The rest were dropped, or sent by another process.
        self._stuck = [event for event in self._stuck if event in held]

    def _spill(self) -> None:
        if entries := self._take(self._backlog.take_all):
            self._spool_works = self._write_to_spool(entries)
            if self._spool_works:
                self._in_hand, self._has_news = [], True
            self._put_back(self._backlog)

    def _take(self, take: Callable[[], list[Entry]]) -> list[Entry]:
        with self._changed:
            taken = take()
            self._in_hand += taken
            return taken

    def _let_go(self, entry: Entry) -> None:
        with self._changed:
            if entry in self._in_hand:
                self._in_hand.remove(entry)

    def _put_back(self, home: Backlog) -> None:
        with self._changed:
            home.put_back(self._in_hand)
            self._in_hand = []

    def _deliver(self, waiting: Iterable[list[Entry]], answered: Answered, keep: Answered) -> None:
        """A failure may be the hub's or the event's. Only a later event that passes tells which."""
        suspects: list[Entry] = []
        for batch in waiting:
            parts = [batch]
            while parts:
                part = parts.pop(0)
                error = self._attempt(part)
                if error and len(part) > 1:  # a batch is all or none
                    parts = [[entry] for entry in part]
                elif isinstance(error, Unavailable):
                    suspects, failure = suspects + part, error
                    if len(suspects) > BATCH_EVENTS:
                        raise failure
                else:
                    self._record(part, error, answered)
                    while suspects and not error:
                        self._try_last_times(suspects.pop(0), answered, keep)
        if suspects:
            self._has_few_suspects = len(suspects) <= FEW_SUSPECTS
            raise failure

    def _try_last_times(self, entry: Entry, answered: Answered, keep: Answered) -> None:
        """Gives up an event that the hub itself fails at, and keeps one that got no answer."""
        for _ in range(LAST_TRIES):
            if not isinstance(error := self._attempt([entry]), Failed):
                break
        if isinstance(error, Unavailable) and not isinstance(error, Failed):
            self._complaints.log("An event that gets no answer was set aside", error)
            self._stuck.append(entry.event)
            keep(entry)
        else:
            self._record([entry], error, answered)

    def _attempt(self, batch: list[Entry]) -> Refused | Unavailable | None:
        """Returns an error that these events may have caused, and raises any other."""
        error = self._exchange(batch)
        if error is None or isinstance(error, Refused | Failed):
            return error
        # An empty batch tells an outage from a stuck event, and overtakes nothing.
        if isinstance(self._exchange([]), Unavailable):
            raise error
        return self._exchange(batch)  # the outage may just have ended

    def _exchange(self, batch: list[Entry]) -> Refused | Unavailable | None:
        try:
            self._post([entry.event for entry in batch])
        except Unavailable as failure:
            return failure
        except Refused as refusal:
            if refusal.code in _NOT_THE_EVENTS_FAULT:
                raise Unavailable(str(refusal)) from None
            # A wrong URL gives this, and so does a firewall that dislikes a traceback.
            return Failed(str(refusal)) if refusal.code == "unexpected_reply" else refusal
        return None

    def _record(self, batch: list[Entry], error: Exception | None, answered: Answered) -> None:
        if isinstance(error, Refused):
            self._complaints.log(f"The hub refused an event as {error.code}", error)
        elif error:
            self._complaints.log("An event that fails while others pass was given up", error)
        with self._changed:
            self._tally["refused" if error else "sent"] += len(batch)
            for entry in batch:
                answered(entry)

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
