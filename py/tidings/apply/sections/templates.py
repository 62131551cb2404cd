"""An event type's `template`."""

from typing import Any

from tidings import rendering, sqltypes
from tidings.apply import Entry, Keys


def _checked(entry: Entry, arguments: dict[str, Any]) -> dict[str, Any]:
    written = sqltypes.read(entry.values, "string")
    place = entry.at("template")
    with place.blamed():
        required, secrets = written.get("requires") or [], written.get("secrets") or []
        for warning in rendering.check(written["template"], required, secrets):
            place.warn(warning)
    return arguments | {"template": written["template"]}


KEYS = [Keys("event_types", "set_template", prepare=_checked)]
