"""The worker's connections. Each call is one statement, and so one transaction."""

import asyncio
import copy
import logging
import os
import socket
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import Any, LiteralString, Protocol

import psycopg
from psycopg_pool import AsyncConnectionPool

from tidings.db.connection import OPTIONS, configure_async, conninfo
from tidings.db.install.compatibility import CHECK, is_too_old
from tidings.db.session import OPENING, standard_settings

log = logging.getLogger(__name__)

LONGEST_CALL_SECONDS = 60
# PostgreSQL sends a call's rows before it commits, so a large reply that a frozen or cut-off worker
# does not read would keep the call's locks.
UNREAD_REPLY_SECONDS = 15

Row = tuple[Any, ...]


class Calls(Protocol):
    async def call(self, query: LiteralString, *arguments: object) -> list[Row]: ...


class Caller(Calls, Protocol):
    """All that rendering and reading views need, so that they also run on a test's connection."""

    async def read_binary(self, query: LiteralString, arguments: Sequence[object]) -> list[Row]: ...


class Database:
    def __init__(self, url: str, connections: int) -> None:
        self._url = conninfo(url, application_name="tidings worker", connect_timeout="5")
        self._pool = AsyncConnectionPool(
            self._url,
            min_size=1,
            max_size=connections,
            open=False,
            timeout=5,
            # Without this, the pool's pauses between attempts grow to minutes.
            reconnect_timeout=4,
            kwargs=OPTIONS,
            configure=configure_async,
        )
        self._on_too_old: Callable[[psycopg.Error], None] | None = None
        self._all_pools = [self._pool]

    def another(self, connections: int) -> "Database":
        """Further connections. If one of either goes silent, all are replaced."""
        other = Database(self._url, connections)
        self._all_pools.append(other._pool)
        other._all_pools = self._all_pools
        return other

    def for_intake(self, on_too_old: Callable[[psycopg.Error], None]) -> "Database":
        """The same connections, on which calls fail once the worker is too old for the schema."""
        checked = copy.copy(self)
        checked._on_too_old = on_too_old
        return checked

    async def open(self) -> None:
        await self._pool.open()

    async def close(self) -> None:
        await self._pool.close(timeout=0.2)

    async def call(self, query: LiteralString, *arguments: object) -> list[Row]:
        try:
            return await self._call(query, arguments)
        except psycopg.errors.SerializationFailure:
            # It waited for a migration. What the worker holds would otherwise wait out its lease.
            return await self._call(query, arguments)

    async def _call(self, query: LiteralString, arguments: Sequence[object]) -> list[Row]:
        """Sent as one message, so a worker that freezes holds no transaction open."""
        check = f"{CHECK}; " if self._on_too_old else ""
        async with self._connection() as connection:
            cursor = psycopg.AsyncClientCursor(connection)
            try:
                await cursor.execute(
                    f"{OPENING}; SET LOCAL tcp_user_timeout = %s; {check}{query}",
                    (UNREAD_REPLY_SECONDS * 1000, *arguments),
                )
            except psycopg.Error as error:
                if self._on_too_old and is_too_old(error):
                    self._on_too_old(error)
                raise
            while cursor.nextset():
                pass
            return await cursor.fetchall()

    async def read_binary(self, query: LiteralString, arguments: Sequence[object]) -> list[Row]:
        """For bytea, which as text takes twice the memory."""
        async with self._connection() as connection:
            async with connection.pipeline():  # so that the transaction never waits for the worker
                await connection.execute("BEGIN ISOLATION LEVEL READ COMMITTED")
                await connection.execute(standard_settings())
                cursor = await connection.execute(query, arguments, binary=True)
                await connection.execute("COMMIT")
            return await cursor.fetchall()

    @asynccontextmanager
    async def _connection(self) -> AsyncIterator[psycopg.AsyncConnection[Row]]:
        async with self._pool.connection() as connection:
            try:
                with _time_limit(connection) as hung_up:
                    yield connection
            except psycopg.OperationalError:
                # The others are likely silent too, and each would take as long to show it.
                if hung_up.is_set():
                    await asyncio.gather(*(p.drain() for p in self._all_pools if not p.closed))
                raise

    async def listen(self, on_notice: Callable[[str], None]) -> None:
        """Runs until cancelled. Notices only shorten a wait, so losing some does no harm."""
        while True:
            try:
                async with await psycopg.AsyncConnection.connect(
                    self._url, **OPTIONS
                ) as connection:
                    with _time_limit(connection):
                        await configure_async(connection)
                        await connection.execute("LISTEN tidings")
                    while True:
                        async for notice in connection.notifies(timeout=LONGEST_CALL_SECONDS):
                            on_notice(notice.payload)
                        with _time_limit(connection):  # only a call shows that it has gone silent
                            await connection.execute("SELECT")
            except psycopg.Error as error:
                log.debug("not listening: %s", describe(error))
            await asyncio.sleep(1)


class FirstChoice:
    """One connection for as many calls as it is free for, since it keeps their plans."""

    def __init__(self, own: Database, others: Database) -> None:
        self._own, self._others = own, others
        self._in_use = asyncio.Lock()

    async def call(self, query: LiteralString, *arguments: object) -> list[Row]:
        if self._in_use.locked():
            return await self._others.call(query, *arguments)
        async with self._in_use:
            return await self._own.call(query, *arguments)


def describe(error: psycopg.Error) -> str:
    """Without the error's detail, which can quote a row."""
    return error.diag.message_primary or str(error).partition("\n")[0]


@contextmanager
def _time_limit(connection: psycopg.AsyncConnection[Row]) -> Iterator[asyncio.Event]:
    """The event is set if the time ran out."""
    hung_up = asyncio.Event()
    loop = asyncio.get_running_loop()
    watchdog = loop.call_later(LONGEST_CALL_SECONDS, _hang_up, connection, hung_up)
    try:
        yield hung_up
    finally:
        watchdog.cancel()


def _hang_up(connection: psycopg.AsyncConnection[Row], hung_up: asyncio.Event) -> None:
    """Makes a call on a connection that has gone silent fail, as a cancel request could not."""
    hung_up.set()
    with suppress(OSError, psycopg.Error), socket.socket(fileno=os.dup(connection.fileno())) as end:
        end.shutdown(socket.SHUT_RDWR)
