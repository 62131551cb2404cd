"""An event for a public feed has a row in the log, whatever becomes of it."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.hub import eventually


@pytest.fixture
def blog(shop):
    shop.set_category("shop", "blog", "operational", ["rss"])
    shop.set_event_type("shop", "post", "blog")
    shop.set_public_feed("shop", "blog", True)
    return shop


def outcomes(hub):
    hub.plan_all()
    return hub.log("recipient", "status", "reason")


def test_an_event_whose_feed_is_turned_off_before_planning_is_discarded(blog):
    blog.send("shop", "post")
    blog.set_public_feed("shop", "blog", False)
    assert outcomes(blog) == [("feed:blog", "discarded", "feed_off")]
    blog.set_public_feed("shop", "blog", True)
    blog.send("shop", "post")
    assert outcomes(blog)[1:] == [("feed:blog", "queued", None)]


def test_an_event_that_is_stopped_has_its_reason(blog):
    assert blog.cancel_event("shop", blog.send("shop", "post")) == 1
    for _ in range(2):
        blog.send("shop", "post", idempotency_key="k")
    assert sorted(outcomes(blog)) == [
        ("feed:blog", "discarded", "cancelled"),
        ("feed:blog", "discarded", "duplicate"),
        ("feed:blog", "queued", None),
    ]


def test_an_event_that_could_not_be_planned_can_be_replayed(blog):
    blog.rows("CREATE FUNCTION public.ask(e tidings.event) RETURNS text RETURN 1 / (e.id - e.id)")
    blog.set_filter("shop", "broken", "ask")
    blog.send("shop", "post")
    assert outcomes(blog) == [("feed:blog", "failed", "plan_error")]
    blog.delete_filter("shop", "broken")
    assert blog.replay_failed("shop") == 1
    assert outcomes(blog) == [("feed:blog", "queued", None)]


def test_erasing_both_of_its_recipients_at_once_does_not_publish_an_event(blog):
    blog.send("shop", "post", ["alice", "bob"])
    with blog.connect() as first:
        first.execute("SELECT tidings.erase_recipient('shop', 'alice')")
        blog.erase_recipient("shop", "bob")
    assert (outcomes(blog), blog.rows("SELECT id FROM tidings.event")) == ([], [])


def test_erasing_its_only_default_recipient_does_not_make_a_type_public(blog):
    blog.set_event_type("shop", "draft", "blog", recipients=["alice"])
    blog.erase_recipient("shop", "alice")
    blog.send("shop", "draft")
    assert outcomes(blog) == [("(erased)", "discarded", "unknown_recipient")]
    assert blog.check_books() == []


def test_an_address_that_becomes_theirs_during_an_erasure_does_not_publish_an_event(blog):
    def erase_alice():
        with blog.connect() as connection:
            connection.execute("SELECT tidings.erase_recipient('shop', 'alice')")

    blog.set_category("shop", "blog", "transactional", ["email", "rss"])
    blog.send("shop", "post", ["alice", "email:new@example.com"])
    with ThreadPoolExecutor() as pool, blog.connect() as first:
        first.execute("SELECT tidings.set_recipient('shop', 'alice', locale => 'fr')")
        first.execute("SELECT tidings.set_contact('shop', 'alice', 'email', 'new@example.com')")
        erasure = pool.submit(erase_alice)
        eventually(lambda: blog.value("SELECT count(*) FROM pg_locks WHERE NOT granted"))
    erasure.result()
    assert (outcomes(blog), blog.rows("SELECT id FROM tidings.event")) == ([], [])


@pytest.mark.parametrize("is_planned", [False, True])
def test_a_public_event_outlives_someone_whom_it_excludes(blog, is_planned):
    blog.send("shop", "post", exclude=["alice"])
    if is_planned:
        blog.plan_all()
    blog.erase_recipient("shop", "alice")
    assert outcomes(blog) == [("feed:blog", "queued", None)]
    assert blog.value("SELECT exclude FROM tidings.event") == []


def test_the_books_show_a_published_event_that_has_no_outcome(blog):
    blog.send("shop", "post")
    blog.plan_all()
    assert blog.check_books() == []
    blog.rows("DELETE FROM tidings_private.notification")
    assert blog.rows("SELECT problem FROM tidings.check_books()") == [("the event has no outcome",)]
