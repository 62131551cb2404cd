"""Carries apps' callbacks on a hub that has no webhook provider for them."""

from collections.abc import Mapping
from typing import Any

from tidings.providers.adapters.webhook import Webhook
from tidings.providers.http import HttpAdapter


class Callback(Webhook):
    """It has no secret, since each callback brings its app's, and reaches only public hosts."""

    type = "callback"
    settings = ()  # type: ignore[assignment]

    def __init__(self, config: Mapping[str, Any]) -> None:
        HttpAdapter.__init__(self, config)
        self._keys = ()
