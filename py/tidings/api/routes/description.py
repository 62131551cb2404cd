"""The API's description of itself."""

from typing import Any

from flask import current_app

from tidings.api import Endpoint, openapi, public, transaction


def describe() -> dict[str, Any]:
    """This API, as an OpenAPI 3.1 document."""
    with transaction() as conn:
        return openapi.document(conn, current_app.extensions["endpoints"])


ENDPOINTS = [
    Endpoint("GET", "/openapi.json", None, public("It holds no app's data."), view=describe),
]
