"""`tidings migrate`."""

import click

from tidings import settings
from tidings.db import catalogue, install
from tidings.signing import links


@click.command("migrate")
@click.option("--print", "print_only", is_flag=True, help="Print the script for psql instead.")
def command(print_only: bool) -> None:
    """Install Tidings in the database, or bring it up to date."""
    if print_only:
        click.echo(install.psql_script().encode(), nl=False)
        return
    applied = install.migrate(
        settings.database_url(), on_wait=lambda message: click.echo(message, err=True)
    )
    with catalogue.connect() as connection:
        links.record_public_url(connection)
    if applied:
        migrations = sum(name.startswith("migrations/") for name in applied)
        click.echo(f"Applied: migrations {migrations}, definitions {len(applied) - migrations}.")
    click.echo("The database is up to date.")
