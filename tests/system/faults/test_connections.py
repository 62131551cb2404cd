"""One call on a connection that goes silent, with the worker's limits cut short."""

import asyncio
import os
import socket
import sys
from contextlib import closing

import psycopg
import pytest

from tests.support.hub import eventually
from tests.system.faults.proxy import Proxy
from tidings.web.database import create_pool
from tidings.worker.database import Database

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has TCP_USER_TIMEOUT")


@pytest.fixture
def proxy(hub):
    with closing(Proxy(hub.url)) as proxy:
        proxy.last_words = b"last words"
        yield proxy


@pytest.mark.parametrize("method", [Database.call, Database.read_binary])
def test_a_call_that_gets_no_answer_ends_and_the_next_one_works(proxy, monkeypatch, method):
    monkeypatch.setattr("tidings.worker.database.LONGEST_CALL_SECONDS", 0.5)

    async def scenario():
        database = Database(proxy.url, 1)
        await database.open()
        call = asyncio.create_task(method(database, "SELECT %s::text", ["last words"]))
        await asyncio.wait([call], timeout=20)
        assert isinstance(call.exception(), psycopg.OperationalError)
        assert await database.call("SELECT 1") == [(1,)]
        await database.close()

    asyncio.run(scenario())


def test_the_idle_connections_are_replaced_with_one_that_went_silent(proxy, monkeypatch):
    monkeypatch.setattr("tidings.worker.database.LONGEST_CALL_SECONDS", 0.5)

    async def scenario():
        busy = Database(proxy.url, 1)
        idle, _never_opened = busy.another(1), busy.another(1)
        for database in (busy, idle):
            await database.open()
            await database.call("SELECT 1")
        with pytest.raises(psycopg.OperationalError):
            await busy.call("SELECT 'last words'")
        assert await idle.call("SELECT 1") == [(1,)]
        await asyncio.gather(busy.close(), idle.close())

    asyncio.run(scenario())


def test_notices_are_heard_again_after_their_connection_went_silent(hub, proxy, monkeypatch):
    monkeypatch.setattr("tidings.worker.database.LONGEST_CALL_SECONDS", 0.25)
    heard = []

    def hears(word):
        hub.rows("SELECT pg_notify('tidings', %s)", word)
        return word in heard

    async def scenario():
        listening = asyncio.create_task(Database(proxy.url, 1).listen(heard.append))
        await asyncio.to_thread(eventually, lambda: hears("before"))
        proxy.silence()
        await asyncio.to_thread(eventually, lambda: hears("after"))
        listening.cancel()

    asyncio.run(scenario())


@on_linux
def test_a_reply_that_nobody_reads_does_not_keep_its_locks(hub, proxy, monkeypatch):
    monkeypatch.setattr("tidings.worker.database.UNREAD_REPLY_SECONDS", 1)

    def is_locked():
        return not hub.value("SELECT pg_try_advisory_xact_lock_shared(1)")

    async def scenario():
        database = Database(proxy.url, 1)
        await database.open()
        large = "SELECT pg_advisory_xact_lock(1), repeat('last words', 2000000)"
        call = asyncio.create_task(database.call(large))
        await asyncio.to_thread(eventually, is_locked)
        await asyncio.to_thread(eventually, lambda: not is_locked())
        assert not call.done()
        proxy.cut()
        await asyncio.gather(call, return_exceptions=True)
        await database.close()

    asyncio.run(scenario())


@on_linux
def test_the_server_gives_up_on_a_host_that_stops_answering(database_url):
    with (
        create_pool(database_url, 1) as pool,
        pool.connection() as connection,
        socket.socket(fileno=os.dup(connection.fileno())) as end,
    ):
        assert end.getsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT) == 25_000
        assert end.getsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE) == 10
