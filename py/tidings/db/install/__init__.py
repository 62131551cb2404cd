"""Put Tidings into a database and keep it up to date. The script decides; this only runs it."""

from collections.abc import Callable, Sequence
from typing import Any

import psycopg
from psycopg.errors import Diagnostic
from psycopg.rows import tuple_row

from tidings.db.install.script import LOCK_PATIENCE_SECONDS, build_script
from tidings.db.install.steps import Step, all_steps, file_steps
from tidings.version import VERSION

__all__ = ["migrate", "pending", "psql_script"]


def migrate(
    url: str,
    *,
    steps: Sequence[Step] | None = None,
    patience: float = LOCK_PATIENCE_SECONDS,
    on_wait: Callable[[str], None] = lambda message: None,
) -> list[str]:
    """Bring the database up to date. Returns the names of the steps that were applied."""
    applied: list[str] = []

    def follow(notice: Diagnostic) -> None:
        message = notice.message_primary or ""
        if message.startswith("applying "):
            applied.append(message.removeprefix("applying "))
        elif message.startswith("waiting "):
            applied.clear()
            on_wait(message)

    script = build_script(all_steps() if steps is None else steps, patience)
    with psycopg.connect(url, autocommit=True, client_encoding="UTF8") as connection:
        connection.add_notice_handler(follow)
        try:
            connection.execute(script.encode())
        except psycopg.Error as error:
            error.add_note(f"The database is unchanged.{_place(error.diag, applied)}")
            raise
    return applied


def _place(error: Diagnostic, applied: list[str]) -> str:
    if not applied:
        return ""
    if error.internal_query and error.internal_position:
        line = error.internal_query.count("\n", 0, int(error.internal_position)) + 1
        return f" Stopped in {applied[-1]}, line {line}."
    return f" Stopped in {applied[-1]}."


def psql_script() -> str:
    """What `migrate` runs, set up so that psql exits with an error if it fails."""
    return "\\set ON_ERROR_STOP on\n\\encoding UTF8\n" + build_script(all_steps())


def pending(connection: psycopg.Connection[Any]) -> list[str]:
    """The SQL files that `migrate` has yet to apply. Any Tidings role but a producer may ask.

    A database of a later release lacks nothing, so older processes stay ready during an upgrade.
    """
    try:
        with connection.transaction(), connection.cursor(row_factory=tuple_row) as cursor:
            rows = cursor.execute("SELECT name, checksum, version FROM tidings.installed()")
            installed = rows.fetchall()
    except (psycopg.errors.InvalidSchemaName, psycopg.errors.UndefinedFunction):
        installed = []
    release = [int(part) for part in VERSION.split(".")]
    if any(version > release for _, _, version in installed):
        return []
    checksums = {name: checksum for name, checksum, _ in installed}
    return [step.name for step in file_steps() if checksums.get(step.name) != step.checksum]
