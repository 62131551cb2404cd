"""What an entry takes to keep, to append and to read, as the store grows a hundredfold."""

import json
import random
import statistics
import sys
from urllib.request import Request, urlopen

from tests.bench.rig import Figure, started, timed

SMALL, LARGE = 100_000, 10_000_000
ENTRIES_EACH = 100
BACKLOG = 10_000
SAMPLES = 1000

# Loading is not what is measured, so it writes the tables directly, in the order that appends
# would: each message to everyone in turn, spread over 25 days.
_TEXTS = """
    INSERT INTO filed_text
        (event_id, digest, filed_on, is_public, app, type, category, data, subject, body)
    SELECT n, '', current_date, false, 'shop', 'order_shipped', 'orders', '{}',
           'Order ' || n || ' shipped', 'It is on its way.'
    FROM generate_series(1, %(each)s) n;
    SELECT make_inbox_partition(now() - day * interval '1 day') FROM generate_series(0, 25) day
"""
_ENTRIES = """
    INSERT INTO inbox_entry
    SELECT id, (SELECT inbox_app_id('shop')), %(seq)s, %(seq)s, %(seq)s,
           now() - (%(each)s - %(seq)s) / 4 * interval '1 day'
    FROM generate_series(1, %(recipients)s) id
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


def load(hub, recipients):
    sizes = {"each": ENTRIES_EACH, "recipients": recipients}
    hub.rows("SET search_path = tidings_private")
    hub.rows(_TEXTS % sizes)
    for seq in range(1, ENTRIES_EACH + 1):
        hub.rows(_ENTRIES % (sizes | {"seq": seq}))
    hub.rows(_HEADS % sizes)
    hub.rows("VACUUM ANALYZE")
    hub.rows("CHECKPOINT")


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
