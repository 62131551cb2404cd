import pytest


def report(hub, *states, **options):
    return [hub.alert(dedup_key="db1", state=state, **options) for state in states]


@pytest.mark.parametrize("one_by_one", [True, False])
def test_only_changes_are_sent_and_each_waits_for_the_one_before(ops, one_by_one):
    ops.set_folding("shop", "alerts", "5m")
    ops.set_throttle("shop", "alerts", "once")
    down, again, ok, down_again = report(ops, "down", "down", "ok", "down", plan=one_by_one)
    for expected in (down, ok, down_again):
        [job] = ops.claim_all()
        assert job.event_id == expected
        assert ops.claim_all() == []
        ops.report([job])
    assert ops.outcomes(event_id=again) == ["state_unchanged"]


def test_another_key_or_contact_does_not_wait(ops):
    report(ops, "down")
    report(ops, "ok", recipients=["bob"])
    ops.alert(dedup_key="db2", state="ok")
    assert len(ops.claim_all()) == 3


@pytest.mark.parametrize("one_by_one", [True, False])
def test_each_audience_hears_of_each_change(ops, one_by_one):
    for state, name in [("down", "alice"), ("down", "bob"), ("ok", "bob"), ("down", "bob")]:
        report(ops, state, recipients=[name], plan=one_by_one)
    ops.plan_all()
    report(ops, "down", "down")
    assert ops.outcomes(recipient="alice") == ["queued", "queued", "state_unchanged"]
    assert ops.outcomes(recipient="bob") == ["queued"] * 3


def test_a_rise_in_urgency_is_sent_in_the_same_state(ops):
    report(ops, "down")
    report(ops, "down", "down", urgency="urgent")
    assert ops.outcomes() == ["queued", "queued", "state_unchanged"]


def test_a_state_whose_send_failed_is_sent_again(ops):
    report(ops, "down")
    ops.pretend("bad_message")
    report(ops, "down", "down")
    assert ops.outcomes() == ["bad_message", "queued", "state_unchanged"]


def test_a_newer_state_supersedes_one_that_waits_for_a_retry(ops):
    report(ops, "down")
    ops.pretend("network")
    report(ops, "ok")
    assert ops.outcomes() == ["superseded", "queued"]


def test_a_call_that_fails_after_the_state_changed_is_not_retried(ops):
    report(ops, "down")
    jobs = ops.claim_all()
    report(ops, "ok")
    assert ops.claim_all() == []
    ops.report(jobs, "network")
    assert ops.outcomes() == ["superseded", "queued"]


@pytest.mark.parametrize("one_by_one", [True, False])
def test_only_the_last_state_of_the_night_is_sent_in_the_morning(ops, one_by_one):
    ops.set_app_quiet_hours("shop", "11:00", "13:00")
    report(ops, "down", "ok", "down", plan=one_by_one)
    ops.plan_all()
    assert ops.outcomes() == ["superseded", "superseded", "quiet_hours"]


def test_a_rate_limit_swallows_no_state(ops):
    ops.set_type_rate_limit("shop", "alert", 1, "1m")
    down, _, ok, down_again = report(ops, "down", "down", "ok", "down", plan=False)
    sent = []
    for _ in range(4):
        sent += [job.event_id for job in ops.pretend()]
        ops.advance(minutes=1)
    assert sent == [down, ok, down_again]


def test_a_held_state_does_not_follow_a_later_one(ops):
    ops.set_event_type("shop", "recovered", "alerts")
    ops.mute("shop", "alert")
    [down] = report(ops, "down")
    [ok] = report(ops, "ok", type="recovered")
    ops.unmute("shop", "alert")
    assert [job.event_id for job in ops.pretend()] == [ok]
    assert ops.outcomes(event_id=down) == ["superseded"]


def test_a_state_is_forgotten_with_its_last_event(ops):
    first, second = report(ops, "down", "down")
    ops.rows("DELETE FROM tidings.event WHERE id = %s", first)
    [third] = report(ops, "down")
    assert ops.outcomes(event_id=third) == ["state_unchanged"]
    ops.rows("DELETE FROM tidings.event WHERE id IN (%s, %s)", second, third)
    [fourth] = report(ops, "down")
    assert ops.outcomes(event_id=fourth) == ["queued"]


@pytest.mark.parametrize("one_by_one", [True, False])
@pytest.mark.parametrize("reason", ["muted", "rate_limited", "filtered"])
def test_the_outage_after_a_discarded_recovery_is_sent(ops, reason, one_by_one):
    ops.set_event_type("shop", "recovery", "alerts")
    if reason == "muted":
        ops.mute("shop", "recovery", action="discard")
    elif reason == "rate_limited":
        ops.set_type_rate_limit("shop", "recovery", 1, "1h", "discard")
        ops.alert(["bob"], type="recovery")
    else:
        ops.rows("CREATE FUNCTION public.never(tidings.event) RETURNS text RETURN 'no'")
        ops.set_filter("shop", "never", "never", "recovery")
    report(ops, "down", plan=one_by_one)
    report(ops, "ok", type="recovery", plan=one_by_one)
    report(ops, "down", "down", plan=one_by_one)
    ops.pretend()
    assert ops.outcomes(recipient="alice") == ["sent", reason, "sent", "state_unchanged"]
