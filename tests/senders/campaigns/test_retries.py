"""What failed goes again at the campaign's own rate."""

import pytest

from tests.support.campaigns import progress, send_campaign


def sent_after(hub, *pauses):
    counts = []
    for seconds in pauses:
        hub.advance(seconds=seconds)
        counts.append(len(hub.pretend()))
    return counts


@pytest.fixture
def failed(offers, crowd):
    """A finished campaign of two a second, whose eight messages all failed."""
    crowd(6)
    campaign = send_campaign(offers, rate_per_minute=120)
    for _ in range(4):
        offers.pretend("bad_message")
        offers.advance(seconds=1)
    offers.plan_all()
    assert progress(offers, campaign).gap == {"bad_message": 8}
    return campaign


@pytest.mark.parametrize("route", ["retry_campaign", "replay_failed", "schedule"])
def test_a_retry_keeps_the_rate_and_lost_time_is_not_made_up(offers, failed, route):
    if route == "schedule":
        offers.set_replay_schedule("shop", "again", "1 second", reason="bad_message")
    else:
        assert getattr(offers, route)(failed if route == "retry_campaign" else "shop") == 8
    assert sent_after(offers, 0, 0.5, 0.5) == [2, 0, 2]
    midway = progress(offers, failed)
    assert (midway.status, midway.sent, midway.pending, midway.failed) == ("running", 4, 4, 0)
    assert sent_after(offers, 600, 1) == [2, 2]
    done = progress(offers, failed)
    assert (done.status, done.real_count, done.gap) == ("finished", 8, {})


def test_retrying_twice_repeats_nothing(offers, failed):
    assert offers.retry_campaign(failed, "bob") == 1
    assert [offers.retry_campaign(failed), offers.retry_campaign(failed)] == [7, 0]
    assert sent_after(offers, 0, 1, 1, 1, 1) == [2, 2, 2, 2, 0]


def test_retries_and_first_sends_share_the_rate(offers, crowd):
    crowd(2)
    campaign = send_campaign(offers, rate_per_minute=120)
    offers.pretend("bad_message")
    assert offers.retry_campaign(campaign) == 2
    assert sent_after(offers, 0, 1, 1, 1) == [0, 2, 2, 0]


@pytest.mark.parametrize("hold", ["pause", "mute"])
def test_retries_do_not_pile_up_behind_a_pause_or_a_mute(offers, failed, hold):
    offers.retry_campaign(failed)
    offers.pause_campaign(failed) if hold == "pause" else offers.mute("shop")
    assert sent_after(offers, 1, 1, 1, 1) == [0, 0, 0, 0]
    offers.resume_campaign(failed) if hold == "pause" else offers.unmute("shop")
    assert sent_after(offers, 0, 1, 1, 1) == [2, 2, 2, 2]


@pytest.mark.parametrize("end", ["cancelled", "finished"])
def test_retries_whose_turn_never_comes_stay_failed(offers, failed, end):
    offers.retry_campaign(failed)
    assert sent_after(offers, 0) == [2]
    offers.cancel_campaign(failed) if end == "cancelled" else offers.advance(days=4)
    assert sent_after(offers, 1, 1) == [0, 0]
    done = progress(offers, failed)
    assert (done.status, done.real_count, done.gap) == (end, 2, {"bad_message": 6})
    assert offers.rows("TABLE tidings_private.campaign_run") == []


def test_a_replay_that_meets_the_feeding_of_retries_does_not_deadlock(offers, failed):
    notification = offers.value("SELECT min(id) FROM tidings_private.notification")
    with offers.connect() as feeding:
        feeding.execute("SELECT tidings.retry_campaign(%s)", [failed])
        offers.replay("shop", notification)
        feeding.execute("SELECT tidings.tick('tick_60_run_campaigns')")
    assert sum(sent_after(offers, 0, 1, 1, 1, 1, 1)) == 8
    assert progress(offers, failed).status == "finished"
