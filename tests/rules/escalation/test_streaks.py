import pytest

USUAL, LOUD = ["ann email"], ["ann email", "ann sms"]


@pytest.fixture
def streak(pager, shop):
    pager.category(urgency="normal")
    shop.set_event_type("shop", "disk_freed", "alerts")
    shop.set_louder("shop", "disk_full", 3, "1 hour", ["sms"], ["disk_freed"])
    return pager


def fail(pager, times, **wait):
    reached = []
    for _ in range(times):
        pager.alert()
        reached.append(pager.sent())
        pager.hub.advance(**wait)
    return reached


@pytest.mark.parametrize(
    "success", [{"type": "disk_freed"}, {"type": "disk_full", "dedup_key": "db", "state": "ok"}]
)
def test_the_third_failure_in_a_row_is_louder_until_a_success(streak, shop, success):
    assert fail(streak, 3, minutes=10) == [USUAL, USUAL, LOUD]
    shop.advance(days=1)
    assert fail(streak, 1) == [LOUD]
    shop.send("shop", recipients=["ann"], **success)
    assert streak.sent() == USUAL
    assert fail(streak, 3) == [USUAL, USUAL, LOUD]


def test_failures_outside_the_window_do_not_count(streak):
    assert fail(streak, 4, minutes=31) == [USUAL] * 4


def test_a_batch_is_counted_in_order(streak, shop):
    for name in ["full", "full", "freed", "full", "full", "full", "full"]:
        last = shop.send("shop", f"disk_{name}", ["ann"])
    streak.sent()
    assert shop.log("event_id", channel="sms", status="sent") == [last - 1, last]


@pytest.mark.parametrize("in_one_batch", [False, True])
@pytest.mark.parametrize("gate", ["set_folding", "set_throttle"])
def test_suppressed_failures_count_and_the_switch_gets_through(streak, shop, gate, in_one_batch):
    getattr(shop, gate)("shop", "alerts", "30m")
    events = []
    for _ in range(5):
        events.append(streak.alert())
        if not in_one_batch:
            streak.sent()
    streak.sent()
    assert shop.log("event_id", channel="sms", status="sent") == [events[2]]


def test_an_urgency_on_the_event_still_caps(streak):
    fail(streak, 3)
    streak.alert(urgency="normal")
    assert streak.sent() == USUAL
