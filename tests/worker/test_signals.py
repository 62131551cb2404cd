"""What a real worker says of itself."""

import asyncio
import json
import logging
from types import SimpleNamespace
from unittest.mock import Mock
from urllib.request import urlopen

from tests.support.hub import eventually
from tidings.dev.ports import free_port
from tidings.signing import credentials
from tidings.worker import heartbeat
from tidings.worker.database import Database
from tidings.worker.logs import _Formatter


def test_a_worker_announces_itself_answers_probes_and_logs_nothing_private(shop, login, tmp_path):
    port, closed = free_port(), free_port()
    account = {"host": "127.0.0.1", "port": closed, "from": "shop@example.com"}
    shop.add_provider("mail", "smtp", account | {"username": "u", "password": "hunter2"})
    shop.set_provider("hook", "webhook", {"secret": "env:TIDINGS_CREDENTIAL_ABSENT"})
    shop.send("shop", "order_shipped", ["alice"], {"order_id": "X-4711"}, trace_id="trace-1")
    options = ["--live-port", str(port), "--log-format", "json", "--log-level", "debug"]
    log = tmp_path / "log"
    with log.open("w") as stream:
        worker = shop.start_worker(*options, url=login("tidings_worker"), stderr=stream)

    [seen] = eventually(shop.workers)
    assert (seen.key_id, seen.serves) == (credentials.key_id(), ["mail"])
    assert "TIDINGS_CREDENTIAL_ABSENT" in seen.cannot_serve["hook"]
    with urlopen(f"http://127.0.0.1:{port}/livez") as reply:
        assert json.load(reply) == {"status": "alive"}
    eventually(lambda: shop.rows("TABLE tidings.attempt_log"))
    worker.terminate()
    assert worker.wait() == 0
    output = log.read_text()

    lines = [json.loads(line) for line in output.splitlines()]
    assert "serving email (mail), inbox, rss" in [line["message"] for line in lines]
    assert ("not sent: network", "trace-1") in [(x["message"], x.get("trace_id")) for x in lines]
    assert not any(private in output for private in ("alice", "X-4711", "hunter2"))
    assert shop.workers() == []


def test_a_heartbeat_opens_an_account_only_when_it_has_changed(shop, login, monkeypatch):
    opened = Mock(wraps=heartbeat.open_account)
    monkeypatch.setattr(heartbeat, "open_account", opened)

    async def run():
        database = Database(login("tidings_worker"), 1)
        await database.open()
        pulse = heartbeat.Heartbeat(database, SimpleNamespace(failing_steps=[]))

        async def beat():
            opened.reset_mock()
            await pulse.beat()
            [seen] = shop.workers()
            return opened.call_count, seen.serves, list(seen.cannot_serve)

        try:
            assert await beat() == (1, ["mail"], [])
            assert await beat() == (0, ["mail"], [])
            shop.set_provider("hook", "webhook", {"secret": "env:TIDINGS_CREDENTIAL_ABSENT"})
            assert await beat() == (1, ["mail"], ["hook"])
            assert await beat() == (0, ["mail"], ["hook"])
            shop.add_provider("hook", "webhook", {"secret": "whsec_" + "a" * 32})
            assert await beat() == (1, ["mail", "hook"], [])
            shop.edit_provider("mail", {"enabled": False})
            assert await beat() == (0, ["hook"], [])
            shop.edit_provider("hook", {"enabled": False})
            shop.delete_provider("hook")
            shop.set_provider("hook", "webhook", {"secret": "env:TIDINGS_CREDENTIAL_ABSENT"})
            assert await beat() == (1, [], ["hook"])
        finally:
            await database.close()

    asyncio.run(run())


def test_a_librarys_words_and_a_line_break_stay_out_of_the_log():
    text = _Formatter(as_json=False).format
    foreign = {"name": "aiohttp.client", "levelname": "ERROR", "msg": "POST /bot123:token failed"}
    assert "token" not in text(logging.makeLogRecord(foreign))
    own = {"name": "tidings.worker", "levelname": "INFO", "msg": "a\nb", "fields": {"x": "c\nd"}}
    assert text(logging.makeLogRecord(own)).endswith('INFO a b x="c\\nd"')
