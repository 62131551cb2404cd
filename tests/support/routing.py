"""Providers and messages for tests of routing."""

from collections import Counter

from tests.providers.cases import twilio

MAIL = {"host": "127.0.0.1", "port": 1, "from": "shop@example.com"}
SMS = twilio.config("http://127.0.0.1:1")


def add_mail(hub, name, **options):
    """An SMTP provider that is only for `pretend` and `report`."""
    hub.add_provider(name, "smtp", MAIL, **options)


def order(hub, count=1, recipient="alice"):
    hub.rows(
        "INSERT INTO tidings.event (app, type, recipients, data)"
        " SELECT 'shop', 'order_shipped', ARRAY[%s], jsonb_build_object('order_id', n)"
        " FROM generate_series(1, %s) n",
        recipient,
        count,
    )


def use_channel(hub, channel):
    hub.set_category("shop", "orders", "transactional", [channel])


def outcomes(hub):
    """How many notifications were sent by each provider, or have each reason."""
    return Counter(
        provider if status == "sent" else reason or status
        for status, provider, reason in hub.log("status", "provider", "reason")
    )


def attempts(hub, *columns):
    listed = ", ".join(columns or ("provider", "result"))
    return hub.rows(f"SELECT {listed} FROM tidings.attempt_log ORDER BY notification_id, id")


def badges(hub):
    return {row.name: row.badge for row in hub.providers()}


def tries(hub):
    return hub.value("SELECT sum(tries) FROM tidings_private.notification")
