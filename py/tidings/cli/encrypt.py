"""`tidings encrypt`."""

import sys

import click

from tidings.signing.credentials import seal


@click.command("encrypt")
def command() -> None:
    """Encrypt a credential from standard input, for use in SQL or in a configuration file."""
    if sys.stdin.isatty():
        value = click.prompt("Credential", hide_input=True, err=True)
    else:
        value = sys.stdin.read().rstrip("\r\n")
    click.echo(seal(value))
