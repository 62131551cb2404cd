"""Send events, and follow what became of them."""

from tidings.api import Endpoint, Page

# 10 MB of attachments take 13.4 MB as base64, which leaves room for the rest of the event.
MAX_EVENT_BODY = 15 * 1024 * 1024

ENDPOINTS = [
    Endpoint(
        "POST",
        "/apps/<app>/events",
        "send",
        "trigger",
        status=202,
        result="id",
        max_body=MAX_EVENT_BODY,
    ),
    Endpoint("POST", "/apps/<app>/events/<id>/cancel", "cancel_event", "trigger", result="stopped"),
    Endpoint("GET", "/apps/<app>/notifications", "notifications", "query", page=Page()),
    Endpoint("POST", "/apps/<app>/notifications/<id>/replay", "replay", "trigger"),
    Endpoint(
        "POST", "/apps/<app>/notifications/replay", "replay_failed", "trigger", result="replayed"
    ),
]
