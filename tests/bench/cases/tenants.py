"""What tenants cost, and how long one waits while another floods."""

import statistics
import time
from functools import partial

from tests.bench.cases.drain import EVENTS, RECIPIENTS, tidings_rate
from tests.bench.cases.neighbours import PAUSE, PROBES
from tests.bench.rig import Figure, drain_hub, sink, timed, worker
from tests.support.hub import eventually

TENANTS = 2_000
FLOOD = 100_000
MANY, FEW, CREATED = 20_000, 200, 200
WAITED = """SELECT extract(epoch FROM n.sent_at - e.created_at)::float8
            FROM tidings.notification_log n JOIN tidings.event e ON e.id = n.event_id
            WHERE n.app = 'shop' AND n.tenant = 'org-2' AND n.sent_at IS NOT NULL"""


def add_tenants(hub, first, last):
    hub.rows(
        "SELECT count(tidings.set_tenant('shop', 'org-' || n, 'Company ' || n,"
        " attributes => jsonb_build_object('logo', 'https://cdn.example.com/' || n || '.png',"
        " 'colour', '#336699', 'plan', 'team'))) FROM generate_series(%s::int, %s::int) n",
        first,
        last,
    )


def insert_tenants_orders(hub, count, tenants, together=1):
    """So many for each tenant, and round again."""
    hub.rows(
        "INSERT INTO tidings.event (app, type, tenant, recipients, data)"
        " SELECT 'shop', 'order_shipped', 'org-' || 1 + mod(n / %s, %s),"
        " ARRAY['u' || 1 + mod(n, %s)], jsonb_build_object('order_id', n)"
        " FROM generate_series(1, %s::int) n",
        together,
        tenants,
        RECIPIENTS,
        count,
    )


def rate_across_tenants(rig, together):
    with sink() as receiver, rig.shop(RECIPIENTS, address=receiver.url) as hub:
        add_tenants(hub, 1, TENANTS)
        hub.rows("ANALYZE tidings_private.tenant")
        insert_tenants_orders(hub, EVENTS, TENANTS, together)
        return EVENTS / drain_hub(hub, receiver, EVENTS).seconds


def p99_beside_flood(rig):
    """Seconds from the insert until the message is recorded as sent."""
    with sink() as receiver, rig.shop(RECIPIENTS, address=receiver.url) as hub:
        add_tenants(hub, 1, 2)
        hub.rows("CHECKPOINT")
        with worker(hub):
            time.sleep(1)
            insert_tenants_orders(hub, FLOOD, 1)
            for order in range(PROBES):
                hub.send("shop", "order_shipped", ["u1"], {"order_id": order}, tenant="org-2")
                time.sleep(PAUSE)
            assert receiver.received < FLOOD, "the flood was over before the last probe"
            eventually(lambda: time.sleep(0.5) or len(hub.rows(WAITED)) == PROBES, seconds=300)
        waits = [seconds for (seconds,) in hub.rows(WAITED)]
        return statistics.quantiles(waits, n=100, method="inclusive")[98]


def seconds_to_create(rig):
    """Beside many and beside few, which take turns."""
    with rig.shop() as large, rig.shop() as small:
        for hub, existing in ((large, MANY), (small, FEW)):
            add_tenants(hub, 1, existing)
            hub.rows("VACUUM ANALYZE")
        small.rows("CHECKPOINT")
        turns = [
            [timed(partial(add_tenants, hub, number, number)) for hub in (large, small)]
            for number in range(MANY + 1, MANY + 1 + CREATED)
        ]
    return [statistics.median(side) for side in zip(*turns, strict=True)]


def measure(rig):
    mixed, grouped, without = rig.medians(
        lambda: rate_across_tenants(rig, 1),
        lambda: rate_across_tenants(rig, EVENTS // TENANTS),
        lambda: tidings_rate(rig),
    )
    for order, across in (("interleaved", mixed), ("one after another", grouped)):
        yield Figure(
            f"Drain across {TENANTS:,} tenants, {order}, against none",
            f"{across:,.0f} and {without:,.0f} a second",
            across / without,
            at_least=0.9,
        )
    runs = [p99_beside_flood(rig) for _ in range(rig.runs)]
    yield Figure(
        f"Another tenant's p99 beside {FLOOD:,} events",
        ", ".join(f"{seconds:.2f} s" for seconds in runs),
        statistics.median(runs),
        at_most=1,
        unit="s",
    )
    many, few = rig.median_pair(lambda: seconds_to_create(rig))
    yield Figure(
        f"Creating a tenant beside {MANY:,} against {FEW}",
        f"{many * 1000:.2f} ms and {few * 1000:.2f} ms",
        many / few,
        at_most=1.2,
    )
