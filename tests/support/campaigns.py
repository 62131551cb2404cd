"""Campaigns for tests, confirmed by a second person as they must be."""

import pytest

from tests.support.hub import Hub

PUBLIC_URL = "https://hub.example"


def confirm(hub, campaign):
    """Previews it, and confirms it as an operator."""
    if hub.public_url() is None:
        hub.set_public_url(PUBLIC_URL)
    hub.preview_campaign(campaign)
    hub.set_operator("second", ["view", "campaigns"])
    with hub.connection.transaction():
        hub.rows("SET LOCAL tidings.actor = 'operator:second'")
        hub.confirm_campaign(campaign)
    return campaign


def send_campaign(hub, event_type="sale", app="shop", **options):
    """A confirmed campaign's id. The next `plan_all` sends it: by default, to everyone."""
    return confirm(hub, hub.create_campaign(app, "Campaign", event_type, **options))


@pytest.fixture
def offers(shop):
    """`shop`, with the promotional event type `sale`."""
    shop.set_category("shop", "offers", "promotional", ["email"])
    shop.set_event_type("shop", "sale", "offers")
    shop.set_template("shop", "sale", {"subject": "Sale", "body": "For {{ recipient.id }}."})
    shop.set_public_url(PUBLIC_URL)
    return shop


@pytest.fixture
def admin(login):
    """`admin()` is the hub as seen by a new login role in tidings_admin."""
    hubs = []

    def connect():
        hubs.append(Hub(login("tidings_admin")))
        return hubs[-1]

    yield connect
    for hub in hubs:
        hub.close()


def progress(hub, campaign):
    [row] = hub.rows("SELECT * FROM tidings.campaign_progress WHERE id = %s", campaign)
    return row
