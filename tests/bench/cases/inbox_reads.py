"""What an entry takes to keep, to append and to read, as the store grows a hundredfold."""

import json
import os
import random
import statistics
import sys
from concurrent.futures import ThreadPoolExecutor
from urllib.request import Request, urlopen

from tests.bench.rig import Figure, started, timed

SMALL, LARGE = 100_000, 10_000_000
ENTRIES_EACH = 100
DAYS = 25
BACKLOG = 10_000
SAMPLES = 1000

# Loading is not what is measured, so it writes the tables directly, in the order that appends
# would: each message to everyone in turn, spread over the days.
_TEXTS = """
    INSERT INTO stored_text
        (event_id, digest, last_used_on, is_public, app, type, category, data, subject, body)
    SELECT n, '', current_date, false, 'shop', 'order_shipped', 'orders', '{}',
           'Order ' || n || ' shipped', 'It is on its way.'
    FROM generate_series(1, %(each)s) n
"""
_ENTRIES = """
    INSERT INTO tidings_private.{partition}
    SELECT generate_series(1, {recipients}), {app_id}, {seq}, {seq}, {seq}, '{at}'
"""
_HEADS = """
    INSERT INTO inbox_head
    SELECT id, (SELECT inbox_app_id('shop')), %(each)s, now(), %(each)s,
           int8range(1, %(each)s, '[]')
    FROM generate_series(1, %(recipients)s) id;
    INSERT INTO inbox_reader SELECT id, 'shop' FROM generate_series(1, %(recipients)s) id;
    INSERT INTO inbox_mark
    SELECT id, 'shop', 'read', int8range(first, first + 20), now()
    FROM generate_series(1, %(recipients)s) id, generate_series(1, 90, 30) first
"""
_ENTRY_BYTES = """
    SELECT sum(pg_total_relation_size(relid))::bigint FROM pg_partition_tree('inbox_entry')
"""


def make_day(hub, age):
    """A partition, its time and its seqs. Only today's is written later, so only it needs WAL."""
    at = hub.value("SELECT now() - %s * interval '1 day'", age)
    hub.rows("SELECT make_inbox_partition(%s)", at)
    partition = hub.value("SELECT inbox_partition_name(%s)", at)
    if age:
        hub.rows(f"ALTER TABLE {partition} SET UNLOGGED")
    each = ENTRIES_EACH // DAYS
    last = ENTRIES_EACH - age * each
    return partition, at, range(last - each + 1, last + 1)


def load_day(hub, recipients, partition, at, seqs):
    with hub.connect(autocommit=True) as connection:
        [(app_id,)] = connection.execute("SELECT tidings_private.inbox_app_id('shop')")
        day = {"partition": partition, "recipients": recipients, "app_id": app_id, "at": at}
        for seq in seqs:
            connection.execute(_ENTRIES.format(**day, seq=seq))
        connection.execute(f"VACUUM ANALYZE tidings_private.{partition}")  # while it is cached


def load(hub, recipients):
    sizes = {"each": ENTRIES_EACH, "recipients": recipients}
    hub.rows("SET search_path = tidings_private")
    hub.rows(_TEXTS % sizes)
    hub.rows(_HEADS % sizes)
    days = [make_day(hub, age) for age in range(DAYS)]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda day: load_day(hub, recipients, *day), days))
    hub.rows("VACUUM ANALYZE stored_text, inbox_head, inbox_reader, inbox_mark")
    hub.rows("CHECKPOINT")
    os.sync()  # or the timed commits would wait behind what was loaded


def read_milliseconds(hubs, query):
    """The median for each hub. They take turns, each with a recipient chosen at random."""
    chance, times = random.Random(1), {hub: [] for hub in hubs}
    for _ in range(SAMPLES):
        for hub, recipients in hubs.items():
            name = f"u{chance.randint(1, recipients)}"
            times[hub].append(timed(lambda: hub.rows(query, name)))  # noqa: B023
    return [statistics.median(seconds) * 1000 for seconds in times.values()]


def append(hub, recipient_id, first_key, count):
    hub.rows(
        "SELECT count(*) FROM inbox_append('shop', ARRAY(SELECT (%s::bigint, key, 1)::inbox_item"
        " FROM generate_series(%s::bigint, %s::bigint) key), now())",
        recipient_id,
        first_key,
        first_key + count - 1,
    )


def append_p99_milliseconds(hub, recipients):
    chance = random.Random(2)
    seconds = [
        timed(lambda: append(hub, chance.randint(2, recipients), key, 1))  # noqa: B023
        for key in range(1000, 1000 + 2 * SAMPLES)
    ]
    return statistics.quantiles(seconds, n=100)[-1] * 1000


def sync_seconds(hub):
    """A client that was away pages through what it missed, at the default page size."""
    append(hub, 1, 1000, BACKLOG)
    [(token, _)] = hub.create_inbox_token("shop", "u1")
    serve = [sys.executable, "-m", "tidings", "serve", "--port", "0"]
    with started(["env", f"TIDINGS_DATABASE_URL={hub.url}", *serve]) as (server, first_line):
        origin, seqs = first_line.split()[-1], []

        def sync(path):
            while path:
                request = Request(origin + path, headers={"Authorization": f"Bearer {token}"})
                with urlopen(request) as reply:
                    page = json.load(reply)
                seqs.extend(entry["seq"] for entry in page["items"])
                path = page["next"]

        sync(f"/api/v1/apps/shop/inbox?after={ENTRIES_EACH + BACKLOG}")  # waits for it to start
        seconds = timed(lambda: sync(f"/api/v1/apps/shop/inbox?after={ENTRIES_EACH}"))
        server.terminate()
        server.wait()
    assert seqs == list(range(ENTRIES_EACH + 1, ENTRIES_EACH + BACKLOG + 1))
    return seconds


def measure(rig):
    few, many = SMALL // ENTRIES_EACH, LARGE // ENTRIES_EACH
    with rig.shop(few, channel="inbox") as small, rig.shop(many, channel="inbox") as large:
        load(small, few)
        load(large, many)
        stored = f"{LARGE:,} entries stored"
        size = large.value(_ENTRY_BYTES) / LARGE
        yield Figure("An inbox entry with its index", stored, size, at_most=150, unit="bytes")
        for work, query in (
            (
                "A page of 20",
                "SELECT * FROM tidings.inbox('shop', %s, max => 20, newest_first => true)",
            ),
            ("An unread count", "SELECT tidings.unread_count('shop', %s)"),
        ):
            before, after = read_milliseconds({small: few, large: many}, query)
            yield Figure(
                f"{work} with {LARGE:,} entries against {SMALL:,}",
                f"{after:.2f} ms and {before:.2f} ms",
                after / before,
                at_most=2,
            )
        p99 = append_p99_milliseconds(large, many)
        yield Figure("Appending one entry and committing, p99", stored, p99, at_most=20, unit="ms")
        seconds = sync_seconds(large)
        yield Figure(
            f"Syncing {BACKLOG:,} entries over HTTP", stored, seconds, at_most=10, unit="s"
        )
