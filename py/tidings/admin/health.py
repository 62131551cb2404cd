"""The health view, and the two things that it cannot say: no database, and no migration."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import psycopg

from tidings.db import catalogue, install
from tidings.db.catalogue import Connection
from tidings.signing import credentials
from tidings.version import VERSION

Report = dict[str, Any]


def report(connect: Callable[[], AbstractContextManager[Connection]], keyed: bool = True) -> Report:
    """{status, findings}. If `keyed`, this process's secret key is checked too."""
    try:
        with connect() as conn:
            if install.pending(conn):
                return _out_of_service(
                    "migration_pending",
                    f"The database lacks some or all of Tidings {VERSION}.",
                    "Run `tidings migrate` as the database's owner.",
                )
            key_ids = credentials.key_ids() if keyed else None
            found: Report = catalogue.call(conn, "health_report", {"key_ids": key_ids})
            return found
    except psycopg.OperationalError as error:
        return _out_of_service(
            "no_database",
            f"The database does not answer: {str(error).splitlines()[0]}",
            "Check that PostgreSQL is running, and TIDINGS_DATABASE_URL.",
        )


def _out_of_service(cause: str, detail: str, fix: str) -> Report:
    status = "out_of_service"
    finding = {"status": status, "cause": cause, "subject": None, "detail": detail, "fix": fix}
    return {"status": status, "findings": [finding]}
