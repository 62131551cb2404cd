"""RSS, as feedparser reads it."""

import feedparser
import psycopg
import pytest
from psycopg.types.json import Jsonb

from tests.support.hub import START
from tests.support.inbox import deliver_inboxes, post
from tidings.client import Client, Refused

PUBLIC = "/feeds/shop/activity.xml"


@pytest.fixture
def feeds(inboxes, monkeypatch):
    monkeypatch.setenv("TIDINGS_PUBLIC_URL", "https://hub.example.com")
    for category in ("activity", "billing"):
        inboxes.set_category("shop", category, "operational", ["rss"])
        inboxes.subscribe("shop", "alice", category, "rss")
    inboxes.set_public_feed("shop", "activity", True)
    return inboxes


def private(hub, recipient="alice"):
    return f"/feeds/{hub.feed_token('shop', recipient)}.xml"


def read(api, path):
    reply = api.anonymous.get(path)
    feed = feedparser.parse(reply.data, response_headers={"content-type": reply.content_type})
    assert (reply.status_code, feed.version, feed.bozo) == (200, "rss20", False)
    return feed


def titles(api, path):
    return [entry.title for entry in read(api, path).entries]


def test_the_public_feed_holds_only_events_with_no_recipient(feeds, api):
    post(feeds, "for alice")
    post(feeds, "older", "newer", to=None, link="https://shop.example.com/?a=1&b=2")
    feed = read(api, PUBLIC)
    assert [entry.title for entry in feed.entries] == ["newer", "older"]
    assert (feed.feed.title, feed.feed.link) == ("shop: activity", "https://hub.example.com/")
    entry = feed.entries[0]
    assert (entry.link, entry.summary) == ("https://shop.example.com/?a=1&b=2", "About newer")
    assert entry.published_parsed[:5] == START.timetuple()[:5]
    assert titles(api, private(feeds)) == ["for alice"]
    assert feeds.log("recipient", "status", "attempts")[1] == ("feed:activity", "sent", 0)
    assert feeds.lanes() == []


def test_a_feed_that_is_off_is_404_and_takes_no_event(feeds, api, apply_yaml):
    assert api.anonymous.get("/feeds/shop/billing.xml").status_code == 404
    apply_yaml("app: shop\ncategories: {billing: {public_feed: true}, activity: {}}")
    assert titles(api, "/feeds/shop/billing.xml") == []
    assert api.anonymous.get(PUBLIC).status_code == 404
    with pytest.raises(psycopg.Error, match="names no recipients"):
        post(feeds, "x", to=None)


def test_a_null_an_empty_list_or_a_scope_is_never_taken_for_everyone(feeds, api):
    server = api.as_app("shop", "trigger")
    for options in ({"recipients": None}, {"recipients": []}, {"scope": "staff"}):
        with pytest.raises(psycopg.Error, match="names no recipients"):
            feeds.send("shop", "note", data={"title": "x"}, **options)
        event = {"type": "note", "data": {"title": "x"}} | options
        assert server.post("/apps/shop/events", json=event).status_code == 422
    with pytest.raises(Refused, match="names no recipients"):
        Client("shop").send("note", None, {"title": "x"}, connection=feeds.connection)
    with pytest.raises(psycopg.Error, match="names no recipients"):
        feeds.rows(
            "INSERT INTO tidings.event (app, type, recipients, data)"
            " SELECT 'shop', 'note', array_agg(name), %s FROM unnest('{}'::text[]) name",
            {"title": "x"},
        )


def test_every_door_publishes_an_event_that_leaves_recipients_out(feeds, api):
    insert = "INSERT INTO tidings.event (app, type, data) VALUES ('shop', 'note', %s)"
    feeds.rows(insert, {"title": "sql"})
    event = {"type": "note", "data": {"title": "http"}}
    api.as_app("shop", "trigger").post("/apps/shop/events", json=event)
    Client("shop").send("note", data={"title": "client"}, connection=feeds.connection)
    deliver_inboxes(feeds)
    assert titles(api, PUBLIC) == ["client", "http", "sql"]
    assert feeds.check_books() == []


