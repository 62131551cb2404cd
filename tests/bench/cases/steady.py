"""What must not grow: queues and counters under load, and the cost of watching a large hub."""

import statistics
import time
from contextlib import contextmanager

from tests.bench.rig import Figure, insert_orders, sink, timed, worker

RECIPIENTS = 1000
EVENTS_A_SECOND = 500
SECONDS = 60
HISTORY = 100_000

CHURNING_BYTES = """
    SELECT sum(pg_total_relation_size(oid))::float8 FROM pg_class
    WHERE relkind = 'r' AND 'autovacuum_vacuum_cost_delay=0' = ANY (reloptions)
"""
WATCHING = "TABLE tidings.health; SELECT tidings.metrics(); SELECT tidings.totals()"


@contextmanager
def hurried_autovacuum(cluster):
    """It looks every 2 seconds, not every 60, so that a minute shows half an hour's cycles."""
    with cluster.connect() as connection:
        connection.execute("ALTER SYSTEM SET autovacuum_naptime = 2")
        connection.execute("SELECT pg_reload_conf()")
        try:
            yield
        finally:
            connection.execute("ALTER SYSTEM RESET autovacuum_naptime")
            connection.execute("SELECT pg_reload_conf()")


def sizes_under_load(rig):
    with (
        hurried_autovacuum(rig.cluster),
        sink() as receiver,
        rig.shop(RECIPIENTS, address=receiver.url) as hub,
        worker(hub),
    ):
        sizes = []
        for _ in range(SECONDS):
            insert_orders(hub, EVENTS_A_SECOND, RECIPIENTS)
            time.sleep(1)
            sizes.append(hub.value(CHURNING_BYTES))
        assert receiver.received > 0.9 * SECONDS * EVENTS_A_SECOND
        return sizes


def watching_seconds(rig, count):
    """With `count` notifications ended, as many queued, and as many events unplanned."""
    with rig.shop(RECIPIENTS) as hub:
        insert_orders(hub, count, RECIPIENTS)
        hub.pretend()
        insert_orders(hub, count, RECIPIENTS)
        hub.plan_all()
        insert_orders(hub, count, RECIPIENTS)
        hub.rows("DELETE FROM tidings_private.recurrence")
        hub.tick("tick_91_fold_totals")
        hub.rows("VACUUM ANALYZE")
        return statistics.median(timed(lambda: hub.rows(WATCHING)) for _ in range(21))


def measure(rig):
    sizes = sizes_under_load(rig)
    third = SECONDS // 3
    middle, last = max(sizes[third:-third]), max(sizes[-third:])
    yield Figure(
        "Queues and counters under steady load, last third against middle",
        f"{last / 1e6:.1f} and {middle / 1e6:.1f} MB",
        last / middle,
        at_most=1.2,
    )
    small, large = watching_seconds(rig, 100), watching_seconds(rig, HISTORY)
    yield Figure(
        f"Health, metrics and totals with a history and backlog of {HISTORY:,}, against 100",
        f"{large * 1000:.0f} and {small * 1000:.0f} ms",
        large / small,
        at_most=1.5,
    )
