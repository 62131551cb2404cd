"""Put Tidings into a database and keep it up to date. The script decides; this only runs it."""

from collections.abc import Callable, Sequence
from typing import Any

import psycopg
from psycopg.errors import Diagnostic
from psycopg.rows import tuple_row

from tidings.db.connection import connect
from tidings.db.install.online import run_online
from tidings.db.install.script import build_script
from tidings.db.install.steps import Step, file_steps, latest_migration
from tidings.errors import UserError
from tidings.version import VERSION

__all__ = ["lacking", "pending", "run"]


def run(
    url: str,
    steps: Sequence[Step],
    patience: float,
    on_wait: Callable[[str], None],
    on_drop: Callable[[str], None],
) -> list[str]:
    """Apply those of the steps that are due, and return their names."""
    by_name = {step.name: step for step in steps}
    applied: list[Step] = []
    dropped: list[str] = []
    at_work: list[Step] = []

    def follow(notice: Diagnostic) -> None:
        message = notice.message_primary or ""
        verb, _, subject = message.partition(" ")
        if verb == "applying":
            at_work[:] = [by_name[subject]]
            applied.append(by_name[subject])
        elif verb == "dropping":
            at_work.clear()
            dropped.append(subject)
        elif verb == "waiting":
            if not is_committed:  # the transaction starts again
                for undone in (applied, dropped, at_work):
                    undone.clear()
            on_wait(message)

    script = build_script(steps, patience)
    is_committed = False
    with connect(url) as conn:
        conn.add_notice_handler(follow)
        try:
            conn.execute(script.transaction.encode())
            is_committed = True
            at_work.clear()
            for name in dropped:
                on_drop(name)
            run_online(conn, script.online)
        except psycopg.Error as error:
            place = _place(error.diag, at_work[0]) if at_work else ""
            error.add_note(_state(error, is_committed) + place)
            raise
        except KeyboardInterrupt as interruption:
            raise UserError(f"Interrupted. {_state(interruption, is_committed)}") from None
    return [step.name for step in applied]


def _state(error: BaseException, is_committed: bool) -> str:
    if not is_committed:
        return "The database is unchanged."
    when = ""
    if isinstance(error, psycopg.errors.LockNotAvailable):
        when = " when the long transaction or dump that pg_stat_activity shows has ended"
    return (
        "The new release is installed and works, but an online migration is unfinished. "
        f"Run `tidings migrate` again{when}."
    )


def _place(error: Diagnostic, step: Step) -> str:
    if error.internal_query and error.internal_position:
        start = step.sql.find(error.internal_query)
        if start >= 0:
            line = step.sql.count("\n", 0, start + int(error.internal_position)) + 1
            return f" Stopped in {step.name}, line {line}."
    return f" Stopped in {step.name}."


def pending(connection: psycopg.Connection[Any]) -> list[str]:
    """The files that `migrate` must apply before this release works: all but online migrations."""
    return [step.name for step in lacking(connection) if not step.is_online]


def lacking(connection: psycopg.Connection[Any]) -> list[Step]:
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
    checksums = {name: checksum for name, checksum, _ in installed}
    # Development builds share a version, so a migration that this one lacks also means a later one.
    if any(version > release for _, _, version in installed) or (
        latest_migration(checksums) > latest_migration(step.name for step in file_steps())
    ):
        return []
    return [step for step in file_steps() if checksums.get(step.name) != step.checksum]
