"""The contract of the store. It uses the four operations and nothing else.

To check another engine, give it a class like `PostgresStore` and a fixture `open_store`.
"""

import random
from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from tests.support.hub import START

Entry = namedtuple("Entry", "seq key text_id created_at")
DAY = timedelta(days=1)


class PostgresStore:
    """One client. Its writes last once it commits; closing it before that is a crash."""

    def __init__(self, connection):
        self._connection = connection
        self.commit, self.close = connection.commit, connection.close

    def _rows(self, call, *arguments):
        return self._connection.execute(f"SELECT * FROM tidings_private.{call}", arguments)

    def append(self, items, at=START, app="shop", complete=True):
        """Takes (recipient, key, text) triples. Returns {(recipient, key): seq} of the new."""
        listed = [str(item) for item in items]
        rows = self._rows("inbox_append(%s, %s, %s, %s)", app, listed, at, complete)
        return {(row.recipient_id, row.key): row.seq for row in rows}

    def scan(self, recipient, first=1, last=None, most=None, app="shop"):
        rows = self._rows("inbox_scan(%s, %s, %s, %s, %s)", recipient, app, first, last, most)
        return [Entry(*row) for row in rows]

    def truncate(self, before):
        return self._rows("inbox_truncate(%s)", before).fetchone()[0]

    def watermark(self, recipient, advance_to=None, app="shop"):
        if advance_to is None:
            return self._rows("inbox_watermark(%s, %s)", recipient, app).fetchone()[0]
        return self._rows("inbox_advance(%s, %s, %s)", recipient, app, advance_to).fetchone()[0]


@pytest.fixture
def open_store(hub):
    opened = []

    def connect(autocommit=True):
        opened.append(PostgresStore(hub.connect(autocommit=autocommit)))
        return opened[-1]

    yield connect
    for store in opened:
        store.close()


@pytest.fixture
def store(open_store):
    return open_store()


def keys(entries):
    return [entry.key for entry in entries]


def test_each_inbox_counts_from_one_in_the_order_of_its_keys(store):
    assert store.scan(1) == [] and store.watermark(1) == 0
    placed = store.append([(1, 12, 7), (2, 11, 7), (1, 10, 8)])
    assert placed == {(1, 10): 1, (1, 12): 2, (2, 11): 1}
    assert store.append([(1, 13, 9)], app="bank") == {(1, 13): 1}
    assert store.append([(1, 14, 9)]) == {(1, 14): 3}
    assert store.scan(1) == [(1, 10, 8, START), (2, 12, 7, START), (3, 14, 9, START)]
    assert [store.watermark(1), store.watermark(2), store.watermark(1, app="bank")] == [3, 1, 1]


def test_a_scan_gives_its_range_in_order_across_days(store):
    for key in range(1, 8):
        store.append([(1, key, 0)], START + key // 2 * DAY)
    assert keys(store.scan(1, 3, 5)) == [3, 4, 5]
    assert keys(store.scan(1, 2, most=3)) == [2, 3, 4]
    assert store.scan(1, 8) == store.scan(1, 5, 4) == []


def test_a_key_is_appended_once_however_it_comes_again(store):
    assert store.append([(1, 20, 0), (1, 20, 0), (1, 30, 0)]) == {(1, 20): 1, (1, 30): 2}
    assert store.append([(1, 30, 0)], START + DAY) == {}
    again = store.append([(1, 20, 0), (1, 25, 0), (1, 5, 0), (1, 40, 0), (2, 20, 0)], START + DAY)
    assert again == {(1, 5): 3, (1, 25): 4, (1, 40): 5, (2, 20): 1}
    assert keys(store.scan(1)) == [20, 30, 5, 25, 40]


def test_nothing_above_the_watermark_is_seen_and_it_only_moves_forward(store):
    store.append([(1, 1, 0)])
    store.append([(1, 2, 0), (1, 3, 0)], complete=False)
    assert (store.watermark(1), keys(store.scan(1))) == (1, [1])
    assert (store.watermark(1, advance_to=2), keys(store.scan(1))) == (2, [1, 2])
    assert store.watermark(1, advance_to=1) == 2
    assert store.watermark(1, advance_to=99) == 3


def test_truncating_takes_whole_days_from_the_start_and_no_seq_is_used_again(store):
    for key in range(3):
        store.append([(1, key, 0)], START + key * DAY)
    midnight = START.replace(hour=0) + DAY
    assert store.truncate(START + DAY) == midnight
    assert [entry.seq for entry in store.scan(1)] == [2, 3]
    assert store.truncate(START) == midnight
    store.truncate(START + 9 * DAY)
    assert (store.scan(1), store.watermark(1)) == ([], 3)
    assert store.append([(1, 9, 0)], START + 9 * DAY) == {(1, 9): 4}


def test_a_writer_with_a_late_clock_leaves_no_hole_for_truncation(store):
    store.append([(1, 1, 0)], START + DAY)
    store.append([(1, 2, 0)], START)
    store.truncate(START + DAY)
    assert keys(store.scan(1)) == [1, 2]


def test_a_writer_that_crashes_leaves_no_entry_and_no_gap(store, open_store):
    store.append([(1, 1, 0)])
    doomed = open_store(autocommit=False)
    doomed.append([(1, 2, 0)])
    assert (store.watermark(1), keys(store.scan(1))) == (1, [1])
    doomed.close()
    assert store.append([(1, 3, 0)]) == {(1, 3): 2}


def test_a_poller_misses_and_repeats_nothing_while_writers_race_crash_and_redeliver(
    store, open_store
):
    recipients, every_key = [1, 2, 3], range(1, 41)

    def write(seed):
        chance, writer = random.Random(seed), open_store(autocommit=False)
        for key in chance.sample(every_key, len(every_key)):
            batch = [(recipient, key, 0) for recipient in chance.sample(recipients, 3)]
            if chance.random() < 0.05:
                writer.append(batch)
                writer.close()
                writer = open_store(autocommit=False)
            writer.append(batch)
            writer.commit()

    seen = []
    with ThreadPoolExecutor() as pool:
        writers = [pool.submit(write, seed) for seed in range(3)]
        while not all(writer.done() for writer in writers):
            seen += store.scan(2, seen[-1].seq + 1 if seen else 1)
        for writer in writers:
            writer.result()
    seen += store.scan(2, seen[-1].seq + 1 if seen else 1)
    assert [entry.seq for entry in seen] == sorted(keys(seen)) == list(every_key)
