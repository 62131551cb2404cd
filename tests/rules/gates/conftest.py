import pytest


@pytest.fixture
def ops(shop):
    """`shop`, with alerts by email. `ops.alert(...)` sends one and plans it."""
    shop.set_category("shop", "alerts", "operational", ["email"], mode="parallel")
    shop.set_event_type("shop", "alert", "alerts")
    shop.set_template("shop", "alert", {"subject": "Trouble on {{ host }}", "body": "Look."})

    def alert(recipients=("alice",), data=None, plan=True, type="alert", **options):
        event = shop.send("shop", type, list(recipients), data or {"host": "db1"}, **options)
        if plan:
            shop.plan_all()
        return event

    def outcomes(**where):
        rows = shop.log("event_id", "id", "coalesce(reason, status)", **where)
        return [outcome for _, _, outcome in sorted(rows)]

    shop.alert, shop.outcomes = alert, outcomes
    return shop
