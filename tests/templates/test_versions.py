from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from tidings import catalogue

LAYOUT = "<main>{{ content }}</main>"


def history(shop):
    rows = shop("template_versions", type="shipped")
    return [(row["version"], row["template"]["body"], row["restores"]) for row in rows]


def test_every_change_is_a_version_and_a_repeat_is_not(shop):
    assert [shop.save(body) for body in ("a", "b", "b", "a")] == [1, 2, 2, 3]
    assert history(shop) == [(3, "a", None), (2, "b", None), (1, "a", None)]


def test_a_rollback_is_one_audited_step_that_loses_nothing(shop):
    for body in "abc":
        shop.save(body)
    assert shop("rollback_template", type="shipped") == 4
    assert shop.variant()["body"] == "b"
    assert shop("rollback_template", type="shipped", version=1) == 5
    assert history(shop)[:3] == [(5, "a", 1), (4, "b", 2), (3, "c", None)]
    audited = (
        "SELECT detail FROM tidings.audit_log WHERE action = 'template.rolled_back' ORDER BY id"
    )
    assert shop.conn.execute(audited).fetchall() == [
        ({"version": 4, "restores": 2},),
        ({"version": 5, "restores": 1},),
    ]


def test_a_rollback_needs_a_version_to_go_to(shop):
    for _ in range(2):
        with pytest.raises(psycopg.Error, match="no earlier version"):
            shop("rollback_template", type="shipped")
        shop.save("a")
    with pytest.raises(psycopg.Error, match="no version 9"):
        shop("rollback_template", type="shipped", version=9)


def test_a_layout_and_a_sender_reach_every_email_but_not_a_pinned_one(shop):
    shop.save("a")
    pinned = shop.current()
    shop("set_layout", layout=LAYOUT)
    shop("set_sender", sender="Shop <shop@example.com>")

    def dress(template_id, channel="email"):
        row = shop.variant(channel, template_id=template_id)
        return row["layout"], row["sender"]

    dressed = (LAYOUT, "Shop <shop@example.com>")
    assert dress(shop.current()) == dress(shop.current("letter")) == dressed
    assert dress(pinned) == dress(shop.current(), "sms") == (None, None)
    assert history(shop) == [(1, "a", None)]

    shop.save("b")
    shop("rollback_template", type="shipped")
    assert dress(shop.current()) == dressed
    shop("set_layout", layout=None)
    assert dress(shop.current()) == dress(shop.current("letter")) == (None, dressed[1])


def test_sql_refuses_a_layout_without_content_and_a_bad_sender(shop):
    with pytest.raises(psycopg.Error, match="layout_prints_content"):
        shop("set_layout", layout="<p>{{ contents }}</p>")
    for sender in ("Shop", "", "a@example.com, b@example.com", "A\r\nBcc: x <a@example.com>"):
        with pytest.raises(psycopg.Error, match="the sender must be one address"):
            shop("set_sender", sender=sender)


def test_racing_saves_and_layouts_lose_nothing(shop, database_url):
    def change(worker):
        with catalogue.connect(database_url) as conn:
            for turn in range(5):
                text = f"{worker}.{turn}"
                template = {"type": "shipped", "template": {"body": text}}
                catalogue.call(conn, "set_template", {"app": "shop", **template})
                catalogue.call(conn, "set_layout", {"app": "shop", "layout": LAYOUT + text})

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(change, range(4)))
    versions = history(shop)
    assert [version for version, *_ in versions] == list(range(20, 0, -1))
    assert shop.variant()["body"] == versions[0][1]
    assert shop.variant()["layout"] == shop("email_settings")[0]["layout"]
