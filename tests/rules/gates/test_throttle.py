import psycopg
import pytest


@pytest.mark.parametrize("one_by_one", [True, False])
def test_a_key_reaches_each_recipient_once_in_the_window(ops, one_by_one):
    ops.set_throttle("shop", "alerts", "30m")
    ops.alert(data={"host": "db1", "disk": 1}, plan=one_by_one)
    ops.alert(["alice", "bob"], data={"disk": 1, "host": "db1"}, plan=one_by_one)
    ops.alert(data={"host": "db2"}, plan=one_by_one)
    ops.alert(data={"load": 1}, dedup_key="load", plan=one_by_one)
    ops.alert(data={"load": 2}, dedup_key="load")
    assert ops.outcomes(recipient="alice") == ["queued", "throttled", *["queued"] * 2, "throttled"]
    assert ops.outcomes(recipient="bob") == ["queued"]


@pytest.mark.parametrize(
    ("throttle", "expected"),
    [("30m", ["throttled", "queued"]), ("once", ["throttled"] * 2), ("always", ["queued"] * 2)],
)
def test_the_window_counts_from_what_was_sent(ops, throttle, expected):
    ops.set_throttle("shop", "alerts", "1h")
    ops.set_type_throttle("shop", "alert", throttle)
    for minutes in (0, 29, 1):
        ops.advance(minutes=minutes)
        ops.alert()
    assert ops.outcomes() == ["queued", *expected]


def test_a_rise_in_urgency_passes_once(ops):
    ops.set_throttle("shop", "alerts", "once")
    for urgency in ("normal", "urgent", "normal", "urgent"):
        ops.alert(dedup_key="db1", urgency=urgency, plan=False)
    ops.plan_all()
    assert ops.outcomes() == ["queued", "queued", "throttled", "throttled"]


def test_a_failed_send_frees_the_key_for_that_recipient_alone(ops):
    ops.set_throttle("shop", "alerts", "once")
    ops.alert(["alice", "bob"])
    to_alice, to_bob = sorted(ops.claim_all(), key=lambda job: job.recipient)
    ops.report([to_alice])
    ops.report([to_bob], "bad_message")
    ops.alert(["alice", "bob"])
    assert ops.outcomes(recipient="alice") == ["sent", "throttled"]
    assert ops.outcomes(recipient="bob") == ["bad_message", "queued"]


def test_a_recipient_can_lengthen_the_window_but_not_shorten_it(ops):
    ops.set_throttle("shop", "alerts", "30m")
    ops.set_recipient_throttle("shop", "alice", "alerts", "2h")
    with pytest.raises(psycopg.Error, match="can only lengthen"):
        ops.set_recipient_throttle("shop", "bob", "alerts", "5m")
    for hours in (0, 1):
        ops.advance(hours=hours)
        ops.alert(["alice", "bob"])
    assert ops.outcomes(recipient="alice") == ["queued", "throttled"]
    assert ops.outcomes(recipient="bob") == ["queued", "queued"]
    assert ops.throttles("shop", "alice") == [("alerts", None, "PT2H")]


def test_two_codes_are_never_taken_for_the_same_message(ops):
    ops.set_event_type("shop", "code", "orders", secrets=["code"])
    ops.set_throttle("shop", "orders", "once")
    for code in ("111111", "222222"):
        ops.alert(type="code", data={"code": code})
        ops.pretend()
        ops.advance(minutes=10)
    assert ops.outcomes() == ["sent", "sent"]


def test_bare_addresses_are_throttled_apart(ops):
    ops.set_throttle("shop", "orders", "once")
    for name in ("ann", "amy", "ann"):
        ops.alert([f"email:{name}@example.com"], {"order_id": 1}, type="order_shipped")
    assert ops.outcomes() == ["queued", "queued", "throttled"]


@pytest.mark.parametrize("throttle", ["30", "often", "-5m", "11 years", "", "1:30"])
def test_an_unclear_throttle_is_refused(ops, throttle):
    with pytest.raises(psycopg.Error, match="is not a throttle"):
        ops.set_throttle("shop", "alerts", throttle)
