"""`tidings init`."""

import json
from importlib.resources import files
from pathlib import Path

import click

from tidings.errors import UserError


@click.command("init")
@click.argument("file", default="tidings.yaml", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--app", default="myapp", show_default=True, help="The app's name.")
def command(file: Path, app: str) -> None:
    """Write a starter file for `tidings apply`, with the usual categories."""
    starter = (files("tidings.admin") / "starter.yaml").read_text(encoding="utf-8")
    try:
        with file.open("x", encoding="utf-8") as written:
            written.write(starter.replace("app: myapp", f"app: {json.dumps(app)}"))
    except OSError as error:
        raise UserError(f"cannot write {file}: {error.strerror}") from None
    click.echo(f"Wrote {file}. Edit it, then run: tidings apply {file}")
