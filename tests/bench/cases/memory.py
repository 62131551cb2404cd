"""A worker's memory must not follow the backlog: neither its length nor its weight."""

from tests.bench.rig import Figure, drain_hub, insert_orders, sink


def long_backlog(hub):
    insert_orders(hub, 250_000, 1000)
    return 250_000


def heavy_backlog(hub):
    hub.set_template("shop", "order_shipped", {"subject": "{{ order_id }}", "body": "{{ note }}"})
    hub.send("shop", "order_shipped", ["group:all"], {"order_id": 1, "note": "word " * 50_000})
    return 1000


def measure(rig):
    for backlog, measured in (
        (long_backlog, "250,000 events"),
        (heavy_backlog, "1,000 messages of 250 KB"),
    ):
        with sink() as receiver, rig.shop(1000, address=receiver.url) as hub:
            peak = drain_hub(hub, receiver, backlog(hub)).peak_megabytes
        yield Figure("A worker's peak memory", measured, peak, at_most=200, unit="MB")
