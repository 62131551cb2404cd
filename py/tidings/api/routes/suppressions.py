"""Where the hub may not write. These hold for every app, so no app's token can change them."""

from tidings.api import Endpoint, Page

ENDPOINTS = [
    Endpoint("GET", "/suppressions", "suppressions", "view", page=Page()),
    Endpoint("POST", "/suppressions", "suppress_address", "manage"),
    # Not a DELETE, whose path would put the address in access logs.
    Endpoint("POST", "/suppressions/lift", "lift_suppression", "manage"),
    Endpoint("POST", "/providers/<provider>/receipts", "record_receipt", "manage"),
    Endpoint("GET", "/allow-list", "allow_list", "view"),
    Endpoint("PUT", "/allow-list", "set_allow_list", "manage"),
]
