"""Clients that stall, trickle, never read or send too much, against the real server."""

import json
import select
import socket
import subprocess
from contextlib import suppress

import httpx
import pytest
import requests

from tests.support.campaigns import send_campaign
from tests.support.hub import eventually
from tests.support.server import reply_on, serving
from tests.system.faults.scenario import sized

EVENTS = "/api/v1/apps/shop/events"
EVENT = {"type": "update", "recipients": ["alice"]}
MB = 1024 * 1024
SCRIPT = b"GET /inbox.js HTTP/1.1\r\nHost: hub\r\n\r\n"


def post(path, *headers):
    return "\r\n".join([f"POST {path} HTTP/1.1", "Host: hub", *headers, "", ""]).encode()


STALLS = {
    "silent": b"",
    "headers": b"POST /console/sign-in HTTP/1.1\r\nHost: hub\r\nX-Half: ",
    "body": post("/receipts/mail", "Content-Length: 1000") + b"{",
    "chunks": post("/receipts/mail", "Transfer-Encoding: chunked") + b"1\r\n{\r\n",
    "expected": post("/receipts/mail", "Content-Length: 1000", "Expect: 100-continue"),
    "refused": post("/receipts/mail", "Content-Length: 99999999"),
    "idle": SCRIPT,
}


@pytest.fixture
def token(shop):
    return shop.create_token("shop", ["trigger"])[0].token


def is_closed(client):
    """Without reading, which would be progress."""
    watcher = select.poll()
    watcher.register(client, select.POLLRDHUP)
    return bool(watcher.poll(0))


def test_stalled_clients_hold_up_nobody(shop, token, login, tmp_path):
    with (tmp_path / "log").open("w") as log, serving(login("tidings_api"), log=log) as server:
        for kind, start in STALLS.items():
            for _ in range(sized(120 if kind == "body" else 70, 1500)):
                server.connect(start)
        server.connect(b"GET /unsubscribe/secret\x01 HTTP/1.1\r\n\r\n")
        server.http.headers["Authorization"] = f"Bearer {token}"
        for _ in range(5):
            assert server.http.post(EVENTS, json=EVENT).status_code == 202
        assert server.http.get("/readyz").status_code == 200
    assert (tmp_path / "log").read_text() == ""


def test_clients_that_take_too_long_are_dropped_and_one_that_keeps_up_is_not(shop, token, login):
    url, body = login("tidings_api"), json.dumps(EVENT).encode().ljust(MB)
    limits = {"PATIENCE_SECONDS": 1, "SLOWEST_BYTES_A_SECOND": 30_000}
    with serving(url, "--workers=1", "--threads=1", **limits) as server:
        slow = server.connect(
            post(EVENTS, f"Authorization: Bearer {token}", f"Content-Length: {MB}") + body[:-1]
        )
        stalled = [server.connect(start) for start in STALLS.values()]
        trickling = [server.connect(STALLS["headers"]), server.connect(STALLS["body"])]
        trickling.append(server.connect(SCRIPT * 400))  # and never reads the 10 MB of replies

        def all_are_dropped():
            for client in trickling:
                with suppress(OSError):
                    client.send(b"x")
            for client in stalled:  # the end of a connection comes behind its reply
                if select.select([client], [], [], 0)[0]:
                    with suppress(OSError):
                        client.recv(MB)
            return all(map(is_closed, stalled + trickling))

        eventually(all_are_dropped, 15)  # before the trickle has filled the body
        slow.sendall(body[-1:])
        assert reply_on(slow).status == 202


def test_when_room_runs_out_the_longest_silent_client_goes(shop, token, login):
    limits = {"MOST_CONNECTIONS": 20, "MOST_BYTES": 3 * MB}
    with serving(login("tidings_api"), "--workers=1", "--threads=1", **limits) as server:
        server.http.headers["Authorization"] = f"Bearer {token}"
        start = post(EVENTS, f"Content-Length: {2 * MB}") + b" " * MB
        large = [server.connect(start) for _ in range(5)]
        eventually(lambda: sum(map(is_closed, large)) >= 3)
        many = [server.connect(STALLS["body"]) for _ in range(60)]
        eventually(lambda: all(map(is_closed, large + many[:30])))
        assert server.http.post(EVENTS, json=EVENT).status_code == 202
        assert not is_closed(many[-1])


