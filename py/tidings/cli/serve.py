"""`tidings serve`."""

import click
from psycopg.conninfo import conninfo_to_dict

from tidings import credentials, settings
from tidings.api.server import Server


@click.command("serve")
@click.option("--port", default=8080, show_default=True, type=click.IntRange(0, 65535))
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--workers", default=2, show_default=True, type=click.IntRange(1), help="How many processes."
)
@click.option(
    "--threads",
    default=32,
    show_default=True,
    type=click.IntRange(1),
    help="Requests that each process serves at once.",
)
@click.option(
    "--connections",
    default=8,
    show_default=True,
    type=click.IntRange(1),
    help="The most database connections that each process opens.",
)
def command(port: int, host: str, workers: int, threads: int, connections: int) -> None:
    """Serve the HTTP API and the web pages."""
    # Each of these raises now for a setting that would otherwise fail every request.
    conninfo_to_dict(settings.database_url())
    settings.public_url()
    credentials.key_id()
    Server(host, port, workers, threads, connections).run()
