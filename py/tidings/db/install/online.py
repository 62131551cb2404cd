"""Run the online migrations, which need one server session for many transactions."""

import selectors
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import psycopg
from psycopg.errors import error_from_result
from psycopg.pq import ExecStatus
from psycopg.pq.abc import PGconn


def run_online(connection: psycopg.Connection[Any], queries: Iterable[str]) -> None:
    """Does what psql's \\gexec does. The connection is fit only for closing afterwards.

    PgBouncer hands a server session on when the server answers a Sync message, and a pipeline
    sends one only when told to. So the session's settings and lock last, and reach no other client.
    """
    pgconn = connection.pgconn
    pgconn.enter_pipeline_mode()
    try:
        for query in queries:
            for statement in _commit(pgconn, query.encode()):
                _commit(pgconn, statement)
    except KeyboardInterrupt:
        with suppress(psycopg.Error):
            connection.cancel_safe()
        raise
    finally:
        connection.close()


def _commit(pgconn: PGconn, statement: bytes) -> list[bytes]:
    column = _execute(pgconn, statement)
    _execute(pgconn, b"BEGIN")  # or the server logs that COMMIT has no transaction to end
    _execute(pgconn, b"COMMIT")
    return column


def _execute(pgconn: PGconn, statement: bytes) -> list[bytes]:
    """The first column of the statement's rows."""
    pgconn.send_query_params(statement, None)
    pgconn.send_flush_request()
    with selectors.DefaultSelector() as selector:
        selector.register(pgconn.socket, selectors.EVENT_READ | selectors.EVENT_WRITE)
        while pgconn.flush():
            selector.select()
            pgconn.consume_input()
        selector.modify(pgconn.socket, selectors.EVENT_READ)
        while pgconn.is_busy():
            selector.select()
            pgconn.consume_input()
    result = pgconn.get_result()
    assert result is not None
    if result.status == ExecStatus.FATAL_ERROR:
        raise error_from_result(result)
    pgconn.get_result()  # the None that ends each statement's results
    return [result.get_value(row, 0) or b"" for row in range(result.ntuples)]
