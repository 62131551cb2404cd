import json
from datetime import UTC, datetime
from decimal import Decimal

import orjson
import pytest
from standardwebhooks import WebhookVerificationError

from tests.support.adapters import make_message, send
from tests.support.http_server import Fault, LocalServer, Response
from tidings.providers.adapters.webhook import Webhook
from tidings.providers.base import Verdict

OTHER_SECRET = "whsec_YW5vdGhlciBzZWNyZXQsIGZvciB0ZXN0cyBvbmx5"


@pytest.fixture
def post(webhook_receiver):
    def post(address=webhook_receiver.url, settings=None, **fields):
        config = webhook_receiver.config | (settings or {})
        return send("webhook", config, make_message(address, **fields))

    return post


def test_the_body_is_signed_and_holds_only_what_is_set(webhook_receiver, post):
    moment = datetime(2026, 1, 2, 3, 4, 5, tzinfo=UTC)
    post(created_at=moment, data={"name": "O'Neil & <Co> 你好"}, subject="", link="app://7")
    assert webhook_receiver.payloads() == [
        {
            "type": "order_shipped",
            "timestamp": "2026-01-02T03:04:05Z",
            "data": {"name": "O'Neil & <Co> 你好"},
            "app": "shop",
            "recipient": "alice",
            "body": "It is on its way.",
            "link": "app://7",
        }
    ]
    assert webhook_receiver.requests[0].headers["webhook-id"] == "msg_1"


def test_an_endpoints_own_secret_replaces_the_providers(webhook_receiver, post):
    post(contact_secret=OTHER_SECRET)
    assert len(webhook_receiver.payloads(secret=OTHER_SECRET)) == 1
    with pytest.raises(WebhookVerificationError):
        webhook_receiver.payloads()


def test_during_a_rotation_both_secrets_verify(webhook_receiver, post):
    post(settings={"secret": f"{OTHER_SECRET} {webhook_receiver.secret}\n"})
    assert webhook_receiver.payloads(1) == webhook_receiver.payloads(1, OTHER_SECRET)


@pytest.mark.parametrize("secret", ["correct-horse", "whsec_", " ", "whsec_é"])
def test_a_secret_that_is_not_base64_is_refused(webhook_receiver, post, secret):
    with pytest.raises(ValueError, match="whsec_ followed by base64"):
        Webhook({"secret": secret})
    assert post(contact_secret=secret).verdict is Verdict.BAD_MESSAGE
    assert webhook_receiver.requests == []


def test_numbers_of_any_size_arrive_exactly(webhook_receiver, post):
    exact = {"id": 2**80 + 1, "prices": [Decimal("0.12345678901234567890123456789012")], "ok": True}
    text = b'{"id": %d, "prices": [%b], "ok": true}' % (2**80 + 1, str(exact["prices"][0]).encode())
    post(data=exact)
    post(data=orjson.Fragment(text))
    bodies = [json.loads(r.body, parse_float=Decimal) for r in webhook_receiver.requests]
    assert [body["data"] for body in bodies] == [exact, exact]
    assert bodies[0]["data"]["ok"] is True


def test_a_2xx_is_success_even_if_its_body_never_ends(webhook_receiver, post):
    webhook_receiver.script(Fault.STALL)
    assert post(timeout=0.6).verdict is Verdict.OK


def test_an_endpoints_error_page_is_not_recorded(webhook_receiver, post):
    webhook_receiver.script(lambda request: Response(500, request.body))
    assert post(data={"code": "123456"}).detail == "HTTP 500"


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433", "0x7f.1"])
@pytest.mark.parametrize("allow_hosts", [[], ["hooks.example", "10.0.0.0/8"]])
def test_our_own_receiver_is_blocked_unless_allowed(webhook_receiver, post, host, allow_hosts):
    outcome = post(f"http://{host}:{webhook_receiver.port}", {"allow_hosts": allow_hosts})
    assert (outcome.verdict, webhook_receiver.connections) == (Verdict.BLOCKED, 0)


@pytest.mark.parametrize("entry", ["LocalHost", "127.0.0.1", "127.0.0.0/8"])
def test_a_name_an_address_or_a_network_allows_it(webhook_receiver, post, entry):
    outcome = post(f"http://localhost:{webhook_receiver.port}", {"allow_hosts": [entry]})
    assert outcome.verdict is Verdict.OK


def test_allowing_a_name_does_not_allow_its_address(post):
    assert post(settings={"allow_hosts": ["localhost"]}).verdict is Verdict.BLOCKED


@pytest.mark.parametrize("address", ["hooks.example/a", "ftp://a", "http://", "http://a..b/"])
def test_what_is_not_an_http_url_is_a_bad_address(post, address):
    assert post(address).verdict is Verdict.BAD_ADDRESS


def test_a_proxy_in_the_environment_is_ignored(webhook_receiver, post, monkeypatch):
    with LocalServer() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        post()
    assert (proxy.connections, len(webhook_receiver.requests)) == (0, 1)


def test_a_signed_query_and_a_login_in_the_url_arrive_as_given(webhook_receiver, post):
    target = "/a%2Fb/%7Ec?sp=%2Ftriggers%2Frun&sig=a%2Bb%3D&at=1%3A2"
    post(f"http://shop:p%40ss@127.0.0.1:{webhook_receiver.port}{target}")
    [request] = webhook_receiver.requests
    assert (request.target, request.headers["Authorization"]) == (target, "Basic c2hvcDpwQHNz")


def test_another_script_in_the_url_is_encoded(webhook_receiver, post):
    post(f"{webhook_receiver.url}/é x?q=é#part")
    assert webhook_receiver.requests[0].target == "/%C3%A9%20x?q=%C3%A9"
