import pytest


@pytest.fixture
def client(shop, api):
    """The shop's own token, with every scope."""
    return api.as_app("shop", "config", "trigger", "query", "contacts")
