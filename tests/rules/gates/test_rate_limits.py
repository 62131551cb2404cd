from datetime import timedelta

import pytest


def burst(hub, count, **options):
    return [hub.alert(data={"order_id": n}, plan=False, **options) for n in range(count)]


def sent(hub):
    return [job.event_id for job in hub.pretend()]


@pytest.mark.parametrize(
    ("setter", "scope"), [("hub", ()), ("app", ("shop",)), ("type", ("shop", "alert"))]
)
def test_the_window_slides_and_the_backlog_goes_out_oldest_first(ops, setter, scope):
    getattr(ops, f"set_{setter}_rate_limit")(*scope, 3, "1m")
    events = burst(ops, 2)
    assert sent(ops) == events
    ops.advance(seconds=30)
    events += burst(ops, 5)
    assert sent(ops) == events[2:3]
    ops.advance(seconds=29)
    assert sent(ops) == ops.check_books() == []
    ops.advance(seconds=1)
    events += burst(ops, 1)
    ops.plan()  # the newcomer is planned before the tick has seen the capacity
    assert sent(ops) == events[3:5]
    ops.advance(seconds=30)
    assert sent(ops) == events[5:6]
    getattr(ops, f"set_{setter}_rate_limit")(*scope)
    assert sent(ops) == events[6:]


def test_the_rest_of_a_backlog_is_left_untouched(ops):
    ops.set_app_rate_limit("shop", 2, "1m")
    events = burst(ops, 20)
    sent(ops)
    versions = "SELECT xmin::text, ctid::text FROM tidings.event WHERE id >= %s ORDER BY id"
    before = ops.rows(versions, events[6])
    for _ in range(2):
        ops.advance(minutes=1)
        ops.tick()
        ops.tick()  # before the planner has used the capacity
        assert len(sent(ops)) == 2
    assert ops.rows(versions, events[6]) == before
    assert ops.rate_limits("shop")[0].held == 14


def test_other_traffic_leaves_transactional_and_critical_events_their_capacity(ops):
    ops.set_hub_rate_limit(2, "1m", "discard")
    burst(ops, 5)
    assert len(sent(ops)) == 2
    assert ops.outcomes().count("rate_limited") == 3
    orders, pages = burst(ops, 3, type="order_shipped"), burst(ops, 3, urgency="critical")
    assert sent(ops) == orders[:2] + pages
    ops.advance(minutes=1)
    assert sent(ops) == orders[2:]


@pytest.mark.parametrize("in_one_batch", [False, True])
def test_other_traffic_gets_only_the_capacity_that_transactional_events_leave(ops, in_one_batch):
    ops.set_app_rate_limit("shop", 3, "1m")
    orders = burst(ops, 2, type="order_shipped")
    first = [] if in_one_batch else sent(ops)
    alerts = burst(ops, 5, urgency="urgent")  # in the lane of the orders
    assert sorted(first + sent(ops)) == orders + alerts[:1]
    ops.advance(minutes=1)
    assert sent(ops) == alerts[1:4]


def test_folded_events_and_those_that_another_limit_stops_use_no_capacity(ops):
    ops.set_folding("shop", "alerts", "5m")
    ops.set_app_rate_limit("shop", 3, "1m")
    ops.set_type_rate_limit("shop", "alert", 2, "1m", "discard")
    for host in "aaabcd":
        ops.alert(data={"host": host}, plan=False)
    burst(ops, 2, type="update")
    assert [job.type for job in ops.pretend()] == ["alert", "alert", "update"]


def test_explain_says_when_a_backlog_will_have_capacity(ops):
    ops.set_app_rate_limit("shop", 2, "1m")
    burst(ops, 5)
    sent(ops)
    [row] = ops.explain("shop", "alert", ["alice"])
    assert (row.reason, row.due_at) == ("rate_limited", ops.now + timedelta(minutes=2))
