"""`tidings apply`."""

from pathlib import Path

import click

from tidings.admin.apply import apply, read_file
from tidings.db.catalogue import connect
from tidings.signing import links


@click.command("apply")
@click.argument(
    "files", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, path_type=Path)
)
@click.option("--dry-run", is_flag=True, help="Show what would change, and change nothing.")
def command(files: tuple[Path, ...], dry_run: bool) -> None:
    """Configure the hub from YAML or JSON files: all of it or, on any error, none."""
    documents = [document for path in files for document in read_file(path)]
    with connect() as conn:
        report = apply(conn, documents, dry_run)
        if not dry_run:
            links.record_public_url(conn)
    for warning in report.warnings:
        click.echo(f"Warning: {warning}", err=True)
    for change in report.changes:
        names = dict.fromkeys(filter(None, [change["app"], change["subject"]]))
        click.echo(f"{change['action']} {'/'.join(names)}".rstrip())
    count = f"{len(report.changes)} change{'s' * (len(report.changes) != 1)}"
    if not report.changes:
        click.echo("Nothing to change.")
    else:
        click.echo(f"Would make {count}." if dry_run else f"Made {count}.")
