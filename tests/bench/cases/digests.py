"""Gathering three events for a large group, and flushing the digests."""

from tests.bench.rig import Figure, timed

RECIPIENTS = 20_000
EVENTS = 3


def flushing_seconds(rig):
    with rig.shop(RECIPIENTS) as hub:
        hub.set_category("shop", "news", "operational", ["webhook"])
        hub.set_category_choices("shop", "news", frequency="daily")
        hub.set_event_type("shop", "update", "news")
        hub.set_time("2027-01-04T12:00Z")
        for _ in range(EVENTS):
            hub.send("shop", "update", ["group:all"])
        hub.plan_all()
        hub.advance(days=1)
        seconds = timed(hub.plan_all)
        outcomes = hub.rows("SELECT status, count(*) FROM tidings.notification_log GROUP BY 1")
        assert dict(outcomes) == {"digested": RECIPIENTS * EVENTS, "queued": RECIPIENTS}
        return seconds


def measure(rig):
    [seconds] = rig.medians(lambda: flushing_seconds(rig))
    yield Figure(
        f"Flushing {RECIPIENTS:,} digests of {EVENTS} items",
        f"{seconds:.2f} s",
        RECIPIENTS / seconds,
        unit="a second",
    )
