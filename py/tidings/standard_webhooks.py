"""The Standard Webhooks signature, which the adapters and the client both need."""

import hmac
from base64 import b64decode
from binascii import b2a_base64
from functools import lru_cache

_HOW_TO_MAKE = "whsec_ followed by base64; make one with: echo whsec_$(openssl rand -base64 32)"


@lru_cache(maxsize=1024)
def signing_keys(secrets: str) -> tuple[hmac.HMAC, ...]:
    """The keys in one secret, or in several with spaces between, as during a rotation."""
    encoded = [secret.removeprefix("whsec_").rstrip("=") for secret in secrets.split()]
    try:
        keys = tuple(b64decode(text + "=" * (-len(text) % 4), validate=True) for text in encoded)
    except ValueError:
        keys = ()
    if not keys or not all(keys):
        raise ValueError(f"a signing secret must be {_HOW_TO_MAKE}")
    return tuple(hmac.new(key, digestmod="sha256") for key in keys)


def sign(keys: tuple[hmac.HMAC, ...], message_id: str, timestamp: str, body: bytes) -> str:
    content = f"{message_id}.{timestamp}.".encode() + body
    signatures = []
    for key in keys:
        mac = key.copy()  # half the cost of keying a new one
        mac.update(content)
        signatures.append("v1," + b2a_base64(mac.digest(), newline=False).decode())
    return " ".join(signatures)
