"""`tidings operator`."""

import click

from tidings.catalogue import call, connect
from tidings.cli._table import json_option, print_rows


@click.group("operator")
def command() -> None:
    """Manage the people who run the hub."""


@command.command("set")
@click.argument("name")
@click.option(
    "--right",
    "rights",
    multiple=True,
    required=True,
    help="view, manage or campaigns. Repeatable. Every operator may view.",
)
def set_operator(name: str, rights: tuple[str, ...]) -> None:
    """Create an operator, or replace their rights."""
    with connect() as conn:
        call(conn, "set_operator", {"operator": name, "rights": ",".join(rights).split(",")})
    click.echo(f"Saved. For a token, run: tidings token create --operator {name}")


@command.command("list")
@json_option
def list_operators(as_json: bool) -> None:
    """List operators and their rights."""
    with connect() as conn:
        rows = call(conn, "operators")
    print_rows(rows, "No operators. Make one with `tidings operator set`.", as_json)


@command.command()
@click.argument("name")
def remove(name: str) -> None:
    """Remove an operator and their tokens."""
    with connect() as conn:
        call(conn, "remove_operator", {"operator": name})
    click.echo(f"Removed {name}.")
