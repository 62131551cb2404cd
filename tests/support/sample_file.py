"""The sample shop, as a file and as an HTTP client."""

from pathlib import Path

import pytest


@pytest.fixture
def shop_yaml():
    return (Path(__file__).parent / "shop.yaml").read_text(encoding="utf-8")


@pytest.fixture
def shop_client(api, apply_yaml, shop_yaml):
    """A client for the sample shop, with every scope."""
    apply_yaml(shop_yaml)
    return api.as_app("shop", "config", "trigger", "query", "contacts")


@pytest.fixture
def plan(api):
    """Turn accepted events into notifications, as a worker would."""
    return lambda: api.sql("plan")
