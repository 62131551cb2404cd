"""Moves every stored credential under the current TIDINGS_SECRET_KEY."""

from tidings.db import catalogue
from tidings.db.catalogue import Connection
from tidings.signing import credentials


def rotate_key(conn: Connection) -> int:
    """All or nothing. Returns how many different credentials it encrypted again."""
    with catalogue.transaction(conn):
        stale = catalogue.call(conn, "stale_credentials", {"key_id": credentials.key_id()})
        replacements = {sealed: credentials.seal(sealed) for sealed in stale}
        catalogue.call(conn, "reseal_credentials", {"replacements": replacements})
    return len(replacements)
