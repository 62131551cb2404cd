"""The Standard Webhooks signature, which Tidings makes for webhooks and checks for Resend."""

import hmac
from base64 import b64decode
from binascii import b2a_base64
from functools import lru_cache

_HOW_TO_MAKE = "whsec_ followed by base64; make one with: echo whsec_$(openssl rand -base64 32)"


@lru_cache(maxsize=1024)
def signing_keys(secrets: str) -> tuple[bytes, ...]:
    """The keys in one secret, or in several with spaces between, as during a rotation."""
    encoded = [secret.removeprefix("whsec_").rstrip("=") for secret in secrets.split()]
    try:
        keys = tuple(b64decode(text + "=" * (-len(text) % 4), validate=True) for text in encoded)
    except ValueError:
        keys = ()
    if not keys or not all(keys):
        raise ValueError(f"a signing secret must be {_HOW_TO_MAKE}")
    return keys


def sign(keys: tuple[bytes, ...], message_id: str, timestamp: str, body: bytes) -> str:
    content = f"{message_id}.{timestamp}.".encode() + body
    return " ".join(
        [
            "v1," + b2a_base64(hmac.digest(key, content, "sha256"), newline=False).decode()
            for key in keys
        ]
    )
