"""`callback`."""

from typing import Any

from tidings.admin.apply import TOP, Entry, Keys
from tidings.db.catalogue import ArgumentError
from tidings.signing import credentials
from tidings.standard_webhooks import signing_keys


def _seal_secret(entry: Entry, arguments: dict[str, Any]) -> dict[str, Any]:
    secret = arguments.get("secret")
    if not isinstance(secret, str):
        return arguments
    sealed = credentials.seal(secret)
    if not sealed.startswith("env:"):
        try:
            signing_keys(credentials.reveal(sealed))
        except ValueError as error:
            raise ArgumentError("secret", str(error)) from None
    return arguments | {"secret": sealed}


KEYS = [Keys(TOP, "set_callback", under="callback", prepare=_seal_secret)]
