"""`tidings why`."""

import click

from tidings.cli._table import json_option, print_rows
from tidings.db.catalogue import call, connect


@click.command("why")
@click.argument("event", type=int)
@click.argument("recipient")
@json_option
def command(event: int, recipient: str, as_json: bool) -> None:
    """Show what became of an event for one recipient, and why."""
    with connect() as conn:
        rows = call(conn, "why", {"event": event, "recipient": recipient})
    print_rows(rows, "Nothing is on record.", as_json)
