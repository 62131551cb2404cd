"""Planning one event for a large group, a hundredth of which has opted out."""

from tests.bench.rig import Figure, bare_send_batch, timed

RECIPIENTS = 100_000


def planning_seconds(rig):
    with rig.shop(RECIPIENTS) as hub:
        hub.rows(
            "SELECT tidings.set_preference('shop', 'u' || n, 'orders', 'webhook', 'off')"
            " FROM generate_series(100, %s::int, 100) n",
            RECIPIENTS,
        )
        hub.rows("ANALYZE tidings_private.preference; CHECKPOINT")
        hub.send("shop", "order_shipped", ["group:all"], {"order_id": 7})

        def plan():
            while hub.plan():
                pass

        seconds = timed(plan)
        outcomes = hub.rows("SELECT status, count(*) FROM tidings.notification_log GROUP BY 1")
        assert dict(outcomes) == {"queued": RECIPIENTS * 0.99, "discarded": RECIPIENTS * 0.01}
        return seconds


def batch_seconds(rig):
    with rig.shop() as hub:
        return bare_send_batch(hub, RECIPIENTS)


def measure(rig):
    ours, bare = rig.medians(lambda: planning_seconds(rig), lambda: batch_seconds(rig))
    yield Figure(
        f"Planning for {RECIPIENTS:,} recipients against pgmq.send_batch",
        f"{ours:.2f} s and {bare:.2f} s",
        ours / bare,
        at_most=6,
    )
