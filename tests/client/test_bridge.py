import asyncio
import gc
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import NamedTuple

import blinker
import django.dispatch
import pytest
from django.conf import settings

from tidings.client import Bridge


@dataclass
class Shipped:
    order_id: int
    customer: str | None
    card: str = field(default="4242", repr=False)


class ShippedAbroad(Shipped):
    pass


@pytest.fixture
def bridge(reporter):
    return Bridge(reporter)


def test_a_class_and_its_subclasses_map_to_an_event_type(bridge, reported):
    bridge.map(
        Shipped,
        "order_shipped",
        lambda event: event.customer,
        when=lambda event: 1 / event.order_id > 0,
        idempotency_key=lambda event: f"order-{event.order_id}",
        urgency="routine",
    )
    for event in [ShippedAbroad(7, "alice"), Shipped(-1, "bob"), Shipped(0, "bob"), "unmapped"]:
        bridge.publish(event)
    assert reported() == [
        {
            "type": "order_shipped",
            "recipients": ["alice"],
            "data": {"order_id": 7, "customer": "alice"},
            "idempotency_key": "order-7",
            "urgency": "routine",
        }
    ]


def test_finding_no_recipient_does_not_fall_back_on_the_types_own(bridge, reported):
    bridge.map(Shipped, "order_shipped", lambda event: event.customer)
    bridge.publish(Shipped(7, None))
    assert reported()[0]["recipients"] == []


def test_data_defaults_to_public_attributes(bridge, reported):
    class Plain:
        def __init__(self):
            self.file, self._private = PurePosixPath("a/b"), 1

    class Slotted:
        __slots__ = ("file", "unset")

        def __init__(self):
            self.file = "a/b"

    class Row(NamedTuple):
        file: str = "a/b"

    bridge.map(object, "update")
    for kind in (Plain, Slotted, Row):
        bridge.publish(kind())
    assert [event["data"] for event in reported()] == [{"file": "a/b"}] * 3


@pytest.mark.parametrize("kind", [blinker.Signal, django.dispatch.Signal])
def test_a_signal_maps_to_an_event_type_until_disconnected(kind, bridge, reported):
    if not settings.configured:
        settings.configure(LOGGING_CONFIG=None)
    signal = kind()
    bridge.connect(signal, "kept", lambda sender, **_: sender)
    signal.disconnect(bridge.connect(signal, "gone"))
    gc.collect()
    signal.send("alice", order_id=7)
    [event] = reported()
    assert (event["type"], event["recipients"]) == ("kept", ["alice"])
    assert event["data"] == {"order_id": 7}


def test_an_async_signal(bridge, reported):
    signal = blinker.Signal()
    bridge.connect(signal, "update", asynchronous=True)
    asyncio.run(signal.send_async(n=1))
    assert reported()[0]["data"] == {"n": 1}
