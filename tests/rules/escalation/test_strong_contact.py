import pytest


@pytest.fixture
def critical(pager, shop):
    pager.category(urgency="critical")
    for channel in ("telegram", "sms"):
        shop.set_preference("shop", "ann", "alerts", channel, "off")
    return pager


def test_it_overrides_preferences_only_while_consent_is_on_record(critical, shop):
    for given, reached in [(True, ["ann email", "ann sms"]), (False, ["ann email"])]:
        shop.record_critical_consent("shop", "ann", given)
        critical.alert()
        assert critical.sent() == reached
    assert shop.log("relation", channel="sms", status="sent") == ["critical_consent"]


def test_it_is_for_critical_events_only(critical, shop):
    shop.record_critical_consent("shop", "ann")
    critical.alert(urgency="urgent")
    assert critical.sent() + critical.sent(minutes=15) == ["ann email"]


@pytest.mark.parametrize("mode", ["fixed", "parallel", "escalation"])
def test_it_goes_outside_the_categorys_channels(pager, shop, mode):
    pager.category(["email"], "critical", mode=mode)
    pager.responder("sam", "email", "sms")
    shop.record_critical_consent("shop", "ann")
    pager.alert("ann", "sam")
    assert pager.sent() == ["ann email", "ann sms", "sam email"]
    assert len(shop.log()) == 3


def test_it_keeps_its_step_where_the_chain_has_one(pager, shop):
    pager.category(urgency="critical")
    shop.record_critical_consent("shop", "ann")
    pager.alert()
    assert [pager.sent(), pager.sent(minutes=15)] == [["ann telegram"], ["ann sms"]]


def test_an_app_can_choose_the_channel(critical, shop):
    shop.set_critical_channel("shop", "telegram")
    shop.record_critical_consent("shop", "ann")
    critical.alert()
    assert critical.sent() == ["ann email", "ann telegram"]


def test_it_does_not_reach_someone_without_a_relation(critical, shop):
    shop.set_category_choices("shop", "alerts", opt_in=True)
    shop.record_critical_consent("shop", "ann")
    critical.alert()
    assert critical.sent() == []


def test_a_call_needs_a_critical_event_the_switch_and_consent(pager, shop):
    pager.category(["voice"])
    pager.responder("ann", "voice")
    for urgency, switch, consent, reached in [
        (None, True, True, []),
        ("critical", False, True, []),
        ("critical", True, False, []),
        ("critical", True, True, ["ann voice"]),
    ]:
        shop.set_voice_calls(switch)
        shop.set_voice_consent("shop", "ann", consent)
        pager.alert(urgency=urgency)
        assert pager.sent() == reached
    assert shop.log("reason") == ["voice_not_allowed"] * 3 + [None]


def test_the_switch_stops_a_call_that_is_waiting(pager, shop):
    pager.category(["sms", "voice"], "critical")
    pager.responder("ann", "voice")
    shop.set_voice_calls(True)
    shop.set_voice_consent("shop", "ann")
    pager.alert()
    pager.sent()
    shop.set_voice_calls(False)
    assert pager.sent(minutes=15) == []
    assert shop.log("reason", channel="voice") == ["voice_not_allowed"]
