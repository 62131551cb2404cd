"""How often a client may ask for a page that needs no token.

Each process counts in its own memory, since a flood must not become writes to the database.
"""

import math
import threading
import time
from collections import OrderedDict
from collections.abc import Hashable
from ipaddress import IPv6Address

from flask import Flask, Response, current_app, g, request

from tidings.web.problems import Problem
from tidings.web.proxies import parse_address

BURST = 120
SECONDS_EACH = 0.5
_MOST_KEYS = 50_000


class Buckets:
    """A token bucket for each key, kept as the time at which it will be full again."""

    def __init__(self) -> None:
        self._full_at: OrderedDict[Hashable, float] = OrderedDict()
        self._lock = threading.Lock()

    def take(self, key: Hashable) -> int:
        """Returns 0, or the seconds until there is one to take."""
        with self._lock:
            now = time.monotonic()
            full_at = max(self._full_at.pop(key, now), now)
            wait = full_at - now - (BURST - 1) * SECONDS_EACH
            self._full_at[key] = full_at if wait > 0 else full_at + SECONDS_EACH
            if len(self._full_at) > _MOST_KEYS:
                self._full_at.popitem(last=False)
        return max(math.ceil(wait), 0)


def count_for_client() -> None:
    """Each page is counted apart, so a flood of one leaves the others to the same address."""
    address = parse_address(request.remote_addr or "")
    # Whoever has one IPv6 address has its whole /64.
    _count((request.endpoint, address.packed[:8] if isinstance(address, IPv6Address) else address))


def count_for_link() -> None:
    _count(hash(request.path))


def _count(key: Hashable) -> None:
    if seconds := current_app.extensions["buckets"].take(key):
        g.retry_after = seconds
        raise Problem(429, "too_many_requests", "too many requests; try again shortly")


def install(app: Flask) -> None:
    app.extensions["buckets"] = Buckets()

    @app.after_request
    def say_when(response: Response) -> Response:
        """Here, since the console and the pages each show a refusal in their own way."""
        if "retry_after" in g:
            response.retry_after = g.retry_after
        return response
