"""What libcurl would do by default, and must not."""

import asyncio
import errno
import socket
import subprocess
from selectors import EVENT_WRITE, DefaultSelector
from types import SimpleNamespace

import pytest

from tests.support.adapters import make_message, send, send_each, with_adapter
from tests.support.certificates import Authority
from tests.support.http_server import Fault, LocalServer, Raw, Response
from tests.support.webhook_receiver import WEBHOOK_SECRET
from tidings.providers.base import Verdict
from tidings.providers.http import transfers, transport

CONFIG = {"secret": WEBHOOK_SECRET, "allow_hosts": ["127.0.0.1"]}


@pytest.fixture
def trusted(authority, tmp_path, monkeypatch):
    (tmp_path / "ca.pem").write_text(authority.pem)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    return authority


def test_a_request_is_not_sent_again_when_a_kept_connection_dies():
    with LocalServer() as server:
        server.script(Response(), Fault.RESET)
        outcomes = send_each("webhook", CONFIG, [make_message(server.url)] * 3)
    assert [(outcome.verdict, outcome.unknown) for outcome in outcomes] == [
        (Verdict.OK, False),
        (Verdict.NETWORK, True),
        (Verdict.OK, False),
    ]
    assert len(server.requests) == 3


def test_a_new_socket_with_the_number_of_a_closed_one_is_watched(monkeypatch):
    class Noting(DefaultSelector):
        def register(self, number, events):
            if events == EVENT_WRITE:
                connecting.append(number)
            return super().register(number, events)

    connecting = []
    monkeypatch.setattr(transfers, "DefaultSelector", Noting)
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unheard.getsockname()[1]}/"
        outcomes = send_each("webhook", CONFIG, [make_message(url)] * 5)
    assert [outcome.verdict for outcome in outcomes] == [Verdict.NETWORK] * 5
    assert len(connecting) == 5 > len(set(connecting))


def test_a_login_that_is_refused_is_not_tried_again():
    with LocalServer(Response(401, headers={"WWW-Authenticate": 'Basic realm="a"'})) as server:
        outcome = send("webhook", CONFIG, make_message(server.url.replace("//", "//a:b@")))
    assert (outcome.verdict, outcome.detail) == (Verdict.REFUSED, "HTTP 401")
    assert len(server.requests) == 1


@pytest.mark.parametrize("text", ["a\r\nX-Other: b", "a\nb", "a\0b"])
def test_a_header_cannot_be_broken_open(text):
    with LocalServer() as server:
        outcome = send("webhook", CONFIG, make_message(server.url, id=text))
    assert (outcome.verdict, outcome.unknown) == (Verdict.CONFIGURATION, False)
    assert server.connections == 0


def test_a_large_body_goes_at_once_and_a_path_as_it_was_given():
    with LocalServer() as server:
        outcome = send("webhook", CONFIG, make_message(f"{server.url}/a/../b", body="x" * 2**21))
    [request] = server.requests
    assert (outcome.verdict, request.path) == (Verdict.OK, "/a/../b")
    assert "Expect" not in request.headers


def test_a_private_authority_can_be_trusted(trusted):
    with LocalServer(tls=trusted.server_context()) as server:
        outcomes = send_each("webhook", CONFIG, [make_message(server.url)] * 2)
    assert [outcome.verdict for outcome in outcomes] == [Verdict.OK] * 2
    assert server.connections == 1


def test_a_trusted_certificate_for_another_name_is_refused(trusted):
    with LocalServer(tls=trusted.server_context("example.com")) as server:
        outcome = send("webhook", CONFIG, make_message(server.url))
    assert (outcome.verdict, outcome.unknown, server.requests) == (Verdict.NETWORK, False, [])
    assert "certificate" in outcome.detail


def test_a_cancelled_call_leaves_the_next_one_whole():
    async def use(adapter):
        hanging = asyncio.create_task(adapter.send(make_message(server.url)))
        await asyncio.to_thread(server.wait_for, 1)
        hanging.cancel()
        return await adapter.send(make_message(server.url, id="msg_2"))

    with LocalServer() as server:
        server.script(Fault.HANG)
        assert with_adapter("webhook", CONFIG, use).verdict is Verdict.OK
    assert [request.headers["webhook-id"] for request in server.requests] == ["msg_1", "msg_2"]


