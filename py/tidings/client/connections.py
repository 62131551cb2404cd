"""Sending on the caller's connection, in a savepoint, so that a refusal spares their transaction.

SQLAlchemy and Django are imported only once one of their objects shows that they are loaded.
"""

from contextlib import nullcontext
from importlib import import_module
from typing import Any

import psycopg
from psycopg.pq import TransactionStatus
from psycopg.rows import scalar_row

from tidings.client.database import SEND, failed_transaction, parameters, statement, translated


def send(connection: Any, app: str, event: str) -> int:
    app, event = parameters(app, event)
    with translated():
        if isinstance(connection, psycopg.Connection):
            return _on_psycopg(connection, app, event)
        if _is_from(connection, "sqlalchemy.orm"):
            return _on_sqlalchemy(connection.connection(), app, event)
        if _is_from(connection, "sqlalchemy.engine") and hasattr(connection, "begin_nested"):
            return _on_sqlalchemy(connection, app, event)
        if _is_from(connection, "django") and hasattr(connection, "in_atomic_block"):
            return _on_django(connection, app, event)
    raise TypeError(
        "connection must be a psycopg Connection, a SQLAlchemy Connection or Session, or a Django"
        f" connection, not {type(connection).__name__}. For an async one, use asend or aalarm"
    )


async def asend(connection: Any, app: str, event: str) -> int:
    app, event = parameters(app, event)
    with translated():
        if isinstance(connection, psycopg.AsyncConnection):
            return await _on_async_psycopg(connection, app, event)
        if _is_from(connection, "sqlalchemy.ext.asyncio") and hasattr(connection, "begin_nested"):
            if hasattr(connection, "flush"):
                connection = await connection.connection()
            return int(await connection.run_sync(_on_sqlalchemy, app, event))
    raise TypeError(
        "connection must be a psycopg AsyncConnection, or a SQLAlchemy AsyncConnection or"
        f" AsyncSession, not {type(connection).__name__}. For others, use send or alarm"
    )


def _is_from(value: object, package: str) -> bool:
    return any(kind.__module__.startswith(f"{package}.") for kind in type(value).__mro__)


def _must_begin(connection: psycopg.BaseConnection[Any]) -> bool:
    """With no transaction open yet, `transaction()` would commit instead of making a savepoint."""
    status = connection.info.transaction_status
    if status == TransactionStatus.INERROR:
        raise failed_transaction()
    return status == TransactionStatus.IDLE and not connection.autocommit


def _on_psycopg(connection: psycopg.Connection[Any], app: str, event: str) -> int:
    with psycopg.Cursor(connection, row_factory=scalar_row) as cursor:
        if _must_begin(connection):
            cursor.execute("SELECT 1", prepare=False)
        with connection.transaction():
            return int(cursor.execute(SEND, [app, event], prepare=False).fetchall()[0])


async def _on_async_psycopg(connection: psycopg.AsyncConnection[Any], app: str, event: str) -> int:
    async with psycopg.AsyncCursor(connection, row_factory=scalar_row) as cursor:
        if _must_begin(connection):
            await cursor.execute("SELECT 1", prepare=False)
        async with connection.transaction():
            await cursor.execute(SEND, [app, event], prepare=False)
            return int((await cursor.fetchall())[0])


def _on_sqlalchemy(connection: Any, app: str, event: str) -> int:
    query = import_module("sqlalchemy").text(statement(":app", ":event"))
    autocommit = connection.connection.dbapi_connection.autocommit
    with nullcontext() if autocommit else connection.begin_nested():
        return int(connection.scalar(query, {"app": app, "event": event}))


def _on_django(connection: Any, app: str, event: str) -> int:
    if connection.needs_rollback:
        raise failed_transaction()
    atomic = import_module("django.db.transaction").atomic
    with atomic(using=connection.alias), connection.cursor() as cursor:
        cursor.execute(SEND, [app, event])
        return int(cursor.fetchone()[0])
