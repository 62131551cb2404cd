"""Calls a stage that can run an app's filter or last check, so that one which hangs is ended."""

from contextlib import suppress
from typing import LiteralString

import psycopg

from tidings.worker.database import Database, Row

# The stage catches a timeout in an app's function. One that reaches us ended the hub's own work,
# such as writing down a huge audience, which then gets more time.
SECONDS = (4, 8, 16, 32)


async def call_with_filters(
    database: Database, query: LiteralString, *arguments: object
) -> list[Row]:
    for seconds in SECONDS:
        with suppress(psycopg.errors.QueryCanceled):
            return await database.call(
                "SELECT tidings.limit_filter_time(%s); " + query, seconds, *arguments
            )
    return await database.call(query, *arguments)