def test_a_private_event_stays_private_when_erasure_leaves_it_no_names(feeds, api):
    feeds.set_category("shop", "activity", "operational", ["email", "rss"], "urgent")
    feeds.set_contact("shop", "alice", "email", "alice@example.com")
    feeds.subscribe("shop", "bob", "activity", "rss")
    steps = [{"channel": "email"}, {"channel": "email", "recipients": ["bob"]}]
    feeds.set_escalation("shop", "activity", Jsonb(steps))
    feeds.send("shop", "note", ["alice"], {"title": "private"})
    feeds.plan_all()
    feeds.erase_recipient("shop", "alice")
    for _ in steps:
        feeds.advance(minutes=16)
        deliver_inboxes(feeds)
    assert titles(api, private(feeds, "bob")) == ["private"]
    assert titles(api, PUBLIC) == []


def test_a_published_event_passes_the_gates(feeds, api):
    post(feeds, "once", "again", to=None, idempotency_key="k")
    post(feeds, "later", to=None, send_at=START.replace(hour=13))
    assert titles(api, PUBLIC) == ["once"]
    feeds.advance(hours=1)
    deliver_inboxes(feeds)
    assert titles(api, PUBLIC) == ["later", "once"]


def test_explain_says_that_an_event_would_be_published(feeds):
    def outcome(**options):
        [row] = feeds.explain("shop", "note", data={"title": "x"}, **options)
        return row.recipient, row.status, row.reason

    assert outcome() == ("feed:activity", "queued", None)
    post(feeds, "x", to=None, idempotency_key="k")
    assert outcome(idempotency_key="k") == ("feed:activity", "discarded", "duplicate")


def test_folded_repeats_are_published_once_with_no_summary(feeds, api):
    feeds.set_folding("shop", "activity", "1 minute")
    post(feeds, "same", "same", to=None)
    feeds.advance(minutes=2)
    deliver_inboxes(feeds)
    assert titles(api, PUBLIC) == ["same"]
    assert feeds.rows("SELECT FROM tidings_private.audit WHERE action LIKE 'event.%'") == []


def test_a_private_feed_follows_the_subscriptions_of_the_moment(feeds, api):
    post(feeds, "note", to=["group:staff"])
    post(feeds, "invoice", event_type="invoice")
    assert titles(api, private(feeds)) == ["invoice", "note"]
    assert titles(api, private(feeds, "bob")) == []
    feeds.unsubscribe("shop", "alice", "billing")
    assert titles(api, private(feeds)) == ["note"]


def test_resetting_the_token_ends_the_old_address_and_keeps_the_guids(feeds, api):
    post(feeds, "note")
    server, path = api.as_app("shop", "contacts"), "/apps/shop/recipients/alice/feed"
    old = server.get(path).json["url"]
    assert old == "https://hub.example.com" + private(feeds)
    guid = read(api, old).entries[0].id
    new = server.post(f"{path}/reset").json["url"]
    assert read(api, new).entries[0].id == guid == feeds.log("message_id")[0]
    assert api.anonymous.get(old).status_code == 404
    assert api.anonymous.get("/feeds/unknown.xml").status_code == 404


@pytest.mark.parametrize(
    ("validator", "condition"), [("ETag", "If-None-Match"), ("Last-Modified", "If-Modified-Since")]
)
def test_a_conditional_get_notices_every_change_even_within_a_second(
    feeds, api, validator, condition
):
    for path, change in (
        (PUBLIC, lambda: post(feeds, "public", to=None)),
        (private(feeds), lambda: post(feeds, "note")),
        (private(feeds), lambda: feeds.unsubscribe("shop", "alice", "activity")),
    ):
        known = {condition: api.anonymous.get(path).headers[validator]}
        unchanged = api.anonymous.get(path, headers=known)
        assert (unchanged.status_code, unchanged.data) == (304, b"")
        change()
        assert api.anonymous.get(path, headers=known).status_code == 200


def test_every_host_name_serves_the_same_bytes(feeds, api):
    post(feeds, "public", to=None)
    one, other = (api.anonymous.get(PUBLIC, base_url=f"http://{host}") for host in ("a", "b:81"))
    assert one.data == other.data and one.headers["ETag"] == other.headers["ETag"]


def test_data_stays_text(feeds, api):
    post(feeds, "<img src=x> & ]]> 你好\x0b\uffff", to=None)
    summary = read(api, PUBLIC).entries[0].summary
    assert summary.startswith("About &lt;img src=x&gt; &amp; ]]&gt; 你好")
