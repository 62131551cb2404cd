import pytest

from tests.providers.cases.wechat import ACCESS_TOKEN, CASE, error, serve
from tests.support.adapters import make_message, probe, send_each, with_adapter
from tests.support.http_server import LocalServer, Response
from tidings.providers.base import Verdict
from tidings.providers.http import CallFailedError


def call(reply, use):
    with LocalServer(serve) as server:
        server.script(serve, reply)
        return with_adapter("wechat", CASE.config(server.url), use), server.requests[-1]


def test_a_message_carries_its_id_its_link_and_its_variables_with_free_text_shortened():
    with LocalServer(serve) as server:
        CASE.send(server.url, link="https://shop.example/7", data={"order": 7, "item": "茶" * 21})
    assert server.requests[-1].json() == {
        "touser": "follower",
        "template_id": "shipped-1",
        "client_msg_id": "msg_1",
        "url": "https://shop.example/7",
        "data": {"character_string1": {"value": "7"}, "thing2": {"value": "茶" * 19 + "…"}},
    }


def test_a_rejected_access_token_is_replaced_for_the_next_message_and_never_shown():
    with LocalServer(serve) as server:
        server.script(serve, Response(200, {"errcode": 42001, "errmsg": f"{ACCESS_TOKEN} expired"}))
        messages = [make_message("follower", **CASE.message)] * 3
        outcomes = send_each("wechat", CASE.config(server.url), messages)
    assert [outcome.verdict for outcome in outcomes] == [Verdict.REFUSED, Verdict.OK, Verdict.OK]
    assert ACCESS_TOKEN not in outcomes[0].detail
    assert [CASE.is_delivery(r) for r in server.requests] == [False, True, False, True, True]


def test_a_probe_finds_a_wrong_secret_inside_http_200():
    with LocalServer(serve) as server:
        outcome = probe("wechat", CASE.config(server.url) | {"app_secret": "wrong"})
    assert outcome.verdict is Verdict.CONFIGURATION


@pytest.mark.parametrize(
    ("reply", "openid", "verdict"),
    [
        (serve, "follower", Verdict.OK),
        (serve, "former", Verdict.BAD_ADDRESS),
        (error(40003), "malformed", Verdict.BAD_ADDRESS),
        (error(45011), "follower", Verdict.REFUSED),
        (error(48001), "follower", Verdict.CONFIGURATION),
        (Response(200, {}), "follower", Verdict.REFUSED),
    ],
)
def test_checking_a_contact_blames_it_only_on_a_definite_answer(reply, openid, verdict):
    outcome, _ = call(reply, lambda account: account.check_contact(openid))
    assert outcome.verdict is verdict


def test_a_scene_becomes_the_url_of_a_qr_image():
    url, request = call(serve, lambda account: account.scene_qr_url("link_1", 600))
    assert url == "https://mp.weixin.qq.com/cgi-bin/showqrcode?ticket=gQH4%2B8w%3D%3D"
    assert request.json() == {
        "expire_seconds": 600,
        "action_name": "QR_STR_SCENE",
        "action_info": {"scene": {"scene_str": "link_1"}},
    }


def test_a_refused_qr_code_raises_with_the_reason():
    with pytest.raises(CallFailedError) as raised:
        call(error(48001), lambda account: account.scene_qr_url("link_1", 600))
    assert "48001" in raised.value.outcome.detail


@pytest.mark.parametrize(
    ("event_type", "url"), [("tidings.contact_change", "https://hub.example/c"), ("order", None)]
)
def test_only_the_hubs_own_messages_open_a_link_from_their_data(event_type, url):
    with LocalServer(serve) as server:
        data = CASE.message["data"] | {"link": "https://hub.example/c"}
        CASE.send(server.url, type=event_type, data=data)
    assert server.requests[-1].json().get("url") == url
