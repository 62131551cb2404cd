"""The server's connections. One is held for a transaction, never for a whole request."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import psycopg
from flask import current_app, g
from psycopg_pool import ConnectionPool

from tidings.db import catalogue
from tidings.db.catalogue import Connection
from tidings.db.connection import OPTIONS, configure, conninfo
from tidings.db.install.compatibility import CHECK
from tidings.web import tracing

WAIT_SECONDS = 3


def create_pool(url: str, size: int) -> ConnectionPool[Connection]:
    def check(conn: Connection) -> None:
        try:
            ConnectionPool.check_connection(conn)
        except psycopg.OperationalError:
            pool.check()  # a restart broke the others too, and the pool pauses after each
            raise

    pool: ConnectionPool[Connection] = ConnectionPool(
        conninfo(url, fallback_application_name="tidings serve"),
        kwargs=OPTIONS | {"connect_timeout": WAIT_SECONDS},
        configure=configure,
        min_size=0,
        max_size=size,
        timeout=WAIT_SECONDS,
        # Left to back off, the pool would stay down for minutes after a long outage had ended.
        reconnect_timeout=WAIT_SECONDS,
        check=check,
        open=True,
    )
    return pool


@contextmanager
def transaction() -> Iterator[Connection]:
    """A transaction that acts for `g.actor`. Inside another, it joins that one."""
    if "connection" in g:
        yield g.connection
        return
    pool: ConnectionPool[Connection] = current_app.extensions["pool"]
    actor, trace_id = g.get("actor"), tracing.trace_id()
    with pool.connection() as conn, catalogue.transaction(conn, actor, trace_id, CHECK):
        g.connection = conn
        try:
            yield conn
        finally:
            del g.connection


def call(function: str, arguments: Mapping[str, Any] | None = None) -> Any:
    with transaction() as conn:
        return catalogue.call(conn, function, arguments)
