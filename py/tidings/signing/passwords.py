"""Operators' passwords. The database keeps only their hashes."""

import threading
from unicodedata import normalize

from werkzeug.security import check_password_hash, generate_password_hash

from tidings.errors import UserError

SHORTEST = 12
_METHOD = "scrypt:32768:8:3"
# Checked for a name without a password, so that the time taken does not tell who exists.
_NOBODY = f"{_METHOD}$nobody$0"
_at_once = threading.Semaphore(2)  # each check takes 32 MB


def hashed(password: str) -> str:
    if len(password) < SHORTEST:
        raise UserError(f"a password needs at least {SHORTEST} characters")
    return generate_password_hash(normalize("NFKC", password), _METHOD)


def matches(stored: str | None, password: str) -> bool:
    with _at_once:
        return check_password_hash(stored or _NOBODY, normalize("NFKC", password))
