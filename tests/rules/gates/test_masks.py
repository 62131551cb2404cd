"""Two bare addresses can have one masked name, and are still two people."""

from tests.support.pager import Pager

BOTH = ["email:ann@example.com", "email:amy@example.com"]


def fail_only_amy(hub):
    for job in hub.claim_all():
        hub.report([job], "bad_message" if job.address == "amy@example.com" else "ok")


def test_a_throttle_lets_through_only_the_one_who_never_got_it(ops):
    ops.set_event_type("shop", "alert", "alerts", recipients=BOTH)
    ops.set_throttle("shop", "alerts", "1h")
    ops.alert(BOTH)
    fail_only_amy(ops)
    ops.alert(BOTH)
    assert [job.address for job in ops.claim_all()] == ["amy@example.com"]


def test_a_responder_who_was_reached_does_not_hide_one_who_was_not(shop):
    pager = Pager(shop)
    shop.set_event_type("shop", "disk_full", "alerts", recipients=BOTH)
    event = pager.alert(*BOTH)
    fail_only_amy(shop)
    assert [(u.recipient, u.event_id) for u in shop.unreachable("shop")] == [
        ("email:a***@example.com", event)
    ]
