"""Events that wait in memory."""

from collections import deque
from collections.abc import Iterable, Iterator
from heapq import merge
from itertools import count
from typing import NamedTuple, get_args

from tidings.client.events import Urgency

RANKS: dict[str, int] = {urgency: rank for rank, urgency in enumerate(get_args(Urgency))}
MOST_BYTES = 32 * 1024 * 1024
BATCH_EVENTS = 100
BATCH_BYTES = 512 * 1024  # under the 1 MB that proxies commonly allow


class Entry(NamedTuple):
    serial: int
    rank: int
    event: bytes


def batches(entries: Iterable[Entry]) -> Iterator[list[Entry]]:
    batch: list[Entry] = []
    size = 0
    for entry in entries:
        if batch and (len(batch) == BATCH_EVENTS or size + len(entry.event) > BATCH_BYTES):
            yield batch
            batch, size = [], 0
        batch.append(entry)
        size += len(entry.event)
    if batch:
        yield batch


class Backlog:
    """Leaves in order of arrival. When full, it drops the oldest of the least urgent.

    An entry that was taken is in flight until it is released or put back. It is then outside the
    backlog's length and limits.
    """

    def __init__(self, most: int) -> None:
        self._most = most
        self._ranks = [deque[Entry]() for _ in RANKS]
        self._in_flight: list[Entry] = []
        self._serials = count()
        self._bytes = 0
        self.dropped = 0

    def __len__(self) -> int:
        return sum(map(len, self._ranks))

    @property
    def unconfirmed(self) -> int:
        return len(self) + len(self._in_flight)

    def add(self, rank: int, event: bytes) -> None:
        self._ranks[rank].append(Entry(next(self._serials), rank, event))
        self._grow(len(event))

    def take_batch(self) -> list[Entry]:
        batch = next(batches(merge(*self._ranks)), [])
        for entry in batch:
            self._bytes -= len(self._ranks[entry.rank].popleft().event)
        self._in_flight += batch
        return batch

    def take_all(self) -> list[Entry]:
        ranks, self._ranks, self._bytes = self._ranks, [deque() for _ in RANKS], 0
        entries = list(merge(*ranks))
        self._in_flight += entries
        return entries

    def release(self, entry: Entry) -> bool:
        """Forgets an entry in flight. Returns false if `clear` has taken it meanwhile."""
        if is_in_flight := entry in self._in_flight:
            self._in_flight.remove(entry)
        return is_in_flight

    def put_back(self) -> None:
        entries, self._in_flight = self._in_flight, []
        for entry in reversed(entries):
            self._ranks[entry.rank].appendleft(entry)
        self._grow(sum(len(entry.event) for entry in entries))

    def clear(self) -> list[Entry]:
        """Returns all that it held, in flight or not."""
        self.take_all()
        entries, self._in_flight = self._in_flight, []
        return entries

    def _grow(self, size: int) -> None:
        self._bytes += size
        while len(self) > self._most or self._bytes > MOST_BYTES:
            self._bytes -= len(next(filter(None, self._ranks)).popleft().event)
            self.dropped += 1
