"""`tidings rotate-key`."""

import click

from tidings.db.catalogue import connect
from tidings.signing.rotation import rotate_key


@click.command("rotate-key")
def command() -> None:
    """Encrypt every stored credential under TIDINGS_SECRET_KEY.

    Give the previous key in TIDINGS_OLD_SECRET_KEY, here and to every worker and server.
    """
    with connect() as conn:
        count = rotate_key(conn)
    click.echo(f"Encrypted again: {count}. Every stored credential is under the current key.")
