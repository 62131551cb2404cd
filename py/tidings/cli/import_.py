"""`tidings import`."""

import sys
from collections import Counter
from pathlib import Path

import click
from rich.console import Console
from rich.progress import Progress

from tidings.admin.importing import Import, importing
from tidings.admin.importing.files import records
from tidings.db.catalogue import connect
from tidings.errors import UserError


@click.command("import")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--app", required=True, help="The app whose directory and groups take the rows.")
@click.option("--region", help="The country of phone numbers that have no +, such as GB.")
@click.option("--dry-run", is_flag=True, help="Report as usual, and change nothing.")
def command(file: Path, app: str, region: str | None, dry_run: bool) -> None:
    """Load recipients from CSV or JSON Lines.

    Columns: recipient, one for each channel, groups, locale and time_zone. The rest become
    attributes. If any row is rejected, the others are loaded and the exit status is 1.
    """
    with connect() as conn, importing(conn, app, region) as job:
        _load(job, file, dry_run)
        outcomes = Counter[str]()
        for note in job.notes():
            outcomes[note.outcome] += 1
            click.echo(f"Row {note.row} {note.outcome}: {note.cause}")
    for heading, names in (
        ("Channels", job.columns.channels_seen),
        ("Attributes", job.columns.attributes_seen),
    ):
        shown = (name if name.isprintable() else ascii(name) for name in sorted(names))
        click.echo(f"{heading}: {', '.join(shown) or 'none'}")
    verb = "Would import" if dry_run else "Imported"
    click.echo(f"{verb} {job.rows - outcomes['rejected']:,} of {job.rows:,} rows.")
    if outcomes["rejected"]:
        sys.exit(1)


def _load(job: Import, file: Path, dry_run: bool) -> None:
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        with progress.open(
            file, "r", encoding="utf-8-sig", newline="", description="Reading"
        ) as text:
            try:
                job.stage(records(text))
            except UserError as error:
                raise UserError(f"{file}: {error}. Nothing was imported.") from None
        loading = progress.add_task("Loading", total=job.staged)
        for count in job.apply(dry_run):
            progress.advance(loading, count)
