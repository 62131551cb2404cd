"""Readers for options that several commands take."""

from typing import Any

import click

from tidings.db import exact_json
from tidings.errors import UserError


def parse_json(_: click.Context, __: click.Parameter, text: str | None) -> Any:
    try:
        return None if text is None else exact_json.parse(text)
    except UserError as error:
        raise click.BadParameter(str(error)) from None
