import pytest

from tests.providers.cases import resend
from tests.support.routing import SMS, add_mail, attempts, order, outcomes, tries, use_channel


def test_providers_go_by_priority_then_age_and_the_last_resort_comes_last(shop):
    add_mail(shop, "rescue", priority=1, last_resort=True)
    shop.advance(seconds=1)
    add_mail(shop, "younger")
    add_mail(shop, "first", priority=2)
    order(shop)
    shop.pretend("refused")
    expected = ["first", "mail", "younger", "rescue"]
    assert [provider for provider, _ in attempts(shop)] == expected
    assert [row.name for row in shop.providers()] == expected


@pytest.mark.parametrize(
    ("verdict", "result", "error_class"),
    [
        ("refused", "failed", "refusal"),
        ("network", "failed", "network"),
        ("timeout", "failed", "timeout"),
        ("configuration", "rejected", "configuration"),
    ],
)
def test_a_providers_fault_moves_on_at_once(shop, verdict, result, error_class):
    add_mail(shop, "backup")
    order(shop)
    shop.report(shop.report(shop.claim_all(), verdict, duration_ms=12))
    assert attempts(shop, "provider", "result", "error_class", "duration_ms", "replaced") == [
        ("mail", result, error_class, 12, None),
        ("backup", "fallback_ok", None, None, "mail"),
    ]


@pytest.mark.parametrize("verdict", ["bad_address", "bad_message", "deferred"])
def test_a_fault_of_the_address_or_message_tries_no_other(shop, verdict):
    add_mail(shop, "backup")
    order(shop)
    assert len(shop.pretend(verdict)) == 1


def test_an_unanswered_call_is_repeated_first_where_repeats_are_dropped(shop):
    config = resend.CASE.config("http://127.0.0.1:1")
    shop.add_provider("resend", "resend", config, priority=1, breaker_failures=1)
    add_mail(shop, "backup")
    order(shop)
    shop.pretend("timeout", unknown=True)
    assert attempts(shop, "provider", "outcome_unknown") == [
        (name, True) for name in ("resend", "resend", "mail", "backup")
    ]


def test_the_repeat_comes_before_an_earlier_provider_that_has_capacity_again(shop):
    add_mail(shop, "mail", rate_limit=1)
    shop.add_provider("resend", "resend", resend.CASE.config("http://127.0.0.1:1"))
    order(shop, 2)
    _, second = shop.claim_all()
    shop.advance(seconds=5)
    [repeat] = shop.report([second], "timeout", unknown=True)
    assert repeat.provider_id == second.provider_id


@pytest.fixture
def texts(shop):
    use_channel(shop, "sms")
    for name in "abcd":
        shop.add_provider(name, "twilio_sms", SMS)
    order(shop, recipient="sms:+447700900123")
    return shop


def test_short_calls_get_ten_seconds_in_all_and_the_rest_are_reached_later(texts):
    jobs, timeouts = texts.claim_all(), []
    while jobs:
        timeouts.append(jobs[0].timeout)
        jobs = texts.report(jobs, "timeout", duration_ms=int(jobs[0].timeout * 1000) + 5)
    assert timeouts == [5, 3, 2]
    texts.advance(seconds=2)
    texts.pretend()
    assert outcomes(texts) == {"d": 1}


def test_quick_refusals_leave_time_for_every_provider(texts):
    assert len(texts.pretend("refused", duration_ms=40)) == 4


def test_an_operator_can_set_the_timeout(texts):
    texts.edit_provider("a", {"timeout": "8 s"})
    assert texts.claim_all()[0].timeout == 8


def test_a_provider_serves_only_its_apps_and_classes_and_says_so(shop):
    shop.set_app("bank")
    add_mail(shop, "banks", priority=1, apps=["bank"])
    add_mail(shop, "off", priority=2, enabled=False)
    add_mail(shop, "letters", priority=3, classes=["operational"])
    order(shop)
    shop.send("shop", "update", ["alice"])
    shop.pretend()
    assert sorted(attempts(shop)) == [("letters", "ok"), ("mail", "ok")]
    [receipt] = shop.log("id", type="order_shipped")
    assert [(r.provider, r.last_result, r.obstacle) for r in shop.explain_route(receipt)] == [
        ("banks", None, "other_app"),
        ("off", None, "disabled"),
        ("letters", None, "other_class"),
        ("mail", "ok", None),
    ]


def test_a_worker_without_the_credential_costs_no_try_and_opens_no_breaker(shop):
    add_mail(shop, "mail", max_tries=1, breaker_failures=1)
    order(shop, 3)
    for _ in range(3):
        assert len(shop.pretend("unequipped")) == 3
        shop.advance(seconds=11)
    assert tries(shop) == 0
    shop.pretend()
    assert outcomes(shop) == {"mail": 3}


def test_a_provider_that_is_still_owed_its_repeat_does_not_cap_the_tries(shop):
    config = resend.CASE.config("http://127.0.0.1:1")
    shop.add_provider("resend", "resend", config, priority=1, max_tries=1, rate_limit=1)
    order(shop)
    at_mail = shop.report(shop.claim_all(), "timeout", unknown=True)
    assert shop.report(at_mail, "refused") == []
    assert shop.log("status", "reason") == [("waiting", "retry")]