@pytest.mark.parametrize(
    "reply",
    [
        b"HTTP/2 500\r\n\r\n",
        b"HTTP/1.1 2000 What\r\n\r\n",
        b"HTTP/1.1 500 a\0b\r\n\r\n",
        b"HTTP/1.1 103 Early Hints\r\n\r\nHTTP/2 500\r\n\r\n",
    ],
)
def test_a_malformed_status_line_is_no_success(reply):
    with LocalServer(Raw(reply)) as server:
        outcome = send("webhook", CONFIG, make_message(server.url))
    assert (outcome.verdict, outcome.unknown) == (Verdict.NETWORK, True)
    assert outcome.detail == "the reply was not HTTP"


def test_only_the_final_reply_counts():
    interim = b"HTTP/1.1 103 Early Hints\r\nRetry-After: 5\r\n\r\n"
    with LocalServer() as server:
        server.script(Raw(interim + b"HTTP/1.1 429\nRetry-After: 7\n\n"), Raw(interim))
        refused, cut_off = send_each("webhook", CONFIG, [make_message(server.url)] * 2)
    assert (refused.detail, refused.retry_after) == ("HTTP 429", 7)
    assert (cut_off.verdict, cut_off.unknown) == (Verdict.NETWORK, True)


def test_a_private_authority_adds_to_the_folder_of_usual_ones(trusted, tmp_path, monkeypatch):
    usual = Authority()
    (tmp_path / "usual").mkdir()
    (tmp_path / "usual" / "ca.pem").write_text(usual.pem)
    subprocess.run(["openssl", "rehash", tmp_path / "usual"], check=True)
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path / "usual"))
    with LocalServer(tls=usual.server_context()) as server:
        assert send("webhook", CONFIG, make_message(server.url)).verdict is Verdict.OK


def test_a_socket_that_cannot_be_made_fails_quietly(monkeypatch, capfd):
    def refuse(*_):
        raise OSError(errno.EAFNOSUPPORT, "as for IPv6 on a host without it")

    monkeypatch.setattr(transport, "socket", SimpleNamespace(socket=refuse))
    with LocalServer() as server:
        outcome = send("webhook", CONFIG, make_message(server.url))
    assert (outcome.verdict, outcome.unknown) == (Verdict.NETWORK, False)
    assert capfd.readouterr().err == ""


def test_a_call_whose_socket_cannot_be_watched_fails_alone(monkeypatch):
    class Full(DefaultSelector):
        def register(self, *arguments):
            if is_full:
                raise OSError(errno.ENOSPC, "no more watches")
            return super().register(*arguments)

    async def use(adapter):
        nonlocal is_full
        failed = await adapter.send(make_message(server.url, timeout=0.2))
        is_full = False
        server.handler = Response()
        return failed, await adapter.send(make_message(server.url))

    is_full = True
    monkeypatch.setattr(transfers, "DefaultSelector", Full)
    with LocalServer(Fault.HANG) as server:
        failed, later = with_adapter("webhook", CONFIG, use)
    assert (failed.verdict, later.verdict) == (Verdict.TIMEOUT, Verdict.OK)


def test_each_call_times_out_by_its_own_limit():
    async def use(adapter):
        patient = asyncio.create_task(adapter.send(make_message(server.url, timeout=600)))
        await asyncio.to_thread(server.wait_for, 1)
        hasty = [await adapter.send(make_message(server.url, timeout=0.05)) for _ in range(2)]
        assert not patient.done()
        await adapter.close()
        return hasty, await patient

    with LocalServer(Fault.HANG) as server:
        hasty, closed = with_adapter("webhook", CONFIG, use)
    assert [outcome.verdict for outcome in hasty] == [Verdict.TIMEOUT] * 2
    assert (closed.verdict, closed.unknown) == (Verdict.NETWORK, True)
