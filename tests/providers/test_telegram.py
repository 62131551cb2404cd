import pytest

from tests.providers.cases.telegram import CASE, KEY, TOKEN, error, serve
from tests.support.adapters import with_adapter
from tests.support.http_server import Fault, LocalServer
from tidings.providers.adapters.telegram import Telegram
from tidings.providers.base import Verdict


def test_an_acknowledge_token_becomes_a_button_in_place_of_the_link():
    with LocalServer(serve) as server:
        CASE.send(server.url, acknowledge_token="t" * 60, acknowledge_url="https://hub.example/a")
    body = server.requests[0].json()
    button = {"text": "Acknowledge", "callback_data": "ack:" + "t" * 60}
    assert body["reply_markup"] == {"inline_keyboard": [[button]]}
    assert "hub.example" not in body["text"]


def test_the_wait_in_a_flood_reply_is_passed_on():
    with LocalServer(error(429, "Too Many Requests", retry_after=31)) as server:
        assert CASE.send(server.url).retry_after == 31


def test_a_group_that_became_a_supergroup_gets_the_message_there():
    with LocalServer(serve) as server:
        server.script(error(400, "Bad Request: group chat was upgraded", migrate_to_chat_id=-1009))
        assert CASE.send(server.url).verdict is Verdict.OK
    assert [request.json()["chat_id"] for request in server.requests] == ["4242", -1009]


@pytest.mark.parametrize(
    ("reply", "verdict"),
    [
        (serve, Verdict.OK),
        (error(400, "Bad Request: chat not found"), Verdict.BAD_ADDRESS),
        (error(401, f"Unauthorized {TOKEN}"), Verdict.CONFIGURATION),
        (error(502, "Bad Gateway"), Verdict.REFUSED),
        (Fault.RESET, Verdict.NETWORK),
    ],
)
def test_checking_a_contact_blames_it_only_on_a_definite_answer(reply, verdict):
    with LocalServer(reply) as server:
        config = CASE.config(server.url)
        outcome = with_adapter("telegram", config, lambda bot: bot.check_contact("4242"))
    assert outcome.verdict is verdict and KEY not in (outcome.detail or "")
    assert [request.path for request in server.requests] == [f"/bot{TOKEN}/getChat"]


@pytest.mark.parametrize("setting", ["bot_token", "webhook_secret"])
def test_a_malformed_credential_is_named_but_not_shown(setting):
    with pytest.raises(ValueError, match=setting) as raised:
        Telegram({"bot_token": TOKEN, setting: "not/valid"})
    assert "not/valid" not in str(raised.value)
