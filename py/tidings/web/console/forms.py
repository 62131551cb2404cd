"""Reads a form's or a query's fields as the arguments of SQL functions. An empty field is null."""

import re
from typing import Any

from flask import request

from tidings.db import exact_json
from tidings.db.sqltypes import Bare
from tidings.errors import UserError


def verbatim(name: str) -> str | None:
    """As typed. Browsers send each line break as CRLF."""
    value = request.values.get(name, "").replace("\r\n", "\n")
    return value if value.strip() else None


def text(name: str) -> Bare | None:
    """Takes its type from the parameter that it is given to."""
    value = verbatim(name)
    return Bare(value.strip()) if value else None


def texts(*names: str) -> dict[str, Any]:
    return {name: text(name) for name in names}


def names(name: str) -> list[str] | None:
    """A list typed with commas or on several lines."""
    return [item.strip() for item in re.split("[,\n]", text(name) or "") if item.strip()] or None


def ticked(name: str) -> list[str] | None:
    return request.values.getlist(name) or None


def moment(name: str) -> str | None:
    """A datetime-local field, which the console labels as UTC."""
    value = text(name)
    return value and f"{value}Z"


def json_object(name: str) -> dict[str, Any]:
    try:
        value = exact_json.parse(verbatim(name) or "{}")
    except UserError as error:
        raise UserError(f"{name}: {error}") from None
    if not isinstance(value, dict):
        raise UserError(f'{name} must be a JSON object, such as {{"name": "value"}}')
    return value
