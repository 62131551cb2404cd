"""Print rows for a person, or as JSON for a script."""

from collections.abc import Mapping, Sequence
from typing import Any

import click
from rich.console import Console
from rich.table import Table
from rich.text import Text

from tidings.db import exact_json

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON instead of a table.")


def print_rows(rows: Sequence[Mapping[str, Any]], empty: str, as_json: bool = False) -> None:
    """Columns that are empty in every row are left out of the table."""
    if as_json or not rows:
        click.echo(exact_json.dumps(rows) if as_json else empty)
        return
    names = [name for name in rows[0] if any(row[name] is not None for row in rows)]
    table = Table(box=None, pad_edge=False)
    for name in names:
        table.add_column(name, overflow="fold")
    for row in rows:
        table.add_row(*(Text(_cell(name, row[name])) for name in names))
    console = Console()
    if not console.is_terminal:
        console.width = 10_000  # one row a line, for grep
    console.print(table)


def _cell(name: str, value: Any) -> str:
    if value is None:
        return ""
    if name.endswith("_at"):
        return f"{value[:16].replace('T', ' ')}Z"
    text = ",".join(map(str, value)) if isinstance(value, list) else str(value)
    return "".join(character if character.isprintable() else " " for character in text)
