"""Where the hub may not write. These hold for every app, so no app's token can change them."""

from typing import Any

from tidings.admin.addresses import normalised
from tidings.web.api import Endpoint, Page


def _with_stored_address(arguments: dict[str, Any]) -> dict[str, Any]:
    channel, address = arguments.get("channel"), arguments.get("address")
    if isinstance(channel, str) and isinstance(address, str):
        return arguments | {"address": normalised(channel, address)}
    return arguments


ENDPOINTS = [
    Endpoint("GET", "/suppressions", "suppressions", "view", page=Page()),
    Endpoint("POST", "/suppressions", "suppress_address", "manage", prepare=_with_stored_address),
    # Not a DELETE, whose path would put the address in access logs.
    Endpoint(
        "POST", "/suppressions/lift", "lift_suppression", "manage", prepare=_with_stored_address
    ),
    Endpoint("POST", "/providers/<provider>/receipts", "record_receipt", "manage"),
    Endpoint("GET", "/allow-list", "allow_list", "view"),
    Endpoint("PUT", "/allow-list", "set_allow_list", "manage"),
]