def test_an_oversize_body_gets_a_413_that_clients_can_read(shop, token, login, tmp_path):
    with serving(login("tidings_api"), "--workers=1") as server:
        server.http.headers["Authorization"] = f"Bearer {token}"
        limits = {
            EVENTS: 15 * MB,
            "/api/v1/apps/shop/recipients/import": MB,
            "/receipts/mail": MB,
            "/unsubscribe/x": MB,
            "/console/sign-in": MB,
            "/console/mute": 4 * MB,
            "/nowhere": MB,
        }
        for path, limit in limits.items():
            for body in (b" " * (limit + 1), iter([b" " * limit, b" "])):
                assert server.http.post(path, content=body).status_code == 413, path
        full = json.dumps(EVENT).encode().ljust(15 * MB)
        for body in (full, iter([full])):
            assert server.http.post(EVENTS, content=body).status_code == 202

        huge = tmp_path / "huge"
        huge.write_bytes(b" " * 30 * MB)
        with requests.Session() as session:
            session.trust_env = False
            for body in (huge.read_bytes(), iter([huge.read_bytes()])):
                assert session.post(server.url + EVENTS, body).json()["code"] == "too_large"
        for header in ("Expect:", "Expect: 100-continue", "Transfer-Encoding: chunked"):
            curl = ["curl", "-sS", "--noproxy", "*", "-H", header, "--data-binary", f"@{huge}"]
            printed = subprocess.check_output([*curl, server.url + EVENTS])
            assert "15,728,640 bytes" in json.loads(printed)["detail"]

        asking = server.connect(post(EVENTS, "Content-Length: 99999999", "Expect: 100-continue"))
        assert asking.recv(12) == b"HTTP/1.1 413"


def test_a_stopping_server_finishes_the_requests_that_have_begun(shop, token, login):
    body = json.dumps(EVENT).encode()
    head = [f"Authorization: Bearer {token}", f"Content-Length: {len(body)}"]
    with serving(login("tidings_api"), "--workers=1") as server:
        idle = server.connect()
        begun = server.connect(post(EVENTS, *head, "Expect: 100-continue"))
        assert begun.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
        server.process.terminate()
        eventually(lambda: is_closed(idle))
        begun.sendall(body)
        begun.shutdown(socket.SHUT_WR)
        reply = reply_on(begun)
        assert (reply.status, reply.headers["Connection"]) == (202, "close")
        assert server.process.wait(30) == 0


def test_requests_reach_the_application_as_ordinary_clients_spell_them(shop, login):
    token = shop.create_token("shop", ["trigger", "query", "contacts"])[0].token
    head = f"HTTP/1.1\r\nHost: hub\r\nAuthorization: Bearer {token}\r\n"
    body = json.dumps(EVENT | {"recipients": ["a/josé"]})
    shop.set_contact("shop", "a/josé", "email", "jose@example.com")
    with serving(login("tidings_api"), "--workers=1", "--trusted-proxy=192.0.2.0/24") as server:

        def ask(line, rest="\r\n"):
            return json.load(reply_on(server.connect(f"{line} {head}{rest}".encode())))

        upgrade = "Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\n"  # as Java's client asks
        assert ask(f"POST {EVENTS}", f"{upgrade}Content-Length: {len(body)}\r\n\r\n{body}")["id"]
        shop.plan_all()
        assert ask("GET /api/v1/apps/shop/recipients/a%2Fjos%C3%A9/contacts")["items"]
        assert ask("GET /api/v1/apps/shop/notifications?recipient=a/josé")["items"]  # as curl does

        def status(client):
            forwarded = {"X-Forwarded-For": f"{client}, 192.0.2.9"}
            return server.http.get("/unsubscribe/a", headers=forwarded).status_code

        assert 429 in (status("203.0.113.1") for _ in range(5000))
        assert [status("203.0.113.2") for _ in range(20)] == [404] * 20


@pytest.mark.parametrize("ending", sized(["whole"], ["whole", "broken"]))
def test_a_report_is_sent_while_it_is_read_and_one_that_fails_never_looks_whole(
    offers, login, ending
):
    offers.rows(
        "INSERT INTO tidings_private.recipient (directory, external_id)"
        " SELECT r.directory, 'p' || n FROM tidings_private.recipient r, generate_series(1, 4999) n"
        " WHERE r.external_id = 'bob'"
    )
    campaign = send_campaign(offers)
    offers.plan_all()
    token = offers.create_operator_token("second")[0].token
    pause = "PERFORM pg_advisory_xact_lock(1) WHERE after > 0"  # before the second piece
    report = offers.value("SELECT pg_get_functiondef('tidings.campaign_report'::regproc)")
    offers.rows(report.replace("BEGIN", f"BEGIN {pause};", 1))
    offers.rows("SELECT pg_advisory_lock(1)")
    with serving(login("tidings_api"), "--workers=1", log=subprocess.DEVNULL) as server:
        server.http.headers["Authorization"] = f"Bearer {token}"
        with server.http.stream("GET", f"/api/v1/campaigns/{campaign}/report.csv") as reply:
            lines = reply.iter_lines()
            assert "recipient" in next(lines)
            if ending == "whole":
                offers.rows("SELECT pg_advisory_unlock(1)")
                assert len(list(lines)) == 5001
            else:
                with pytest.raises(httpx.TransportError):
                    list(lines)
        assert server.http.get("/readyz").status_code == 200
