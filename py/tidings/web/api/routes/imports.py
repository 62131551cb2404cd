"""Load many recipients in one call."""

from typing import Any

from flask import g

from tidings.admin.importing.files import Record
from tidings.admin.importing.rows import RowMaker
from tidings.errors import UserError
from tidings.web import Problem, bearer_token, call
from tidings.web.api import Endpoint
from tidings.web.api.routes.recipients import REGION


def _with_sorted_rows(arguments: dict[str, Any]) -> dict[str, Any]:
    region, given = arguments.pop("region", None), arguments.get("rows")
    if not isinstance(given, list) or not all(isinstance(fields, dict) for fields in given):
        raise Problem(422, "invalid", "rows must be a list of objects")
    maker = RowMaker(call("contact_channels"), str(region) if region else None)
    rows, g.rejected = [], []
    for number, fields in enumerate(given, 1):
        try:
            rows.append(maker.make(Record(number, fields)))
        except UserError as error:
            g.rejected.append({"row": number, "outcome": "rejected", "cause": str(error)})
    if any(row["groups"] for row in rows):
        call("authenticate", {"token": bearer_token(), "needs": "config", "app": arguments["app"]})
    return arguments | {"rows": rows}


ENDPOINTS = [
    Endpoint(
        "POST",
        "/apps/<app>/recipients/import",
        "import_recipients",
        "contacts",
        extra=REGION,
        prepare=_with_sorted_rows,
        shape=lambda notes: {"items": sorted(g.rejected + notes, key=lambda note: note["row"])},
        summary="Adds or updates recipients, and never undoes their own choices. A row has "
        "recipient, a key for each channel, groups, locale, time_zone, and the rest as attributes. "
        "Returns the rows that were rejected, and those where a present value was kept.",
    ),
]
