"""What the console shows of a provider that takes nothing."""

from tests.support.health import beat
from tests.support.routing import order, use_channel


def test_the_overview_and_the_provider_say_that_it_fails(shop, operator):
    use_channel(shop, "email")
    beat(shop)
    ann = operator("ann", "view")
    assert "The hub is up" in ann.get("/").words
    order(shop, 5)
    shop.pretend("configuration")
    overview = ann.get("/").words
    assert "The hub is down" in overview and "Provider mail has taken nothing" in overview
    assert '<span class="badge bad">Failing</span>' in ann.get("/providers").text
