import pytest

from tests.support.pager import Pager


@pytest.fixture
def pager(shop):
    """Urgent alerts on all channels, and a responder `ann` with email, Telegram and SMS."""
    pager = Pager(shop)
    pager.responder("ann", "email", "telegram", "sms")
    return pager
