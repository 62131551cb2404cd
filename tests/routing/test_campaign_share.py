import pytest

from tests.support.campaigns import send_campaign
from tests.support.routing import add_mail, order


def campaign(hub, count):
    """To alice, bob and enough others."""
    for number in range(count - 2):
        hub.set_contact("shop", f"u{number}", "email", f"u{number}@example.com")
    send_campaign(hub, "update")


def capacity(hub, span, channel="email"):
    return hub.value(
        "SELECT tidings_private.campaign_capacity('shop', %s, %s, %s + %s::interval)",
        channel,
        hub.now,
        hub.now,
        span,
    )


@pytest.mark.parametrize("limit", ["daily_limit", "rate_limit"])
def test_a_campaign_leaves_a_fifth_for_other_mail(shop, limit):
    add_mail(shop, "mail", **{limit: 10})
    campaign(shop, 20)
    assert len(shop.pretend()) == 8
    order(shop, 3)
    assert [job.type for job in shop.pretend()] == ["order_shipped"] * 2


def test_a_campaign_still_moves_at_a_rate_of_one(shop):
    add_mail(shop, "mail", rate_limit=1, rate_period="4 s")
    campaign(shop, 3)
    sent = []
    for seconds in (0, 4, 1):
        shop.advance(seconds=seconds)
        sent.append(len(shop.pretend()))
    assert sent == [1, 0, 1]


def test_capacity_is_the_campaigns_share_of_each_day_less_todays_use(shop):
    assert (capacity(shop, "1 day"), capacity(shop, "1 day", "sms")) == (None, 0)
    assert capacity(shop, "1 day", "inbox") is None
    add_mail(shop, "mail", daily_limit=10)
    order(shop, 7)
    shop.pretend()
    assert [capacity(shop, span) for span in ("12 hours", "13 hours", "3 days")] == [3, 11, 27]
    add_mail(shop, "backup", rate_limit=5, rate_period="1 hour")
    assert capacity(shop, "2 hours") == 3 + 8
    assert shop.value("SELECT tidings_private.campaign_daily_capacity('shop', 'email')") == 8 + 96
