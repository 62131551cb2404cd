"""`providers`. Keys that no SQL function takes are the adapter's settings."""

from typing import Any

from tidings import catalogue, credentials, exact_json, sqltypes
from tidings.apply import Entry, Keys, Section
from tidings.errors import UserError


def _with_sealed_settings(entry: Entry, arguments: dict[str, Any]) -> dict[str, Any]:
    types = {row["type"]: row["settings"] for row in catalogue.call(entry.conn, "provider_types")}
    if not isinstance(arguments.get("type"), str):
        raise UserError(f"type is required, and is one of {', '.join(types)}")
    catalogue.refuse_unknown([arguments["type"]], types, "provider type")
    declared = {setting["name"]: setting for setting in types[arguments["type"]]}
    catalogue.refuse_unknown(arguments["settings"], [*declared, *entry.known], "key")
    settings = {}
    for name, value in arguments["settings"].items():
        with entry.at(name).blamed():
            settings[name] = _stored(declared[name], value)
    return arguments | {"settings": settings}


def _stored(setting: dict[str, Any], value: Any) -> Any:
    value = sqltypes.read(value, setting["kind"])
    if value is None or not setting["credential"]:
        return value
    return credentials.seal(value if isinstance(value, str) else exact_json.dumps(value))


SECTIONS = [Section("providers", "provider", per_app=False)]
KEYS = [Keys("providers", "set_provider", order=35, rest="settings", prepare=_with_sealed_settings)]
