"""A mute of a sequence's own type, and the steps that are on their way when it comes."""

import pytest

from tests.support.sequences import sent, start


@pytest.fixture(params=["queued", "waiting"])
def under_way(onboarding, request):
    """The first step for alice is planned, and so is a plain event of that type for bob."""
    if request.param == "waiting":
        for name in ("alice", "bob"):
            onboarding.set_quiet_hours("shop", name, "11:00", "15:00")
    start(onboarding, "alice")
    start(onboarding, "bob", type="welcome")
    onboarding.plan_all()
    assert onboarding.log("status", type="welcome") == [request.param] * 2
    return onboarding


def test_it_holds_a_step_that_is_already_planned(under_way):
    hub = under_way
    assert hub.rows("SELECT * FROM tidings.mute_reach('shop', 'onboarding')") == [(0, 1)]
    hub.mute("shop", "onboarding")
    assert sent(hub, hours=4) == ["welcome bob"]
    assert hub.rows("SELECT notifications FROM tidings.unmute('shop', 'onboarding')") == [(1,)]
    assert sent(hub, minutes=1) == ["welcome alice"]


def test_it_drops_that_step_though_it_is_lifted_at_once(under_way):
    hub = under_way
    hub.mute("shop", "onboarding", action="discard")
    hub.unmute("shop", "onboarding")
    assert sent(hub, hours=4) == ["welcome bob"]
    assert hub.log("reason", type="welcome", recipient="alice") == ["muted"]
    assert sent(hub, days=2) == ["nudge alice"]


@pytest.mark.parametrize(
    ("held", "discarded", "expected"),
    [
        ("onboarding", None, ["welcome alice"]),
        ("welcome", None, ["welcome alice", "welcome bob"]),
        ("welcome", "onboarding", ["welcome alice", "welcome bob"]),
        ("onboarding", "welcome", []),
        (None, "onboarding", ["welcome bob"]),
    ],
)
def test_it_is_narrower_than_the_apps_and_wider_than_the_steps_own(
    under_way, held, discarded, expected
):
    hub = under_way
    hub.mute("shop", held)
    hub.mute("shop", discarded, action="discard")
    assert sent(hub, hours=4) == []
    hub.unmute("shop", discarded)
    hub.unmute("shop", held)
    assert sent(hub, minutes=1) == expected


def test_a_step_that_comes_due_is_held_by_its_own_type_under_a_wider_discard(onboarding):
    hub = onboarding
    start(hub, "alice")
    assert sent(hub) == ["welcome alice"]
    hub.mute("shop", "nudge")
    hub.mute("shop", action="discard")
    assert sent(hub, days=2) == []
    hub.unmute("shop")
    hub.unmute("shop", "nudge")
    assert sent(hub, minutes=1) == ["nudge alice"]
