"""Work must not grow with what it has nothing to do with. `make bench` times the same cases."""

from contextlib import contextmanager

import pytest

from tests.support import growth
from tests.support.pager import Pager
from tests.system.faults.scenario import sized
from tidings.db import catalogue

OLD_ROWS = sized(5000, 200_000)
APPS = sized(12, 200)


@pytest.mark.parametrize("has_statistics", [False, True])
def test_a_bare_address_is_found_without_reading_the_rest_of_its_domain(shop, has_statistics):
    growth.add_codes(shop)
    growth.add_old_codes(shop, OLD_ROWS)
    if has_statistics:
        shop.rows("ANALYZE tidings_private.notification")
    growth.send_codes(shop, 10)
    shop.plan()
    growth.send_codes(shop, 5)
    with growth.counting(shop) as work:
        shop.plan()
        searched = shop.search_notifications("email:u1@example.com")
        listed = shop.notifications("shop", "email:u1@example.com")
    assert work.rows < OLD_ROWS / 3
    assert [n.reason for n in searched] == [n.reason for n in listed] == [None, "superseded"]
    assert (len(shop.log(reason="superseded")), shop.value(growth.UNSETTLED)) == (5, 10)


def test_escalations_climb_and_end_together(shop):
    count = sized(30, 250)
    growth.start_escalations(shop, count)
    statements = (
        "SELECT count(*), count(DISTINCT xmin || ' ' || cmin) FROM tidings_private.notification"
        " WHERE channel = 'sms' AND status = %s"
    )
    growth.climb(shop)
    assert shop.rows(statements, "queued") == [(count, 1)]
    shop.pretend()
    shop.advance(minutes=15)
    growth.climb(shop)
    ended = "SELECT count(*), count(DISTINCT xmin || ' ' || cmin) FROM tidings_private.chain"
    assert shop.rows(f"{ended} WHERE status = 'unanswered'") == [(count, 1)]


def test_a_locked_message_holds_up_no_other_in_the_climb_and_follows_later(shop):
    pager = Pager(shop)
    for name in ("ann", "ben"):
        pager.responder(name, "telegram", "sms")
    pager.alert("ann", "ben")
    pager.alert("ben")
    shop.plan_all()
    with shop.connect() as caller:
        caller.execute(
            "SELECT FROM tidings_private.notification"
            " WHERE recipient = 'ann' AND channel = 'sms' FOR UPDATE"
        )
        shop.rows("SET lock_timeout = '5s'")
        failed = pager.sent("bad_message")  # so the second step comes early
        assert [call for call in failed if "sms" in call] == ["ben sms"] * 2
    assert pager.sent() == ["ann sms"]


@contextmanager
def calls_made(monkeypatch):
    made, call = [], catalogue.call
    with monkeypatch.context() as patch:
        patch.setattr(catalogue, "call", lambda *given: made.append(given[1]) or call(*given))
        yield made


def test_no_console_page_makes_more_calls_for_more_apps(shop, api, monkeypatch):
    client = growth.signed_in(shop, api.app)

    def calls(page):
        with calls_made(monkeypatch) as made:
            assert client.get(f"/console{page}").status_code == 200
        return made

    growth.add_apps(shop, 1, APPS)
    before = {page: calls(page) for page in growth.CONSOLE_PAGES}
    growth.add_apps(shop, APPS + 1, APPS + sized(2, 1800))
    assert all(before.values())
    assert {page: calls(page) for page in growth.CONSOLE_PAGES} == before

    first = client.get("/console/templates").text
    after = first.partition('href="?after=')[2].partition('"')[0]
    second = client.get(f"/console/templates?after={after}").text
    assert first.count('class="lead"') == 50 and "/app1/templates/t1" in first
    assert 'class="lead"' in second and "/app1/templates/" not in second
    assert client.get("/console/templates?app=app2").text.count('class="lead"') == 5


def test_an_apps_unreachable_responders_cost_nothing_for_other_apps(shop):
    def rows_read():
        with growth.counting(shop) as work:
            assert len(shop.unreachable("app1")) == 5
        return work.rows

    growth.add_apps(shop, 1, 1)
    shop.edit_provider("mail", {"enabled": False})
    alone = rows_read()
    growth.add_apps(shop, 2, APPS)
    assert rows_read() < 3 * alone
    assert len(shop.search_unreachable(20)) == 20
