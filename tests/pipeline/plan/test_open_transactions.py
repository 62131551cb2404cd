"""What a DBA leaves uncommitted holds up nobody else's notifications."""

import pytest

from tests.support.hub import eventually

ORDER = {"order_id": 7}


@pytest.fixture
def dba(shop):
    """A connection whose transaction stays open. The hub's own raises if it waits for a lock."""
    shop.rows("SET lock_timeout = '200ms'")
    with shop.connect() as connection:
        yield connection


def cancel(dba, event):
    dba.execute("SELECT tidings.cancel_event('shop', %s)", [event])


@pytest.mark.parametrize(
    "change",
    [
        "set_preference('shop', 'alice', 'news', 'email', 'off')",
        "set_contact('shop', 'alice', 'email', 'new@example.com')",
        "set_category('shop', 'news', channels => '{email,log}')",
        "set_event_type('shop', 'update', 'news', max_tries => 3)",
        """set_provider('mail', 'smtp', '{"host": "127.0.0.1", "from": "a@example.com"}')""",
    ],
    ids=lambda call: call.partition("(")[0],
)
def test_a_change_of_configuration_stalls_no_stage(shop, dba, change):
    shop.send("shop", "update", ["alice"])
    shop.pretend("network")
    shop.advance(minutes=1)
    shop.send("shop", "update", ["alice"])
    in_progress = shop.claim_all()
    dba.execute(f"SELECT tidings.{change}")
    shop.report(in_progress[:1], "network")
    shop.report(in_progress[1:])
    shop.send("shop", "update", ["alice"])
    shop.pretend()
    assert shop.log("status") == ["waiting", "sent", "sent"]


@pytest.mark.parametrize(("end", "outcome"), [("commit", "discarded"), ("rollback", "sent")])
def test_a_cancel_stalls_neither_claim_nor_settle(shop, dba, end, outcome):
    event = shop.send("shop", "update", ["alice", "bob"])
    shop.send("shop", "update", ["alice"])
    shop.plan_all()
    in_progress = shop.claim("email", "standard", 1)
    cancel(dba, event)
    shop.report(in_progress)
    shop.pretend()
    assert shop.log("status") == ["sent", "queued", "sent"]
    getattr(dba, end)()
    eventually(lambda: shop.pretend() or not shop.log(status="queued"))
    assert shop.log("status") == ["sent", outcome, "sent"]


@pytest.mark.parametrize(("end", "outcome"), [("commit", "cancelled"), ("rollback", None)])
def test_a_repeat_waits_alone_for_a_cancel_of_the_first(shop, dba, end, outcome):
    first = shop.send("shop", "update", ["alice"], idempotency_key="k")
    shop.send("shop", "update", ["alice"], idempotency_key="k")
    shop.send("shop", "update", ["bob"])
    cancel(dba, first)
    assert [job.recipient for job in shop.pretend()] == ["bob"]
    getattr(dba, end)()
    shop.pretend()
    assert set(shop.log("reason", recipient="alice")) == {outcome, "duplicate"}


def test_a_cancel_of_a_large_audience_does_not_stall_the_planner(shop, dba):
    shop.rows(
        "CREATE OR REPLACE FUNCTION tidings_private.chunk_size() RETURNS int LANGUAGE sql RETURN 1"
    )
    large = shop.send("shop", "update", ["alice", "bob"])
    shop.plan()
    shop.plan()
    cancel(dba, large)
    shop.send("shop", "order_shipped", ["bob"], ORDER)
    shop.plan_all()
    assert len(shop.claim("email", "express", 10)) == 1
    dba.commit()
    shop.plan_all()
    assert shop.log("reason", event_id=large) == ["cancelled"] * 2
