"""The signed links that lead recipients to the hub's own pages."""

from functools import partial
from typing import Any

from itsdangerous import BadData

from tidings import credentials, settings
from tidings.catalogue import Connection

UNSUBSCRIBE = "unsubscribe"
PREFERENCES = "preferences"


def _url(page: str, base: str, *claims: Any) -> str:
    return f"{base}/{page}/{credentials.signer(page).dumps(claims)}"


unsubscribe_url = partial(_url, UNSUBSCRIBE)
preferences_url = partial(_url, PREFERENCES)


def claims_of(page: str, token: str) -> list[Any] | None:
    """What a link to `page` was signed with, or None if it is not ours."""
    try:
        return list(credentials.signer(page).loads(token))
    except BadData:
        return None


def record_public_url(connection: Connection) -> None:
    """Tells the database, whose rules cannot read the environment."""
    if url := settings.public_url():
        connection.execute("SELECT tidings.set_public_url(%s)", [url], prepare=False)
