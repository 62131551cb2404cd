"""Planning one event for a category's subscribers, against the same people as a group."""

from tests.bench.rig import Figure, timed

RECIPIENTS = 100_000


def planning_seconds(rig, audience):
    with rig.shop(RECIPIENTS) as hub:
        if audience == "subscribers:":
            hub.rows(
                "INSERT INTO tidings_private.subscription"
                " (recipient_id, app, category, source, created_at)"
                " SELECT id, 'shop', 'orders', 'import', now() FROM tidings_private.recipient;"
                " ANALYZE tidings_private.subscription"
            )
        hub.rows("CHECKPOINT")
        hub.send("shop", "order_shipped", [audience], {"order_id": 7})

        def plan():
            while hub.plan():
                pass

        seconds = timed(plan)
        queued = "SELECT count(*) FROM tidings.notification_log WHERE status = 'queued'"
        assert hub.value(queued) == RECIPIENTS
        return seconds


def measure(rig):
    subscribers, group = rig.medians(
        lambda: planning_seconds(rig, "subscribers:"), lambda: planning_seconds(rig, "group:all")
    )
    yield Figure(
        f"Planning for {RECIPIENTS:,} subscribers against a group of as many",
        f"{subscribers:.2f} s and {group:.2f} s",
        subscribers / group,
        at_most=3,
    )
