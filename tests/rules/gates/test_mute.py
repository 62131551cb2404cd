from datetime import timedelta

import psycopg
import pytest


def order(hub):
    return hub.alert(type="order_shipped", data={"order_id": 1})


@pytest.mark.parametrize(
    ("scope", "orders_sent"), [((), 0), (("shop",), 0), (("shop", "alert"), 1)]
)
def test_a_mute_holds_new_and_queued_messages_until_it_is_lifted(ops, scope, orders_sent):
    ops.alert()
    ops.mute(*scope)
    ops.alert(urgency="critical")
    order(ops)
    assert len(ops.pretend()) == orders_sent
    assert len(ops.mutes("shop")) == 1
    ops.advance(days=1)
    assert ops.pretend() == ops.check_books() == []
    ops.unmute(*scope)
    assert ops.check_books() == []
    ops.pretend()
    assert ops.outcomes() == ["sent"] * 3


def test_a_mute_ends_by_itself(ops):
    ops.alert()
    ops.mute("shop", until=ops.now + timedelta(hours=1))
    ops.alert()
    ops.advance(minutes=59)
    assert ops.pretend() == []
    ops.advance(minutes=1)
    assert (len(ops.pretend()), ops.mutes()) == (2, [])


def test_changing_a_mute_to_discard_drops_its_backlog_on_record_and_frees_its_keys(ops):
    ops.set_throttle("shop", "alerts", "once")
    ops.alert()
    ops.mute("shop")
    ops.alert()
    ops.pretend()
    ops.mute("shop", action="discard")
    ops.pretend()
    assert ops.log("status", "reason") == [("discarded", "muted")] * 2
    ops.unmute("shop")
    ops.alert()
    assert len(ops.pretend()) == 1


@pytest.mark.parametrize("scope", [(), ("shop",), ("shop", "alert")])
def test_a_discarded_backlog_stays_unsent_though_the_mute_is_lifted_at_once(ops, scope):
    ops.alert()
    ops.mute(*scope)
    ops.alert(idempotency_key="k")
    ops.pretend()
    ops.advance(seconds=10)
    ops.mute(*scope, action="discard")
    ops.unmute(*scope)
    ops.alert(idempotency_key="k")
    fresh = ops.alert()
    assert [job.event_id for job in ops.pretend()] == [fresh]
    assert (ops.log("reason").count("muted"), ops.check_books()) == (2, [])


def test_discarding_spares_what_a_narrower_mute_holds(ops):
    ops.mute()
    ops.mute("shop", "alert")
    kept = ops.alert()
    order(ops)
    ops.mute(action="discard")
    ops.unmute()
    assert ops.pretend() == []
    ops.unmute("shop", "alert")
    assert [job.event_id for job in ops.pretend()] == [kept]


def test_lifting_one_mute_leaves_the_other(ops):
    ops.mute()
    ops.mute("shop", "alert")
    ops.alert()
    kept = order(ops)
    ops.unmute()
    assert [job.event_id for job in ops.pretend()] == [kept]


def test_a_held_event_fails_when_it_expires(ops):
    ops.mute()
    ops.alert(expires_at=ops.now + timedelta(minutes=5))
    ops.advance(minutes=5)
    ops.plan_all()
    assert ops.log("status", "reason") == [("failed", "expired")]


def test_what_a_planner_held_as_the_mute_was_lifted_is_released(ops):
    ops.mute()
    ops.plan_all()
    ops.advance(minutes=1)
    ops.plan_all()
    ops.alert(plan=False)
    with ops.connect() as planner:
        planner.execute("SELECT tidings.plan()")
        ops.unmute()
        while ops.tick():
            pass
    ops.advance(seconds=10)
    assert len(ops.pretend()) == 1


def test_a_mute_that_would_already_be_over_is_refused(ops):
    with pytest.raises(psycopg.Error, match="until must be in the future"):
        ops.mute(until=ops.now)


def test_repeating_a_mute_that_discards_drops_what_has_come_since(ops):
    ops.mute(action="discard")
    ops.alert(plan=False)
    ops.mute(action="discard")
    ops.unmute()
    assert ops.pretend() == []
    assert ops.rows("SELECT status, reason FROM tidings.event_log") == [("discarded", "muted")]


def test_explain_sees_a_mute_at_a_time_before_it_ran_out(shop):
    during = shop.now + timedelta(minutes=30)
    shop.mute("shop", until=shop.now + timedelta(hours=1))
    shop.advance(hours=2)
    assert [o.reason for o in shop.explain("shop", "update", ["alice"], at=during)] == ["muted"]
    assert [o.status for o in shop.explain("shop", "update", ["alice"])] == ["queued"]
