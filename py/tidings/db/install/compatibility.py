"""How a running process learns that a later release has left it behind. The database decides."""

import psycopg

from tidings.db.install.steps import file_steps, latest_migration

# Read at start: once a new release is installed, the files no longer describe this process.
CHECK = f"SELECT tidings.require_compatible({latest_migration(s.name for s in file_steps())})"


def is_too_old(error: BaseException) -> bool:
    return isinstance(error, psycopg.Error) and error.sqlstate == "55T01"
