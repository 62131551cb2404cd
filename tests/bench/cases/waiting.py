"""The time from commit to arrival of one fresh event, beside a million that wait for morning."""

from tests.bench.cases.latency import latencies_of_hubs
from tests.bench.rig import Figure, sink

WAITING = 1_000_000


def add_waiting(hub):
    event = hub.send("shop", "order_shipped", ["u2"], {"order_id": 0})
    hub.cancel_event("shop", event)
    with hub.connection.transaction():
        hub.rows("SET LOCAL session_replication_role = replica")  # set-up is not what is measured
        hub.rows(
            "INSERT INTO tidings_private.notification (event_id, app, type, category, class,"
            " lane, recipient, recipient_id, channel, address, status, reason, created_at,"
            " due_at, expires_at)"
            " SELECT %s, 'shop', 'order_shipped', 'orders', 'operational', 'standard',"
            " r.external_id, r.id, 'webhook', 'http://127.0.0.1:1/', 'waiting', 'quiet_hours',"
            " now(), now() + interval '8 hours' + n * interval '1 second', now() + '3 days'"
            " FROM tidings_private.recipient r, generate_series(1, %s::int / 1000) n",
            event,
            WAITING,
        )
    hub.rows("VACUUM ANALYZE")


def latencies(rig):
    with (
        sink() as receiver,
        rig.shop(1000, address=receiver.url) as busy,
        rig.shop(1000, address=receiver.url) as empty,
    ):
        add_waiting(busy)
        busy.rows("CHECKPOINT")
        return latencies_of_hubs([busy, empty], receiver)


def measure(rig):
    beside, alone = rig.median_pair(lambda: latencies(rig))
    yield Figure(
        f"Latency of a fresh event beside {WAITING:,} waiting against none",
        f"{beside * 1000:.1f} ms and {alone * 1000:.1f} ms",
        beside / alone,
        at_most=2,
    )
