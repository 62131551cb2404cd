"""Events that wait in memory."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from heapq import merge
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
    """Leaves in order of arrival. When full, it drops the oldest of the least urgent."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._ranks = [deque[Entry]() for _ in RANKS]
        self._bytes = 0
        self.dropped = 0

    def __len__(self) -> int:
        return sum(map(len, self._ranks))

    def add(self, entry: Entry) -> None:
        self._ranks[entry.rank].append(entry)
        self._grow(len(entry.event))

    def put_back(self, entries: Sequence[Entry]) -> None:
        for entry in reversed(entries):
            self._ranks[entry.rank].appendleft(entry)
        self._grow(sum(len(entry.event) for entry in entries))

    def take_batch(self) -> list[Entry]:
        batch = next(batches(merge(*self._ranks)), [])
        for entry in batch:
            self._bytes -= len(self._ranks[entry.rank].popleft().event)
        return batch

    def take_all(self) -> list[Entry]:
        ranks, self._ranks, self._bytes = self._ranks, [deque() for _ in RANKS], 0
        return list(merge(*ranks))

    def _grow(self, size: int) -> None:
        self._bytes += size
        while len(self) > self._most or self._bytes > MOST_BYTES:
            self._bytes -= len(next(filter(None, self._ranks)).popleft().event)
            self.dropped += 1
