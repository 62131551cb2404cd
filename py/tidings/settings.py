"""The settings that come from the environment."""

import os

from psycopg import ProgrammingError
from psycopg.conninfo import conninfo_to_dict

from tidings.errors import UserError


def database_url() -> str:
    expected = "a URL such as postgresql://user:password@host/name"
    url = _required("TIDINGS_DATABASE_URL", expected)
    try:
        conninfo_to_dict(url)
    except ProgrammingError:  # its message would show the password
        raise UserError(
            f"TIDINGS_DATABASE_URL is not {expected}, with special characters percent-encoded."
        ) from None
    return url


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
