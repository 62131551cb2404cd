"""Repeats, schedules, expiry, cancelling, and events that cannot be planned."""

from datetime import timedelta

import psycopg
import pytest

ORDER = {"order_id": 7}


def test_a_repeated_key_sends_nothing_and_leaves_a_trace(shop):
    first = shop.send("shop", "update", ["alice"], idempotency_key="k")
    shop.send("shop", "update", ["alice"], idempotency_key="k")
    shop.pretend()
    shop.send("shop", "update", ["bob"], idempotency_key="k")
    shop.pretend()
    assert shop.log("event_id", status="sent") == [first]
    assert shop.log("recipient", "detail", reason="duplicate") == [
        ("alice", f"of event {first}"),
        ("bob", f"of event {first}"),
    ]


def test_the_first_with_a_key_wins_from_a_slower_lane(shop):
    first = shop.send("shop", "update", ["alice"], idempotency_key="k")
    shop.send("shop", "order_shipped", ["alice"], ORDER, idempotency_key="k")
    assert [job.event_id for job in shop.pretend()] == [first]


def test_a_key_belongs_to_one_app(shop):
    shop.set_app("support", "shop")
    shop.set_category("support", "news", channels=["email"])
    shop.set_event_type("support", "update", "news")
    for app in ("shop", "support"):
        shop.send(app, "update", ["alice"], idempotency_key="k")
    assert len(shop.pretend()) == 2


def test_a_scheduled_event_waits_and_is_judged_when_due(shop):
    shop.send("shop", "update", ["alice", "bob"], send_at=shop.now + timedelta(days=5))
    shop.advance(days=5, seconds=-1)
    assert shop.pretend() == []
    assert shop.rows("SELECT status, reason FROM tidings.event_log") == [("waiting", "scheduled")]
    shop.set_preference("shop", "bob", "news", "email", "off")
    shop.advance(seconds=1)
    assert [job.recipient for job in shop.pretend()] == ["alice"]


def test_an_event_that_has_expired_is_not_sent(shop):
    shop.send("shop", "update", ["alice"], expires_at=shop.now + timedelta(minutes=1))
    shop.advance(minutes=1)
    assert shop.pretend() == []
    assert shop.log("status", "reason") == [("failed", "expired")]


def test_a_cancelled_event_stays_cancelled_when_it_is_repeated(shop):
    later = shop.now + timedelta(hours=1)
    event = shop.send("shop", "update", ["alice"], send_at=later, idempotency_key="k")
    assert shop.cancel_event("shop", event) == 1
    shop.send("shop", "update", ["alice"], send_at=later, idempotency_key="k")
    shop.advance(hours=2)
    assert shop.pretend() == []
    assert shop.log("reason") == ["cancelled", "duplicate"]


def test_cancelling_stops_what_is_queued_and_does_not_retry_a_call_in_progress(shop):
    shop.set_contact("shop", "carol", "email", "carol@example.com")
    event = shop.send("shop", "update", ["alice", "bob", "carol"])
    shop.plan_all()
    succeeds, fails = shop.claim("email", "standard", 2)
    assert shop.cancel_event("shop", event) == 1
    shop.report([succeeds])
    shop.report([fails], "network")
    shop.advance(hours=1)
    assert shop.pretend() == []
    assert shop.log("status", "reason") == [("sent", None), *[("discarded", "cancelled")] * 2]


def test_another_app_cannot_cancel(shop):
    shop.set_app("blog")
    with pytest.raises(psycopg.Error, match="has no event"):
        shop.cancel_event("blog", shop.send("shop", "update", ["alice"]))


def test_an_event_that_cannot_be_planned_holds_up_no_other_and_can_be_replayed(shop):
    poison = "ALTER TABLE tidings_private.notification"
    shop.rows(f"{poison} ADD CONSTRAINT poison CHECK (recipient <> 'bob' OR status <> 'queued')")
    for recipient in ["alice"] * 3 + ["bob"] + ["alice"] * 3:
        shop.send(
            "shop", "update", [recipient], idempotency_key=None if recipient != "bob" else "k"
        )
    assert len(shop.pretend()) == 6
    [set_aside] = shop.log(recipient="bob")
    assert (set_aside.status, set_aside.reason) == ("failed", "plan_error")
    assert "poison" in set_aside.detail

    shop.rows(f"{poison} DROP CONSTRAINT poison")
    shop.replay("shop", set_aside.id)
    shop.pretend()
    assert shop.log("status", recipient="bob") == ["sent"]


