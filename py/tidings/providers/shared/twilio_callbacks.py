"""Requests that Twilio makes to us: status callbacks, replies and key presses."""

import hmac
from base64 import b64encode
from collections.abc import Mapping
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from tidings.providers.receipts import BadSignatureError, header

_MOST_FIELDS = 500


def signed_fields(
    config: Mapping[str, Any], url: str, headers: Mapping[str, str], body: bytes
) -> dict[str, str]:
    """The form in a request that this account signed. Raises BadSignatureError."""
    try:
        pairs = parse_qsl(body.decode(), keep_blank_values=True, max_num_fields=_MOST_FIELDS)
    except ValueError:
        raise BadSignatureError("the body is not a form from Twilio") from None
    fields = "".join(name + value for name, value in sorted(set(pairs)))
    given = header(headers, "x-twilio-signature").encode()
    key = (config.get("auth_token") or "").strip().encode()
    if not key or not any(
        hmac.compare_digest(b64encode(hmac.digest(key, (signed + fields).encode(), "sha1")), given)
        for signed in _with_and_without_port(url)
    ):
        raise BadSignatureError("the signature does not match")
    return dict(pairs)


def _with_and_without_port(url: str) -> list[str]:
    """Twilio signs either spelling."""
    parts = urlsplit(url)
    host = parts.netloc.rpartition(":")[0] if parts.port else parts.netloc
    port = parts.port or (443 if parts.scheme == "https" else 80)
    return [parts._replace(netloc=netloc).geturl() for netloc in (host, f"{host}:{port}")]
