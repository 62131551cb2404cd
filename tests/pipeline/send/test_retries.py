"""Backing off, running out, waiting for a provider, and replay."""

from datetime import timedelta

import psycopg
import pytest

MAIL = {"host": "127.0.0.1", "port": 1, "from": "shop@example.com"}


def delays_until_it_fails(hub, verdict="deferred"):
    delays = []
    while True:
        hub.pretend(verdict, detail="451 try later")
        [(status, due_at)] = hub.log("status", "due_at")
        if status != "waiting":
            return delays
        delays.append((due_at - hub.now).total_seconds())
        hub.set_time(due_at)


def fail(hub, *recipients, event_type="update"):
    hub.set_hub(max_tries=1)
    hub.send("shop", event_type, list(recipients), {"order_id": 1})
    hub.pretend("deferred")


def test_retries_double_from_two_seconds_and_outlast_an_outage_of_hours(shop):
    shop.send("shop", "update", ["alice"])
    delays = delays_until_it_fails(shop)
    assert all(2**n <= delay <= 1.25 * 2**n for n, delay in enumerate(delays[:8], 1))
    assert max(delays) <= 900
    assert sum(delays) > 8 * 3600
    assert shop.log("reason", "detail", "attempts") == [("retries_exhausted", "451 try later", 50)]


def test_retries_are_spread_out(shop):
    shop.rows("SELECT tidings.send('shop', 'update', '{alice}') FROM generate_series(1, 20)")
    shop.pretend("deferred")
    assert len(set(shop.log("due_at"))) > 10


@pytest.mark.parametrize("strictest", ["hub", "provider", "type"])
def test_the_lowest_caps_win(shop, strictest):
    def caps(level):
        tries, delay = (4, "3 seconds") if level == strictest else (9, "1 hour")
        return {"max_tries": tries, "max_retry_delay": delay}

    shop.set_hub(**caps("hub"))
    shop.add_provider("mail", "smtp", MAIL, **caps("provider"))
    shop.set_event_type("shop", "update", "news", **caps("type"))
    shop.send("shop", "update", ["alice"])
    delays = delays_until_it_fails(shop, "network")
    assert len(delays) == 3
    assert max(delays) <= 3


def test_a_fault_of_the_message_is_not_retried(shop):
    shop.send("shop", "update", ["alice"])
    assert delays_until_it_fails(shop, "bad_message") == []
    assert shop.log("status", "reason") == [("failed", "bad_message")]


def test_without_a_provider_it_waits_and_goes_when_one_appears(shop):
    shop.set_contact("shop", "erp", "webhook", "https://example.com/hook")
    shop.send("shop", "order_shipped", ["erp"], {"order_id": 1})
    shop.pretend()
    assert shop.log("status", "reason") == [("waiting", "no_provider")]
    shop.add_provider("hook", "webhook", {"secret": "c2VjcmV0"})
    shop.pretend()
    assert shop.log("status", "provider") == [("sent", "hook")]


def test_without_a_provider_it_fails_after_72_hours(shop):
    shop.add_provider("mail", "smtp", MAIL, enabled=False)
    shop.send("shop", "update", ["alice"])
    shop.pretend()
    shop.advance(hours=72, seconds=-1)
    shop.pretend()
    assert shop.log("status") == ["waiting"]
    shop.advance(seconds=1)
    shop.pretend()
    [expired] = shop.log()
    assert (expired.status, expired.reason) == ("failed", "expired")
    assert "no_provider" in expired.detail


def test_a_replay_goes_under_the_same_id_however_late(shop):
    fail(shop, "alice")
    [failed] = shop.log()
    shop.advance(days=10)
    shop.replay("shop", failed.id)
    assert [job.message_id for job in shop.pretend()] == [failed.message_id]
    with pytest.raises(psycopg.Error, match="it is sent, not failed"):
        shop.replay("shop", failed.id)


def test_a_replay_by_filter_takes_what_matches_and_asks_consent_again(shop):
    fail(shop, "alice", "bob")
    fail(shop, "alice", event_type="order_shipped")
    shop.set_preference("shop", "bob", "news", "email", "off")
    assert shop.replay_failed("shop", since=shop.now + timedelta(seconds=1)) == 0
    assert shop.replay_failed("shop", type="update", reason="retries_exhausted") == 2
    shop.pretend()
    assert shop.log("status") == ["sent", "discarded", "failed"]


def test_a_schedule_replays_once_a_period_up_to_its_limit(shop):
    shop.set_replay_schedule("shop", "hourly", "1 hour", max_replays=2)
    fail(shop, "alice")
    calls = []
    for _ in range(6):
        shop.advance(minutes=30)
        calls.append(len(shop.pretend("deferred")))
    assert calls == [0, 1, 0, 1, 0, 0]
