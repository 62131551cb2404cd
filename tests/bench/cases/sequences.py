"""What open runs cost a hub that has nothing to send, and how fast steps that are due go out."""

from psycopg.types.json import Jsonb

from tests.bench.cases.idle import share_with_a_worker
from tests.bench.cases.latency import latencies_of_hubs
from tests.bench.rig import Figure, drain_hub, insert_orders, sink

OPEN_RUNS = 1_000_000
DUE_STEPS = 100_000


def open_runs(hub, count):
    """Starts them as an app would. Each step that goes has a next one to schedule."""
    hub.set_event_type("shop", "onboarding", "orders")
    hub.set_event_type("shop", "upgraded", "orders")
    steps = Jsonb([{"wait": "1d", "send": "order_shipped"}] * 2)
    hub.set_sequence("shop", "onboarding", steps, ["upgraded"])
    for number in range(count // hub.value("SELECT count(*) FROM tidings_private.member")):
        key = str(number) if number else None  # a person's further runs need keys
        hub.send("shop", "onboarding", ["group:all"], {"order_id": number}, dedup_key=key)
    hub.plan_all()
    hub.rows("DISCARD PLANS")  # an app's connection would not have the planner's
    assert hub.value("SELECT count(*) FROM tidings.event WHERE status = 'waiting'") == count


def add_open_runs(hub):
    open_runs(hub, OPEN_RUNS)
    hub.rows("VACUUM ANALYZE")
    hub.rows("CHECKPOINT")


def add_due_steps(hub):
    open_runs(hub, DUE_STEPS)
    hub.rows(
        "UPDATE tidings_private.sequence_run SET since = since - interval '1 day';"
        "UPDATE tidings.event SET send_at = now(), due_at = now() WHERE status = 'waiting'"
    )
    hub.rows("VACUUM ANALYZE")


def drain_rate(rig, prepare):
    with sink() as receiver, rig.shop(DUE_STEPS, address=receiver.url) as hub:
        prepare(hub)
        return DUE_STEPS / drain_hub(hub, receiver, DUE_STEPS).seconds


def measure(rig):
    steps, plain = rig.medians(
        lambda: drain_rate(rig, add_due_steps),
        lambda: drain_rate(rig, lambda hub: insert_orders(hub, DUE_STEPS, DUE_STEPS)),
    )
    yield Figure(
        f"Drain of {DUE_STEPS:,} steps that are due together against plain events",
        f"{steps:,.0f} and {plain:,.0f} a second",
        steps / plain,
        at_least=0.7,
    )
    with (
        sink() as receiver,
        rig.shop(1000, address=receiver.url) as full,
        rig.shop(1000, address=receiver.url) as empty,
    ):
        add_open_runs(full)
        yield from compare_at_rest(rig, full, empty, receiver)


def compare_at_rest(rig, full, empty, receiver):
    beside, alone = rig.medians(
        lambda: share_with_a_worker(full), lambda: share_with_a_worker(empty)
    )
    yield Figure(
        f"Idle CPU beside {OPEN_RUNS:,} open runs against none",
        f"{beside:.2f}% and {alone:.2f}% of a core",
        beside / alone,
        at_most=1.1,
    )
    beside, alone = latencies_of_hubs([full, empty], receiver, rounds=8 * rig.runs)
    yield Figure(
        f"Latency of a fresh event beside {OPEN_RUNS:,} open runs against none",
        f"{beside * 1000:.1f} ms and {alone * 1000:.1f} ms",
        beside / alone,
        at_most=1.1,
    )
