"""Tokens. Operators and their tokens cannot be made here, so nobody can be two people."""

from tidings.web.api import Endpoint

ENDPOINTS = [
    Endpoint("POST", "/apps/<app>/tokens", "create_token", "manage", status=201),
    Endpoint("GET", "/tokens", "tokens", "view"),
    Endpoint("DELETE", "/tokens/<id>", "revoke_token", "manage"),
    Endpoint("GET", "/operators", "operators", "view"),
]
