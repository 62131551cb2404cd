from datetime import timedelta

import pytest


@pytest.fixture
def folds(ops):
    ops.set_folding("shop", "alerts", "5m")
    return ops


def summaries(hub):
    return [
        n for (n,) in hub.rows("SELECT repeats FROM tidings.event WHERE repeats > 0 ORDER BY id")
    ]


def storm(hub, count):
    hub.rows(
        "INSERT INTO tidings.event (app, type, recipients)"
        " SELECT 'shop', 'alert', '{alice}' FROM generate_series(1, %s::int)",
        count,
    )


def test_folding_is_off_unless_a_category_asks(ops):
    storm(ops, 2)
    assert len(ops.pretend()) == 2


def test_a_storm_goes_out_once_and_then_one_summary_counts_it(folds):
    storm(folds, 1200)
    [first] = folds.pretend()
    folds.advance(minutes=5)
    [summary] = folds.pretend()
    folds.advance(hours=1)
    assert folds.pretend() == []
    assert summaries(folds) == [1200]
    assert folds.outcomes().count("folded") == 1199
    originals = folds.folded_events("shop", summary.event_id, max=2000)
    assert [row.id for row in originals] == list(range(first.event_id, first.event_id + 1200))


def test_an_event_without_repeats_has_no_summary_and_the_next_window_starts_afresh(folds):
    folds.alert()
    folds.advance(minutes=5)
    folds.alert()
    assert (folds.outcomes(), summaries(folds)) == (["queued", "queued"], [])


def test_the_key_is_the_content_and_the_recipients_in_any_order(folds):
    folds.alert(["alice", "bob"], {"a": 1, "b": 2})
    folds.alert(["bob", "user:alice"], {"b": 2, "a": 1})
    folds.alert(["alice"], {"a": 1, "b": 2})
    folds.alert(["alice"], {"a": 1, "b": 3})
    folds.alert(["alice"], {"load": 1}, dedup_key="load")
    folds.alert(["alice"], {"load": 2}, dedup_key="load")
    assert folds.outcomes(recipient="alice") == ["queued", "folded", *["queued"] * 3, "folded"]


def test_a_key_is_released_when_its_send_finally_fails(folds):
    folds.alert()
    folds.pretend("network")
    folds.alert()
    folds.advance(seconds=5)
    folds.pretend("bad_message")
    folds.alert()
    assert folds.outcomes() == ["bad_message", "folded", "queued"]


def test_a_rise_in_urgency_passes(folds):
    for urgency in ("normal", "urgent", "urgent", "normal"):
        folds.alert(dedup_key="db1", urgency=urgency, plan=False)
    folds.plan_all()
    assert folds.outcomes() == ["queued", "queued", "folded", "folded"]


@pytest.mark.parametrize(("window", "seconds"), [("5m", 60), ("40s", 20)])
def test_a_critical_window_is_halved_and_at_most_a_minute(folds, window, seconds):
    folds.set_folding("shop", "alerts", window)
    events = []
    for wait in (0, seconds - 1, 1):
        folds.advance(seconds=wait)
        events.append(folds.alert(urgency="critical"))
    outcomes = [folds.outcomes(event_id=event)[0] for event in events]
    assert outcomes == ["queued", "folded", "queued"]


def test_a_storm_that_a_rate_limit_held_still_goes_out_once(folds):
    folds.set_type_rate_limit("shop", "alert", 1, "1h")
    folds.alert(data={"host": "web"})
    storm(folds, 30)
    assert len(folds.pretend()) == 1
    for _ in range(4):
        folds.advance(hours=1)
        folds.pretend()
    assert (folds.outcomes().count("sent"), summaries(folds)) == (3, [30])


def test_a_summary_that_its_type_now_refuses_holds_up_no_other(folds):
    for data in ({"host": "a"}, {"host": "b", "rack": 1}) * 2:
        folds.alert(data=data)
    folds.set_event_type("shop", "alert", "alerts", requires=["rack"])
    folds.advance(minutes=5)
    folds.plan_all()
    assert summaries(folds) == [2]
    assert folds.value("SELECT count(*) FROM tidings.audit_log WHERE action ~ 'summary'") == 1


def test_expired_keys_are_cleared_away(folds):
    folds.set_throttle("shop", "alerts", "10m")
    folds.set_app_rate_limit("shop", 10, "1m")
    folds.alert()
    tables = ("repeat_key", "throttle_key", "rate_usage")
    counts = "SELECT " + ", ".join(f"(SELECT count(*) FROM tidings_private.{t})" for t in tables)
    assert folds.rows(counts) == [(1, 1, 1)]
    folds.advance(minutes=10)
    folds.plan_all()
    assert folds.rows(counts) == [(0, 0, 0)]


def test_switching_folding_off_sends_the_summary_at_once(folds):
    storm(folds, 3)
    folds.pretend()
    folds.set_folding("shop", "alerts", None)
    assert (len(folds.pretend()), summaries(folds)) == (1, [3])


def test_no_summary_follows_repeats_that_were_cancelled_or_have_expired(ops):
    ops.set_folding("shop", "alerts", "5m")
    for _ in range(2):
        ops.alert(["bob"], expires_at=ops.now + timedelta(minutes=1))
        repeat = ops.alert()
    ops.cancel_event("shop", repeat)
    assert len(ops.pretend()) == 2
    ops.advance(minutes=5)
    ops.pretend()
    assert ops.outcomes() == ["sent", "sent", "folded", "folded"]


def test_a_throttle_does_not_hide_the_count_of_a_storm_that_got_louder(ops):
    ops.set_folding("shop", "alerts", "5m")
    ops.set_throttle("shop", "alerts", "30m")
    ops.set_louder("shop", "alert", 3, "1h", ["email"])
    for _ in range(10):
        ops.alert(plan=False)
    ops.pretend()
    ops.advance(minutes=5)
    summaries = [job.event_id for job in ops.pretend()]
    counts = "SELECT array_agg(repeats ORDER BY id) FROM tidings.event WHERE id = ANY (%s)"
    assert ops.value(counts, summaries) == [2, 8]
