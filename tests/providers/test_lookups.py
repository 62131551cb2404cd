"""Host names, against a resolver that the test plays."""

import asyncio
import socket
import threading
from collections import Counter

import pytest

from tests.support.adapters import make_message, send, send_each, with_adapter
from tests.support.http_server import Fault, LocalServer, Response
from tests.support.webhook_receiver import WEBHOOK_SECRET
from tidings.providers.adapters.smtp import Smtp
from tidings.providers.base import Verdict

CONFIG = {"secret": WEBHOOK_SECRET, "allow_hosts": ["127.0.0.0/8", "::1"]}
MANY = 100  # more than libcurl or the event loop has threads


@pytest.fixture
def asked(monkeypatch):
    """Counts lookups by name. That of dead.test hangs until the test has ended."""
    known = {"good.test": ["127.0.0.1"], "both.test": ["::1", "127.0.0.1"]}
    counts, ended, real = Counter(), threading.Event(), socket.getaddrinfo

    def getaddrinfo(host, *arguments, **options):
        counts[host] += 1
        if host == "dead.test":
            ended.wait()
        if host not in known:
            raise socket.gaierror(socket.EAI_NONAME, "no such name")
        return [info for address in known[host] for info in real(address, *arguments, **options)]

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    yield counts
    ended.set()


def to(server, host, **fields):
    return make_message(server.url.replace("127.0.0.1", host), **fields)


def test_a_dead_name_server_holds_up_no_other_webhook(asked):
    async def use(adapter):
        messages = [to(server, "dead.test", timeout=0.2)] * MANY + [to(server, "good.test")]
        return await asyncio.gather(*map(adapter.send, messages))

    with LocalServer() as server:
        *dead, good = with_adapter("webhook", CONFIG, use)
    assert {(outcome.verdict, outcome.unknown) for outcome in dead} == {(Verdict.TIMEOUT, False)}
    assert (good.verdict, asked) == (Verdict.OK, {"dead.test": 1, "good.test": 1})


def test_a_dead_name_server_holds_up_no_other_mail_server(asked, smtp_server):
    async def use(fallback):
        first = Smtp(smtp_server.config | {"host": "dead.test"})
        calls = [first.send(make_message("a@example.com", timeout=0.2)) for _ in range(MANY)]
        return await asyncio.gather(*calls, fallback.send(make_message("a@example.com")))

    *dead, good = with_adapter("smtp", smtp_server.config | {"host": "good.test"}, use)
    assert {(outcome.verdict, outcome.unknown) for outcome in dead} == {(Verdict.TIMEOUT, False)}
    assert (good.verdict, asked["dead.test"], len(smtp_server.mails)) == (Verdict.OK, 1, 1)


def test_a_name_is_remembered_and_its_next_address_is_tried(asked):
    with LocalServer(Response(headers={"Connection": "close"})) as server:
        outcomes = send_each("webhook", CONFIG, [to(server, "both.test")] * 3)
    assert [outcome.verdict for outcome in outcomes] == [Verdict.OK] * 3
    assert (server.connections, asked) == (3, {"both.test": 1})
    assert server.requests[0].headers["Host"].startswith("both.test:")


def test_a_mail_server_is_tried_at_its_next_address(asked, smtp_server):
    config = smtp_server.config | {"host": "both.test"}
    assert send("smtp", config, make_message("a@example.com")).verdict is Verdict.OK


def test_an_unknown_name_is_asked_for_again(asked):
    with LocalServer() as server:
        outcomes = send_each("webhook", CONFIG, [to(server, "gone.test")] * 2)
    assert {(outcome.verdict, outcome.detail, outcome.unknown) for outcome in outcomes} == {
        (Verdict.NETWORK, "the host name did not resolve", False)
    }
    assert asked == {"gone.test": 2}


def test_the_guard_judges_what_a_name_resolves_to(asked):
    with LocalServer() as server:
        outcome = send("webhook", {"secret": WEBHOOK_SECRET}, to(server, "good.test"))
    assert (outcome.verdict, server.connections) == (Verdict.BLOCKED, 0)


def test_a_call_that_needed_a_lookup_is_still_sent_only_once(asked):
    with LocalServer() as server:
        server.script(Fault.RESET)
        outcome = send("webhook", CONFIG, to(server, "good.test"))
    assert (outcome.verdict, outcome.unknown, len(server.requests)) == (Verdict.NETWORK, True, 1)


@pytest.mark.parametrize("host", ["*", "%2A", "a,b"])
def test_a_name_cannot_give_libcurl_addresses_for_other_hosts(asked, host):
    with LocalServer() as server:
        outcome = send("webhook", CONFIG, to(server, host))
    assert (outcome.verdict is Verdict.OK, asked) == (False, {})
