"""Checking that a callback came from the hub."""

import hmac
import json
import time
from collections.abc import Iterable
from dataclasses import dataclass, fields
from datetime import datetime
from typing import Any, Protocol

from tidings.client.errors import InvalidCallback
from tidings.standard_webhooks import sign, signing_keys


class Headers(Protocol):
    def items(self) -> Iterable[tuple[str, str]]: ...


@dataclass(frozen=True)
class Callback:
    id: str
    seq: int
    type: str
    app: str
    timestamp: datetime
    idempotency_key: str | None
    trace_id: str | None
    data: dict[str, Any]


def verify_callback(
    secret: str, body: bytes | str, headers: Headers, *, tolerance: float = 300
) -> Callback:
    """`body` is the request's, untouched. It must have been signed within `tolerance` seconds."""
    keys = signing_keys(secret)
    given = {name.lower(): value for name, value in headers.items()}
    message_id, timestamp, signatures = (
        _header(given, f"webhook-{name}") for name in ("id", "timestamp", "signature")
    )
    content = body.encode(errors="replace") if isinstance(body, str) else body
    expected = sign(keys, message_id, timestamp, content).split()
    if not any(hmac.compare_digest(a, b) for a in expected for b in signatures.split()):
        raise InvalidCallback("the signature does not match the body and the secret")
    if not (timestamp.isdigit() and abs(time.time() - float(timestamp)) <= tolerance):
        raise InvalidCallback(f"it was not signed within {tolerance:g} seconds of now")
    try:
        document = json.loads(content)
        values = {field.name: document[field.name] for field in fields(Callback)}
        values["timestamp"] = datetime.fromisoformat(values["timestamp"])
        return Callback(**values)
    except (ValueError, KeyError, TypeError):
        raise InvalidCallback("the body is signed, but is not a callback") from None


def _header(headers: dict[str, str], name: str) -> str:
    value = headers.get(name)
    if not (value and value.isascii()):
        raise InvalidCallback(f"the header {name} is missing or malformed")
    return value
