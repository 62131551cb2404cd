"""`tidings doctor`."""

import sys

import click

from tidings import settings
from tidings.admin import health
from tidings.cli._table import json_option
from tidings.db import catalogue, exact_json
from tidings.errors import UserError
from tidings.signing import credentials

_COLOURS = {"up": "green", "degraded": "yellow", "down": "red", "out_of_service": "red"}
_EXIT_CODES = {"up": 0, "degraded": 1, "down": 2, "out_of_service": 2}


@click.command("doctor")
@json_option
def command(as_json: bool) -> None:
    """Say what is wrong with the hub, and how to fix it. It sends nothing.

    Exits with 0 if the hub is up, 1 if it is degraded, and otherwise 2.
    """
    url = settings.database_url()
    report = health.report(lambda: catalogue.connect(url), keyed=_has_key())
    if as_json:
        click.echo(exact_json.dumps(report))
    else:
        click.echo(f"The hub is {_styled(report['status'])}.")
        for finding in report["findings"]:
            detail = "".join(c if c.isprintable() else " " for c in finding["detail"])
            click.echo(f"\n{_styled(finding['status'])}: {detail}\n  Fix: {finding['fix']}")
    sys.exit(_EXIT_CODES[report["status"]])


def _has_key() -> bool:
    try:
        return bool(credentials.key_ids())
    except UserError as error:
        click.echo(f"This shell's key was not checked. {error}", err=True)
        return False


def _styled(status: str) -> str:
    return click.style(status.replace("_", " "), fg=_COLOURS[status], bold=True)
