"""Whether a worker keeps every slot busy when calls are slow."""

from tests.bench.rig import Figure, drain_hub, insert_orders, sink

DELAY = 0.2
EVENTS = 4800


def rate_and_ceiling(rig):
    with sink(DELAY) as receiver, rig.shop(1000, address=receiver.url) as hub:
        insert_orders(hub, EVENTS, 1000)
        slots = hub.value("SELECT max(concurrency) FROM tidings.lanes() WHERE channel = 'webhook'")
        return EVENTS / drain_hub(hub, receiver, EVENTS).seconds, slots / DELAY


def measure(rig):
    rate, ceiling = sorted(rate_and_ceiling(rig) for _ in range(rig.runs))[rig.runs // 2]
    yield Figure(
        "Drain to a provider that takes 200 ms against concurrency over delay",
        f"{rate:,.0f} and {ceiling:,.0f} a second",
        rate / ceiling,
        at_least=0.9,
    )
