"""The health view, and what it cannot know: whether it can be reached, and suits this process."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import psycopg

from tidings.db import catalogue, install
from tidings.db.catalogue import Connection
from tidings.db.install import compatibility
from tidings.signing import credentials
from tidings.version import VERSION

Report = dict[str, Any]
Connect = Callable[[], AbstractContextManager[Connection]]


def report(connect: Connect, keyed: bool = True) -> Report:
    """{status, findings}. If `keyed`, this process's secret key is checked too."""
    return _ask(connect, "health_report", {"key_ids": credentials.key_ids() if keyed else None})


def readiness(connect: Connect) -> Report:
    """The same at a cost that does not grow with the hub. Its findings may lack their details."""
    return _ask(connect, "readiness", {})


def _ask(connect: Connect, function: str, arguments: dict[str, Any]) -> Report:
    try:
        with connect() as conn, catalogue.transaction(conn, check=compatibility.CHECK):
            lacking = install.lacking(conn)
            if not all(step.is_online for step in lacking):
                return _behind()
            found: Report = catalogue.call(conn, function, arguments)
    except (psycopg.errors.InvalidSchemaName, psycopg.errors.UndefinedFunction) as error:
        if error.diag.context:  # not one of our own calls, but something inside it
            raise
        return _behind()
    except psycopg.OperationalError as error:
        if compatibility.is_too_old(error):
            return _out_of_service(
                "process_too_old",
                f"Tidings {VERSION} cannot run here: {error.diag.message_primary}.",
                error.diag.message_hint or "",
            )
        return _out_of_service(
            "no_database",
            f"The database does not answer: {str(error).splitlines()[0]}",
            "Check that PostgreSQL is running, and TIDINGS_DATABASE_URL.",
        )
    for step in lacking:
        detail = f"The online migration {step.name} has not finished."
        fix = "If no `tidings migrate` is running, run it again as the database's owner."
        found["findings"].append(_finding("degraded", "migration_unfinished", detail, fix))
    if lacking and found["status"] == "up":
        found["status"] = "degraded"
    return found


def _behind() -> Report:
    return _out_of_service(
        "migration_pending",
        f"The database lacks some or all of Tidings {VERSION}.",
        "Run `tidings migrate` as the database's owner.",
    )


def _out_of_service(cause: str, detail: str, fix: str) -> Report:
    status = "out_of_service"
    return {"status": status, "findings": [_finding(status, cause, detail, fix)]}


def _finding(status: str, cause: str, detail: str, fix: str) -> dict[str, str | None]:
    return {"status": status, "cause": cause, "subject": None, "detail": detail, "fix": fix}
