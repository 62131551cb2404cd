"""The time from commit to arrival of one fresh event, beside a million that wait for morning."""

import statistics
import time

from tests.bench.rig import Figure, sink, timed, worker

WAITING = 1_000_000
SAMPLES = 40


def add_waiting(hub):
    event = hub.send("shop", "order_shipped", ["u2"], {"order_id": 0})
    hub.cancel_event("shop", event)
    with hub.connection.transaction():
        hub.rows("SET LOCAL session_replication_role = replica")  # set-up is not what is measured
        hub.rows(
            "INSERT INTO tidings_private.notification (event_id, app, type, category, class,"
            " priority, recipient, recipient_id, channel, address, status, reason, created_at,"
            " due_at, expires_at)"
            " SELECT %s, 'shop', 'order_shipped', 'orders', 'operational', 'standard',"
            " r.external_id, r.id, 'webhook', 'http://127.0.0.1:1/', 'waiting', 'quiet_hours',"
            " now(), now() + interval '8 hours' + n * interval '1 second', now() + '3 days'"
            " FROM tidings_private.recipient r, generate_series(1, %s::int / 1000) n",
            event,
            WAITING,
        )
    hub.rows("VACUUM ANALYZE")


def latency(rig, prepare=lambda hub: None):
    with sink() as receiver, rig.shop(1000, address=receiver.url) as hub:
        prepare(hub)
        hub.rows("CHECKPOINT")

        def send_one():
            before = receiver.received
            hub.send("shop", "order_shipped", ["u1"], {"order_id": 1})
            while receiver.received == before:
                time.sleep(0.001)

        with worker(hub):
            seconds = []
            for _ in range(SAMPLES):
                time.sleep(0.11)  # so that the samples fall on all parts of a tick
                seconds.append(timed(send_one))
        return statistics.median(seconds)


def measure(rig):
    beside, alone = rig.medians(lambda: latency(rig, add_waiting), lambda: latency(rig))
    yield Figure(
        f"Latency of a fresh event beside {WAITING:,} waiting against none",
        f"{beside * 1000:.1f} ms and {alone * 1000:.1f} ms",
        beside / alone,
        at_most=2,
    )
