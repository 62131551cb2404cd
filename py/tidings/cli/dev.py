"""`tidings dev`."""

import os
import shlex
import signal
import time
from contextlib import suppress
from pathlib import Path

import click

from tidings.errors import UserError
from tidings.local.cluster import Cluster
from tidings.local.shop import open_shop
from tidings.local.stack import Stack, running_stack, sole_use
from tidings.local.storefront import storefront

_DATABASE_PORT = 5470
_STOREFRONT_PORT = 8472
_PORTS = {"api": 8470, "smtp": 2525, "webhook": 8471}

_WELCOME = """
Tidings is running. Mail and webhooks appear below. Ctrl-C stops it and keeps the data.

  Database  {stack.database_url}
  API       {stack.api_url}/api/v1/openapi.json
  Inbox     {storefront_url}
  SMTP      {stack.cluster.host}:{stack.ports[smtp]}
  Webhooks  {stack.webhook_url}/ANY/PATH
  Data      {stack.cluster.directory}

In another terminal:

  . {environment_file}
  psql "$TIDINGS_DATABASE_URL" <<'SQL'
INSERT INTO tidings.event (app, type, recipients, data)
VALUES ('shop', 'order_shipped', '{{alice}}', '{{"order_id": 7}}');
SQL
"""


def _default_directory() -> Path:
    if os.geteuid() == 0:  # the server runs as another user, who cannot enter root's home
        return Path("/var/lib/tidings/dev")
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "tidings/dev"


@click.command("dev")
@click.option(
    "--data",
    type=click.Path(file_okay=False, path_type=Path),
    default=_default_directory(),
    show_default=True,
    help="The folder that keeps the database and the secret key.",
)
@click.option("--port", type=click.IntRange(1, 65535), help="The API's port, if it is free.")
def command(data: Path, port: int | None) -> None:
    """Run a hub on this machine, with a private database that is kept."""
    for stop in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, signal.default_int_handler)
    try:
        cluster = Cluster(data, port=_DATABASE_PORT)
    except OSError as error:
        raise UserError(f"Cannot keep data in {data}: {error.strerror}.") from error
    ports = _PORTS | ({"api": port} if port else {})
    with (
        suppress(KeyboardInterrupt),
        sole_use(cluster.directory),
        cluster,
        running_stack(cluster, click.echo, preferred_ports=ports) as stack,
    ):
        environment_file = cluster.directory / "env"
        if not environment_file.exists():
            open_shop(stack)
        _write_environment(stack, environment_file)
        with storefront(stack, _STOREFRONT_PORT) as storefront_url:
            quoted = shlex.quote(str(environment_file))
            click.echo(
                _WELCOME.format(stack=stack, storefront_url=storefront_url, environment_file=quoted)
            )
            while True:
                time.sleep(0.5)
                stack.check_processes()


def _write_environment(stack: Stack, path: Path) -> None:
    path.touch(mode=0o600)
    path.write_text(
        "".join(
            f"export {name}={shlex.quote(value)}\n" for name, value in stack.environment.items()
        )
    )
