"""Whom a segment selects."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from tests.support.campaigns import progress, send_campaign
from tests.support.hub import eventually
from tidings.admin.campaigns import SELECTORS
from tidings.admin.conditions import compile_condition
from tidings.worker import watcher
from tidings.worker.database import Database


def selected(hub, segment):
    if isinstance(segment, str):
        segment = compile_condition(segment, SELECTORS)
    campaign = send_campaign(hub, segment=segment)
    while hub.tick() or hub.read_campaign_views():
        pass
    names = [row.recipient for row in hub.campaign_report(campaign)]
    hub.cancel_campaign(campaign)
    assert progress(hub, campaign).preview["matched"] == len(names)
    return names


def test_zones_cuisines_shop_bookings_and_platform_combine(offers):
    offers.set_time("2027-09-01T00:00Z")
    for name, kind in [("zone", "text"), ("likes", "list"), ("shops", "list"), ("booked", "time")]:
        offers.set_attribute("shop", name, kind)
    fits = {"zone": "north", "likes": ["thai", "tapas"], "shops": [7], "booked": "2027-04-02"}
    for name, difference in {
        "fits": {},
        "far": {"zone": "east"},
        "picky": {"likes": []},
        "stranger": {"shops": [8]},
        "recent": {"booked": "2027-07-01T10:00:00+02:00"},
        "lapsed": {"booked": "2027-01-01"},
        "garbled": {"booked": "2027-04-31", "likes": {"a": 1}},
        "android": {},
    }.items():
        offers.set_recipient("shop", name, attributes=fits | difference)
        platform = "android" if name == "android" else "ios"
        offers.set_contact("shop", name, "push", f"token-{name}", platform=platform)
    segment = {
        "platform": "ios",
        "and": [
            {"attribute": "zone", "in": ["north", "west"]},
            {"attribute": "likes", "overlaps": ["thai", "sushi"]},
            {"attribute": "shops", "overlaps": [7]},
            {"attribute": "booked", "since": "2027-03-01", "not_since": "2027-06-01"},
        ],
    }
    assert selected(offers, segment) == ["fits"]
    quiet = {"attribute": "booked", "not_since": {"ago": "6 months"}}
    assert selected(offers, quiet) == ["alice", "bob", "lapsed", "garbled"]
    assert selected(offers, "booked < now() - interval '6 months'") == ["lapsed"]


def test_groups_subscriptions_and_loosely_typed_values(offers):
    offers.set_attribute("shop", "orders", "number")
    offers.set_attribute("shop", "vip", "boolean")
    offers.set_recipient("shop", "alice", attributes={"orders": "12", "vip": True})
    offers.set_recipient("shop", "bob", attributes={"orders": "many", "vip": 3})
    offers.add_member("shop", "staff", "alice")
    offers.subscribe("shop", "bob", "news")
    assert selected(offers, "orders > 9 AND vip") == ["alice"]
    assert selected(offers, "NOT in_group('staff')") == ["bob"]
    assert selected(offers, "in_subscription('news') OR in_platform('web')") == ["bob"]
    with pytest.raises(psycopg.Error, match=r'segment\.not\.group: there is no "staf"'):
        selected(offers, {"not": {"group": "staf"}})


def test_a_date_is_read_in_the_apps_zone(offers):
    offers.set_app("shop", time_zone="Asia/Tokyo")
    offers.set_attribute("shop", "seen", "time")
    offers.set_recipient("shop", "alice", attributes={"seen": "2026-12-31T15:00:00Z"})
    offers.set_recipient("shop", "bob", attributes={"seen": "2026-12-31 23:59"})
    offers.rows("SET timezone = 'America/Lima'")
    assert selected(offers, {"attribute": "seen", "since": "2027-01-01"}) == ["alice"]


def test_in_a_shared_directory_everyone_means_those_the_app_knows(offers):
    assert selected(offers, {}) == ["alice", "bob"]
    offers.set_app("bank", directory="shop")
    offers.add_member("bank", "savers", "alice")
    offers.add_member("shop", "buyers", "bob")
    offers.set_recipient("bank", "carol")
    offers.subscribe("shop", "carol", "news")
    assert selected(offers, {}) == ["bob", "carol"]


def test_a_confirmed_segment_keeps_its_attributes(offers):
    offers.set_attribute("shop", "plan", "text")
    send_campaign(offers, segment={"attribute": "plan", "eq": "pro"})
    with pytest.raises(psycopg.Error, match='needs "plan" as it is'):
        offers.set_attribute("shop", "plan", "number")


@pytest.fixture
def dba(offers, admin):
    """An administrator with a schema of their own, and the view `regulars` in it."""
    dba = admin()
    database = dba.value("SELECT current_database()")
    offers.rows(f"GRANT CREATE ON DATABASE {database} TO {dba.value('SELECT session_user')}")
    dba.rows("""
        CREATE SCHEMA store;
        CREATE TABLE store.purchase AS SELECT unnest('{bob,bob,nobody,NULL}'::text[]) AS buyer;
        CREATE VIEW store.regulars AS SELECT buyer AS recipient FROM store.purchase;
        GRANT USAGE ON SCHEMA store TO tidings_watcher;
        GRANT SELECT ON store.regulars TO tidings_watcher""")
    dba.set_audience("shop", "regulars", "store.regulars")
    return dba


def test_a_view_is_an_audience(offers, dba):
    assert selected(offers, {"audience": "regulars"}) == ["bob"]
    assert selected(offers, "NOT in_audience('regulars')") == ["alice"]
    with pytest.raises(psycopg.Error, match="may not read"):
        dba.set_audience("shop", "everyone", "tidings.notification_log")


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("SELECT min(address) FROM tidings_private.contact", "permission denied"),
        ("INSERT INTO store.purchase VALUES (1) RETURNING buyer", "read-only"),
    ],
)
def test_a_view_gets_none_of_the_hubs_rights_and_cannot_write(offers, dba, body, message):
    dba.rows(f"""
        GRANT ALL ON store.purchase TO tidings_watcher;
        SET check_function_bodies = off;
        CREATE FUNCTION store.peek() RETURNS text LANGUAGE sql AS '{body}';
        CREATE OR REPLACE VIEW store.regulars AS SELECT store.peek() AS recipient""")
    with pytest.raises(psycopg.Error, match=message):
        selected(offers, {"audience": "regulars"})


def started(hub):
    campaign = send_campaign(hub, segment={"audience": "regulars"})
    hub.plan_all()
    return campaign


def test_a_broken_view_pauses_its_campaign_and_no_other(offers, dba):
    broken, sound = started(offers), send_campaign(offers)
    dba.rows("ALTER VIEW store.regulars RENAME TO moved")
    assert offers.read_campaign_views() and not offers.read_campaign_views()
    offers.pretend()
    assert progress(offers, sound).status == "finished"
    assert progress(offers, broken).status == "paused"
    assert "could not be read" in progress(offers, broken).detail
    dba.rows("ALTER VIEW store.moved RENAME TO regulars")
    offers.resume_campaign(broken)
    offers.read_campaign_views()
    assert [job.recipient for job in offers.pretend()] == ["bob"]


def test_a_view_that_takes_too_long_pauses_its_campaign(offers, dba, login, monkeypatch):
    campaign = started(offers)
    dba.rows("CREATE OR REPLACE VIEW store.regulars AS SELECT pg_sleep(60)::text AS recipient")
    monkeypatch.setattr(watcher, "AUDIENCE_TIMEOUT", "500ms")

    async def read():
        database = Database(login("tidings_worker"), 1)
        await database.open()
        await watcher.read_audience(database)
        await database.close()

    asyncio.run(read())
    assert progress(offers, campaign)[3:5] == (
        "paused",
        "its audience views could not be read within 0.5 seconds",
    )


@pytest.mark.parametrize("meanwhile", ["cancel", "interrupt"])
def test_a_view_that_is_being_read_holds_up_nothing(offers, dba, admin, meanwhile):
    slow, reader = started(offers), admin()
    with ThreadPoolExecutor() as pool, dba.connection.transaction():
        dba.rows("LOCK store.purchase")
        reading = pool.submit(reader.read_campaign_views)
        eventually(lambda: offers.rows("SELECT 1 FROM pg_locks WHERE NOT granted"))
        offers.send("shop", "update", ["alice"])
        assert len(offers.pretend()) == 1
        if meanwhile == "cancel":
            offers.cancel_campaign(slow)
            offers.plan_all()
        else:
            reader.connection.cancel()
            assert isinstance(reading.exception(), psycopg.errors.QueryCanceled)
    assert progress(offers, slow).status == ("cancelled" if meanwhile == "cancel" else "running")
    assert offers.rows("TABLE tidings_private.audience_bucket") == []


def test_someone_erased_is_taken_out_of_what_a_view_held(offers, dba):
    started(offers)
    offers.read_campaign_views()
    offers.erase_recipient("shop", "bob")
    held = "SELECT jsonb_array_elements_text(recipients) FROM tidings_private.audience_bucket"
    assert offers.value(held) == "nobody"
