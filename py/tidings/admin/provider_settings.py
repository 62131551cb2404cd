"""Checks a provider's settings on their way into the database, and seals its credentials."""

import asyncio
from collections.abc import Collection, Mapping
from contextlib import suppress
from datetime import timedelta
from typing import Any

from tidings.db import catalogue, exact_json, sqltypes
from tidings.db.catalogue import Connection
from tidings.errors import UserError
from tidings.providers.accounts import UnequippedError, make_adapter
from tidings.signing import credentials

Settings = Mapping[str, Any]


def declared_settings(
    conn: Connection, provider_type: object, given: Collection[str], also: Collection[str] = ()
) -> dict[str, Settings]:
    """A type's settings by name. Refuses a name in `given` that is neither one nor in `also`."""
    types = {row["type"]: row["settings"] for row in catalogue.call(conn, "provider_types")}
    if not isinstance(provider_type, str):
        raise UserError(f"type is required, and is one of {', '.join(types)}")
    catalogue.refuse_unknown([provider_type], types, "provider type")
    declared = {setting["name"]: setting for setting in types[provider_type]}
    catalogue.refuse_unknown(given, [*declared, *also], "key")
    return declared


def stored_form(setting: Settings, value: Any) -> Any:
    value = sqltypes.read(value, setting["kind"])
    if value is None or not setting["credential"]:
        return value
    return credentials.seal(value if isinstance(value, str) else exact_json.dumps(value))


def plain_changes(conn: Connection, changes: Mapping[str, Any]) -> dict[str, Any]:
    """Arguments of `set_provider`, checked, in a form that `edit_provider` can read from JSON."""
    parameters = catalogue.describe(conn, "set_provider").parameters
    catalogue.refuse_unknown(changes, [n for n in parameters if n not in ("provider", "type")])
    converted = {name: parameters[name].convert(value) for name, value in changes.items()}
    return {
        name: f"{value.total_seconds():f} s" if isinstance(value, timedelta) else value
        for name, value in converted.items()
    }


def check_account(conn: Connection, provider: str) -> None:
    """Refuses saved settings that the adapter would, unless only a worker can read them."""
    account = catalogue.call(conn, "sealed_account", {"provider": provider})

    async def make_and_close() -> None:
        await make_adapter(account["type"], account["settings"]).close()

    with suppress(UnequippedError):
        asyncio.run(make_and_close())