def test_a_second_planner_steps_aside(shop):
    shop.send("shop", "update", ["alice"])
    with shop.connect() as first:
        assert first.execute("SELECT tidings.plan()").fetchone() == (1,)
        assert shop.plan() is None
    assert len(shop.pretend()) == 1


def test_a_new_secret_supersedes_a_waiting_one_and_both_are_wiped(shop):
    shop.set_event_type("shop", "sign_in", "orders", secrets=["code"])
    shop.set_contact("shop", "alice", "webhook", "https://example.com/hook")
    shop.send("shop", "sign_in", ["alice"], {"code": "111111"})
    shop.pretend("network")
    shop.advance(seconds=1)
    shop.rows("SELECT tidings.send('shop', 'sign_in', '{alice}', '{\"code\": \"222222\"}')")
    shop.plan_all()
    shop.advance(minutes=15)
    assert shop.pretend() == []
    assert shop.log("channel", "reason") == [("email", "superseded"), ("email", "expired")]
    assert shop.value("SELECT count(*) FROM tidings_private.event_secret") == 0
    with pytest.raises(psycopg.Error, match="secrets have been wiped"):
        shop.replay("shop", shop.log("id")[1])


def test_cancelling_a_repeat_leaves_the_first_alone(shop):
    first = shop.send("shop", "update", ["alice"], idempotency_key="k")
    shop.cancel_event("shop", shop.send("shop", "update", ["alice"], idempotency_key="k"))
    assert [job.event_id for job in shop.pretend()] == [first]


@pytest.mark.parametrize("turns", [0, 1, 2, 3])
def test_a_large_audience_is_cancelled_whole_at_any_point(shop, turns):
    shop.rows(
        "CREATE OR REPLACE FUNCTION tidings_private.chunk_size() RETURNS int LANGUAGE sql RETURN 1"
    )
    event = shop.send("shop", "update", ["alice", "bob"])
    for _ in range(turns):
        shop.plan()
    assert [shop.cancel_event("shop", event) for _ in range(2)] == [2, 0]
    shop.plan_all()
    assert shop.log("reason") == ["cancelled"] * 2
    assert shop.check_books() == []


def test_urgent_work_passes_a_backlog_whose_key_only_one_event_shares(shop):
    shop.rows(
        "SELECT tidings.send('shop', 'update', '{alice}', dedup_key => 'k')"
        " FROM generate_series(1, 1100)"
    )
    last = shop.send("shop", "order_shipped", ["alice"], ORDER, dedup_key="k")
    unrelated = shop.send("shop", "order_shipped", ["bob"], ORDER)
    shop.plan()
    assert shop.log("event_id", type="order_shipped") == [unrelated]
    shop.plan_all()
    in_order = shop.log("event_id", recipient="alice")
    assert in_order == sorted(in_order) and in_order[-1] == last


def test_a_key_is_sent_once_though_its_first_event_was_set_aside(shop):
    poison = "ALTER TABLE tidings_private.notification"
    shop.rows(f"{poison} ADD CONSTRAINT poison CHECK (status <> 'queued')")
    shop.send("shop", "update", ["alice"], idempotency_key="k")
    shop.plan_all()
    shop.rows(f"{poison} DROP CONSTRAINT poison")
    shop.send("shop", "update", ["alice"], idempotency_key="k")
    shop.pretend()
    assert shop.replay_failed("shop") == 1
    shop.pretend()
    assert shop.log("reason") == [None, "duplicate"]


def test_what_failed_is_not_replayed_once_its_type_is_gone(shop):
    shop.send("shop", "update", ["alice"])
    shop.pretend("bad_message")
    shop.delete_event_type("shop", "update")
    with pytest.raises(psycopg.Error, match="has been deleted"):
        shop.replay("shop", shop.log("id")[0])


def test_a_state_that_has_passed_is_not_replayed(shop):
    for state, verdict in (("down", "bad_message"), ("ok", "ok")):
        shop.send("shop", "update", ["alice"], dedup_key="k", state=state)
        shop.pretend(verdict)
    assert shop.replay_failed("shop") == 0
