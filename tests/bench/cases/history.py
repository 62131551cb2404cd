"""The drain on top of a large history: each old notification has its attempt."""

from tests.bench.cases.drain import EVENTS, RECIPIENTS, tidings_rate
from tests.bench.rig import Figure, drain_hub, insert_orders, sink

NOTIFICATIONS = 10_000_000
OLD_EVENTS = NOTIFICATIONS // RECIPIENTS


def add_history(hub):
    insert_orders(hub, OLD_EVENTS, RECIPIENTS)
    with hub.connection.transaction():
        hub.rows("SET LOCAL session_replication_role = replica")  # set-up is not what is measured
        hub.rows("SET LOCAL search_path = tidings_private")
        hub.rows("UPDATE tidings.event SET status = 'planned', recipients = '{group:all}'")
        hub.rows("SELECT tidings_pgmq.purge_queue('plan')")
        hub.rows(
            "INSERT INTO notification (event_id, app, type, category, class, lane, recipient,"
            " recipient_id, channel, address, status, provider, subject, body, attempts,"
            " created_at, due_at, expires_at, sent_at, settled_at)"
            " SELECT e.id, 'shop', 'order_shipped', 'orders', 'operational', 'standard',"
            " r.external_id, r.id, 'webhook', 'http://127.0.0.1:1/', 'sent', 'hook',"
            " 'Order shipped', 'It is on its way.', 1, now(), now(), now(), now(), now()"
            " FROM tidings.event e, LATERAL (SELECT * FROM recipient WHERE e.id > 0 OFFSET 0) r"
        )
        hub.rows(
            "INSERT INTO attempt (notification_id, at, provider, result)"
            " SELECT id, sent_at, provider, 'ok' FROM notification"
        )
    hub.rows("VACUUM ANALYZE")


def measure(rig):
    with sink() as receiver, rig.shop(RECIPIENTS, address=receiver.url) as hub:
        add_history(hub)

        def rate_with_history():
            insert_orders(hub, EVENTS, RECIPIENTS)
            return EVENTS / drain_hub(hub, receiver, EVENTS).seconds

        full, empty = rig.medians(rate_with_history, lambda: tidings_rate(rig))
    yield Figure(
        f"Webhook drain with {NOTIFICATIONS:,} notifications of history against none",
        f"{full:,.0f} and {empty:,.0f} a second",
        full / empty,
        at_least=0.8,
    )
