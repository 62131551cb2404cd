"""W3C Trace Context."""

import re

from flask import has_request_context, request

_TRACEPARENT = re.compile(
    r"(?!ff)(?P<version>[0-9a-f]{2})-(?!0{32})(?P<trace>[0-9a-f]{32})-(?!0{16})[0-9a-f]{16}"
    r"-[0-9a-f]{2}(?P<more>-.*)?"
)


def trace_id() -> str | None:
    """From the request's `traceparent`. The standard says to ignore one that is not valid."""
    header = request.headers.get("traceparent", "") if has_request_context() else ""
    parent = _TRACEPARENT.fullmatch(header)
    if not parent or (parent["version"] == "00" and parent["more"]):
        return None
    return parent["trace"]
