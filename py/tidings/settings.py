"""The settings that come from the environment."""

import os

from tidings.errors import UserError


def database_url() -> str:
    return _required("TIDINGS_DATABASE_URL", "a URL such as postgresql://user:password@host/name")


def secret_key() -> str:
    return _required(
        "TIDINGS_SECRET_KEY", "a long random string, the same for every worker and server"
    )


def public_url() -> str | None:
    """Where recipients reach `tidings serve`, without a final slash."""
    url = os.environ.get("TIDINGS_PUBLIC_URL", "").strip().rstrip("/")
    if url and not url.startswith(("http://", "https://")):
        raise UserError(f"TIDINGS_PUBLIC_URL must start with https:// or http://, but is {url!r}.")
    return url or None


def _required(name: str, expected: str) -> str:
    value = os.environ.get(name, "").strip()
    if not value:
        raise UserError(f"{name} is not set. Set it to {expected}.")
    return value
