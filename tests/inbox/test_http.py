"""The inbox's endpoints, for an app's server and for a browser."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from urllib.request import Request, urlopen

import pytest

from tests.support.inbox import post
from tidings.errors import UserError
from tidings.web.api import inbox_poller

OWN = "/apps/shop/inbox"
ALICES = "/apps/shop/recipients/alice/inbox"
SHOP = "https://shop.example.com"


@pytest.fixture
def alice(inboxes, api):
    reply = api.as_app("shop", "contacts").post(f"{ALICES}/token")
    assert reply.status_code == 201
    return api.with_token(reply.json["token"])


def pages(client, path):
    while path:
        page = client.get(path).json
        yield [entry["seq"] for entry in page["items"]]
        path = page["next"]


def test_the_apps_server_pages_both_ways_and_marks(inboxes, api):
    post(inboxes, *"abcde")
    server = api.as_app("shop", "query", "contacts")
    assert list(pages(server, f"{ALICES}?max=2")) == [[1, 2], [3, 4], [5]]
    assert list(pages(server, f"{ALICES}?max=2&newest_first=true")) == [[5, 4], [3, 2], [1]]
    assert list(pages(server, f"{ALICES}?max=2&before=4")) == [[3, 2], [1]]
    assert server.post(f"{ALICES}/read", json={"up_to": 3}).json == {"unread": 2}
    assert server.post(f"{ALICES}/1/unread").json == {"unread": 3}
    assert server.post(f"{ALICES}/9/read").status_code == 404
    assert server.get(f"{ALICES}/count").json == {"unread": 3}


def test_a_token_opens_one_inbox_of_one_app_for_an_hour(inboxes, alice):
    inboxes.set_app("bank", directory="shop")
    post(inboxes, "for alice")
    post(inboxes, "for bob", to=["bob"])
    assert [entry["subject"] for entry in alice.get(OWN).json["items"]] == ["for alice"]
    assert alice.get(f"{OWN}?recipient=bob").status_code == 422
    assert alice.post(f"{OWN}/1/read", json={"recipient": "bob"}).status_code == 422
    for path in ("/apps/bank/inbox", ALICES, "/apps/shop/notifications"):
        assert alice.get(path).status_code == 401
    inboxes.advance(minutes=59)
    assert alice.post(f"{OWN}/1/read").json == {"unread": 0}
    inboxes.advance(minutes=1)
    assert alice.get(OWN).status_code == 401
    inboxes.plan_all()
    assert inboxes.rows("TABLE tidings_private.inbox_token") == []


def test_an_expired_cursor_is_410(inboxes, api):
    post(inboxes, "a", "b")
    inboxes.advance(days=31)
    inboxes.plan_all()
    token = inboxes.create_inbox_token("shop", "alice")[0].token
    reply = api.with_token(token).get(f"{OWN}/changes?after=1")
    assert (reply.status_code, reply.json["code"]) == (410, "cursor_expired")


def test_only_listed_origins_get_cors_and_only_on_the_browsers_endpoints(api, alice, apply_yaml):
    apply_yaml("app: shop\ninbox_origins: ['https://Shop.example.com:443/']")

    def allowed(client, method, path, origin):
        reply = client.open(f"/api/v1{path}", method=method, headers={"Origin": origin})
        return reply.headers.get("Access-Control-Allow-Origin")

    assert allowed(alice, "GET", OWN, SHOP) == SHOP
    assert allowed(api.anonymous, "OPTIONS", f"{OWN}/1/read", SHOP) == SHOP
    assert allowed(api.anonymous, "GET", OWN, SHOP) == SHOP
    assert allowed(alice, "GET", OWN, SHOP + ".example.net") is None
    assert allowed(api.anonymous, "OPTIONS", "/apps/bank/inbox", SHOP) is None
    assert allowed(api.anonymous, "OPTIONS", ALICES, SHOP) is None
    for wrong in ("*", "shop.example.com", f"{SHOP}/account"):
        with pytest.raises(UserError, match="is not an origin"):
            apply_yaml(f"app: shop\ninbox_origins: ['{wrong}']")


def test_changes_resume_from_a_seq_in_pages(inboxes, alice):
    post(inboxes, "seen")
    start = alice.get(f"{OWN}/changes").json
    assert (start["items"], start["last_seq"], start["unread"]) == ([], 1, 1)
    post(inboxes, *["missed"] * 101)
    first = alice.get(f"{OWN}/changes?after=1&version={start['version']}").json
    second = alice.get(f"{OWN}/changes?after={first['last_seq']}&version={first['version']}").json
    assert [entry["seq"] for entry in first["items"] + second["items"]] == list(range(2, 103))


def test_a_page_that_cannot_be_kept_waiting_is_told_to_poll(api, alice, monkeypatch):
    monkeypatch.setattr(inbox_poller, "MOST_WAITING", 0)
    inbox_poller.InboxPoller(api.app, 1, lambda: True)
    version = alice.get(f"{OWN}/changes").json["version"]
    assert alice.get(f"{OWN}/changes?version={version}").json["retry_after"] == 3


def test_waiting_pages_hold_no_connection_and_no_working_thread(inboxes, login):
    names = [f"u{n}" for n in range(12)]
    for name in names:
        inboxes.add_member("shop", "crowd", name)
    inboxes.plan_all()  # the first tick starts retention, which changes every version
    tokens = [inboxes.create_inbox_token("shop", name)[0].token for name in names]
    serve = ["-m", "tidings", "serve", "--port=0", "--workers=1", "--threads=1", "--connections=1"]
    environment = os.environ | {"TIDINGS_DATABASE_URL": login("tidings_api")}

    def get(token, path):
        headers = {"Authorization": f"Bearer {token}"}
        with urlopen(Request(f"{origin}/api/v1{OWN}{path}", headers=headers), timeout=20) as reply:
            return json.load(reply)

    with (
        subprocess.Popen(
            [sys.executable, *serve], env=environment, stdout=subprocess.PIPE
        ) as server,
        ThreadPoolExecutor(len(names)) as pool,
    ):
        try:
            origin = server.stdout.readline().split()[-1].decode()
            version = get(tokens[0], "/changes")["version"]
            waiting = [pool.submit(get, t, f"/changes?after=0&version={version}") for t in tokens]
            for token in tokens:
                assert get(token, "/count") == {"unread": 0}
            assert not any(page.done() for page in waiting)
            post(inboxes, "Hi", to=["group:crowd"])
            assert [page.result()["items"][0]["subject"] for page in waiting] == ["Hi"] * 12
        finally:
            server.terminate()
