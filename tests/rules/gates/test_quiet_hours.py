from datetime import datetime, time

import psycopg
import pytest


@pytest.mark.parametrize(
    ("now", "due"),
    [
        ("2027-01-04T20:59Z", "2027-01-04T20:59Z"),
        ("2027-01-04T21:00Z", "2027-01-05T06:00Z"),
        ("2027-01-05T05:59Z", "2027-01-05T06:00Z"),
        ("2027-01-05T06:00Z", "2027-01-05T06:00Z"),
        ("2027-03-27T22:00Z", "2027-03-28T05:00Z"),
        ("2027-10-30T22:00Z", "2027-10-31T06:00Z"),
    ],
)
def test_quiet_hours_cross_midnight_in_the_recipients_zone(ops, now, due):
    ops.set_recipient("shop", "alice", time_zone="Europe/Berlin")
    ops.set_app_quiet_hours("shop", "22:00", "07:00")
    ops.set_time(now)
    ops.alert()
    assert ops.log("due_at") == [datetime.fromisoformat(due)]
    ops.set_time(due)
    assert len(ops.pretend()) == 1


def test_a_recipients_own_hours_replace_the_apps(ops):
    ops.set_app_quiet_hours("shop", "11:00", "13:00")
    ops.set_quiet_hours("shop", "bob", "14:00", "15:00")
    ops.alert(["alice", "bob"])
    assert [job.recipient for job in ops.pretend()] == ["bob"]
    assert ops.quiet_hours("shop", "bob") == [(time(14), time(15), "recipient")]
    assert ops.quiet_hours("shop", "alice") == [(time(11), time(13), "app")]


def test_transactional_and_critical_messages_pass(ops):
    ops.set_quiet_hours("shop", "alice", "11:00", "13:00")
    ops.alert(urgency="urgent")
    ops.alert(urgency="critical")
    ops.alert(type="order_shipped", data={"order_id": 1})
    ops.pretend()
    assert ops.outcomes() == ["quiet_hours", "sent", "sent"]


def test_a_retry_that_runs_into_quiet_hours_waits_too(ops):
    ops.set_app_quiet_hours("shop", "12:01", "13:00")
    ops.alert()
    ops.pretend("network")
    ops.advance(minutes=1)
    assert (ops.pretend(), ops.outcomes()) == ([], ["quiet_hours"])


def test_removing_quiet_hours_releases_what_they_held(ops):
    ops.set_app_quiet_hours("shop", "11:00", "13:00")
    ops.set_quiet_hours("shop", "bob", "11:00", "15:00")
    ops.alert(["alice", "bob"])
    ops.set_app_quiet_hours("shop")
    assert [job.recipient for job in ops.pretend()] == ["alice"]
    ops.set_quiet_hours("shop", "bob")
    assert [job.recipient for job in ops.pretend()] == ["bob"]


@pytest.mark.parametrize("hours", [("22:00", None), ("07:00", "07:00"), ("00:00", "24:00")])
def test_hours_that_are_no_span_are_refused(ops, hours):
    with pytest.raises(psycopg.Error, match="quiet hours"):
        ops.set_quiet_hours("shop", "alice", *hours)
