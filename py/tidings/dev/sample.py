"""Traffic for a made-up market, sent through the real hub, to fill the console."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.resources import files
from itertools import count
from random import Random
from typing import Any
from uuid import uuid4

from tidings.db import catalogue
from tidings.dev.ports import LOOPBACK, free_port
from tidings.dev.sinks import Arrival, mail_sink
from tidings.dev.stack import Stack

_CUSTOMERS = [f"customer-{number}" for number in range(1001, 1121)]
_PRODUCTS = ("Green tea", "Oolong", "Teapot", "Rooibos", "Tea strainer")


class Market:
    def __init__(self, connection: catalogue.Connection) -> None:
        self._connection = connection
        self._chance = Random()

    def call(self, function: str, **arguments: Any) -> Any:
        return catalogue.call(self._connection, function, {"app": "market", **arguments})

    def open(self, webhook_url: str) -> None:
        for place, customer in enumerate(_CUSTOMERS):
            who = {"recipient": customer}
            attributes = {"plan": "free" if place % 3 else "pro", "orders": place % 11}
            self.call(
                "set_recipient", **who, locale="en" if place % 7 else "es", attributes=attributes
            )
            if place % 40 != 39:
                self.call("set_contact", **who, channel="email", address=f"{customer}@example.org")
            if place % 6 == 0:
                category = "stock" if place % 24 else "offers"
                self.call(
                    "set_preference", **who, category=category, channel="email", frequency="off"
                )
            if place % 4 == 1:
                self.call("subscribe", **who, category="stock", channel="email")
        for channel, address in (("email", "on-call@example.org"), ("webhook", webhook_url)):
            self.call("set_contact", recipient="on-call", channel=channel, address=address)
        self.call("add_member", group="staff", recipient="on-call")
        self.call("send", type="checkout_down", recipients=["on-call"], dedup_key="checkout")
        segment = {"attribute": "plan", "eq": "pro"}
        draft = {"name": "Tea week", "type": "sale", "variables": {"percent": 20}}
        self.call("create_campaign", **draft, segment=segment)

    def trade(self, events: int) -> None:
        kinds = [self._order, self._sign_in, self._restock]
        for event in self._chance.choices(kinds, (5, 3, 3), k=events):
            self.call("send", trace_id=uuid4().hex, **event(self._chance.choice(_CUSTOMERS)))

    def _order(self, customer: str) -> dict[str, Any]:
        order = self._chance.randrange(10_000, 100_000)
        is_mistyped = self._chance.random() < 0.04
        return {
            "type": "order_shipped",
            "recipients": [f"email:bounce-{order}@example.org" if is_mistyped else customer],
            "data": {"order_id": order, "items": [{"name": self._product(), "price": 6.5}]},
            "idempotency_key": f"order-{order}",
            "link": f"https://market.example.org/orders/{order}",
        }

    def _sign_in(self, customer: str) -> dict[str, Any]:
        code = str(self._chance.randrange(100_000, 1_000_000))
        return {"type": "sign_in_code", "recipients": [customer], "data": {"code": code}}

    def _restock(self, customer: str) -> dict[str, Any]:
        data = {"product": self._product()}
        return {"type": "back_in_stock", "recipients": [customer], "data": data}

    def _product(self) -> str:
        return self._chance.choice(_PRODUCTS)


@contextmanager
def open_market(stack: Stack, receive: Callable[[Arrival], None]) -> Iterator[Market]:
    """Its own mail server is too busy for every 30th message, which then falls back."""
    port, calls = free_port(), count(1)
    server = {"type": "smtp", "host": LOOPBACK, "port": port, "tls": "none"}
    routing = {
        "from": "hello@example.org",
        "priority": 1,
        "apps": ["market"],
        "daily_limit": 20_000,
    }
    with mail_sink(port, receive, lambda: next(calls) % 30 == 0), stack.connect() as connection:
        market = Market(connection)
        is_new = not market.call("apps")
        if is_new:
            stack.apply(files("tidings.dev").joinpath("sample.yaml").read_text(encoding="utf-8"))
        stack.apply(json.dumps({"providers": {"market_mail": server | routing}}))
        if is_new:
            with connection.transaction():
                market.open(f"{stack.webhook_url}/on-call")
        yield market
