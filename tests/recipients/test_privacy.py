import re
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from psycopg.types.json import Jsonb

from tests.support.contacts import bind_chat, last_secret
from tests.support.hub import eventually
from tests.support.inbox import deliver_inboxes

PERSON = "zelda-7"
TRACES = re.compile(r"zelda|z\*\*\*@|hyrule|7700900123|\+44\*\*\*23|987654321", re.IGNORECASE)


def tables_with_traces(hub):
    tables = hub.rows(
        "SELECT oid::regclass::text FROM pg_class WHERE relkind = 'r'"
        " AND relnamespace = ANY ('{tidings,tidings_private,tidings_pgmq}'::regnamespace[])"
    )
    return {
        table: text
        for (table,) in tables
        for (text,) in hub.rows(f"SELECT t::text FROM {table} t")
        if TRACES.search(text)
    }


@pytest.fixture
def lived_in(chats):
    """One person in as many tables as two apps that share a directory can put them."""
    hub = chats
    hub.set_app("bank", directory="shop")
    hub.set_callback("shop", "https://shop.example/results", "env:TIDINGS_CREDENTIAL_RESULTS")
    hub.set_category("bank", "letters", "operational", ["email", "inbox"])
    hub.set_event_type("bank", "letter", "letters", recipients=[PERSON, "bob"])
    hub.set_template("bank", "letter", {"subject": "For {{ recipient.name }}", "body": "Hello"})
    hub.send("shop", "update", [PERSON])  # before anyone knew them
    hub.plan_all()
    hub.set_recipient("shop", PERSON, attributes={"name": "Zelda"})
    hub.set_contact("shop", PERSON, "email", "zelda@hyrule.example")
    hub.set_contact("shop", PERSON, "push", "zeldas-phone", platform="ios")
    hub.add_member("shop", "staff", PERSON)
    hub.add_member("shop", "staff", "bob")
    hub.set_preference("shop", PERSON, "alerts", "email", "daily")
    hub.set_quiet_hours("shop", PERSON, "22:00", "07:00")
    hub.set_throttle("shop", "news", throttle="1 second")
    bind_chat(hub, PERSON, "telegram", "987654321")
    hub.start_binding("shop", PERSON, "sms", "+447700900123")
    hub.start_binding("shop", PERSON, "email", "zelda@castle.hyrule.example")
    hub.confirm_email(last_secret(hub))
    hub.set_event_type("shop", "alert", "alerts")
    hub.feed_token("shop", PERSON)
    hub.record_critical_consent("shop", PERSON)
    steps = [{"channel": "telegram"}, {"channel": "email", "recipients": [PERSON, "bob"]}]
    hub.set_escalation("shop", "alerts", Jsonb(steps))

    order = {"order_id": "zelda's order"}
    file = [{"filename": "zelda.txt", "content": "aGk="}]
    hub.send("shop", "order_shipped", [PERSON], order, idempotency_key="zelda:1")
    hub.send("shop", "order_shipped", ["email:ZELDA@hyrule.example"], order)
    hub.rows(
        "SELECT tidings.send('shop', 'order_shipped', %s, %s, attachments => %s -> 'list')",
        [f"user:{PERSON}"],
        order,
        {"list": file},
    )
    hub.send("shop", "order_shipped", ["email:zelda@hyrule.example", "bob"], {"order_id": 2})
    hub.send("shop", "update", ["group:staff"])
    hub.send("shop", "update", ["group:staff"], exclude=[PERSON])
    hub.send("shop", "alert", [PERSON, "bob"])
    hub.send("shop", "alert", [PERSON], urgency="urgent")  # escalates to bob
    hub.send("shop", "update", [PERSON], dedup_key="zelda's server", state="down")
    hub.send("bank", "letter")
    hub.pretend()
    deliver_inboxes(hub)
    assert hub.inbox("bank", PERSON)
    hub.send("shop", "order_shipped", [PERSON], order)
    hub.pretend("bad_address", detail="no mailbox")
    hub.send("shop", "alert", [PERSON])
    hub.in_flight = hub.claim_all()
    hub.send("shop", "update", [PERSON, "bob"], send_at="2027-01-05Z")
    hub.plan_all()
    hub.send("shop", "update", [PERSON])
    return hub


def test_an_export_has_all_that_is_theirs_and_nothing_of_others(lived_in, api):
    path = f"/apps/shop/recipients/{PERSON}/export"
    assert api.as_app("shop", "query", "contacts").get(path).status_code == 403
    reply = api.as_operator("view", "manage").get(path)
    export = reply.json
    assert export["attributes"] == {"name": "Zelda"}
    assert {"zelda@hyrule.example", "987654321"} <= {c["address"] for c in export["contacts"]}
    assert {n["app"] for n in export["notifications"]} == {"shop", "bank"}
    assert any(n["attempts"] for n in export["notifications"])
    assert export["groups"] and export["events"] and export["audit"]
    assert "bob" not in reply.text and "/contact/" not in reply.text


def test_after_erasure_no_table_holds_a_trace_and_others_lose_nothing(lived_in, api):
    hub = lived_in
    bobs = hub.log("id", "status", recipient="bob")
    internal_id = hub.value("SELECT tidings_private.require_recipient('shop', %s)", PERSON)
    assert len(tables_with_traces(hub)) > 10 and hub.in_flight

    reply = api.as_operator("view", "manage").delete(f"/apps/shop/recipients/{PERSON}")
    assert reply.status_code == 204
    assert hub.log("id", "status", recipient="bob") == bobs
    hub.report(hub.in_flight)
    hub.advance(days=2)
    hub.pretend()
    assert not (traces := tables_with_traces(hub)), "\n".join(map(str, traces.items()))
    assert hub.log("status", recipient="bob", type="update")[-1] == "sent"
    orphans = (
        "SELECT count(*) FROM tidings_private.attempt a"
        " WHERE NOT EXISTS (SELECT FROM tidings.notification_log n WHERE n.id = a.notification_id)"
    )
    assert hub.value(orphans) == 0
    for (table,) in hub.rows(
        "SELECT oid::regclass::text FROM pg_class JOIN pg_attribute ON attrelid = oid"
        " WHERE relkind = 'r' AND attname = 'recipient_id'"
    ):
        assert not hub.rows(f"SELECT 1 FROM {table} WHERE recipient_id = %s", internal_id), table
    erased = "SELECT actor FROM tidings.audit_log WHERE action = 'recipient.erased'"
    assert hub.value(erased) == "operator:operator1"


def test_erasure_reaches_an_audience_that_is_still_being_planned(shop):
    shop.rows(
        "SELECT tidings.import_recipients('shop', jsonb_agg(jsonb_build_object("
        "'recipient', 'u' || n, 'groups', ARRAY['all']))) FROM generate_series(1, 2000) n"
    )
    shop.add_member("shop", "all", PERSON)
    shop.send("shop", "update", ["group:all"])
    shop.plan()
    assert "tidings_private.fanout" in tables_with_traces(shop)
    shop.erase_recipient("shop", PERSON)
    shop.plan_all()
    assert tables_with_traces(shop) == {} and len(shop.log("id")) == 2000


def test_erasure_takes_them_out_of_the_allow_list_and_of_confirmed_segments(shop, login):
    shop.set_public_url("https://hub.example")
    for name in (PERSON, "bob"):
        shop.set_contact("shop", name, "sms", "+447700900999")
        shop.set_recipient("shop", name, attributes={"customer": name})
    shop.set_contact("shop", PERSON, "email", "Zelda@hyrule.example")
    shop.set_allow_list(["zelda@hyrule.example", "+447700900999", "example.com"])
    shop.set_attribute("shop", "customer", "text")
    shop.set_category("shop", "offers", "promotional", ["email"])
    shop.set_event_type("shop", "sale", "offers")
    shop.set_template("shop", "sale", {"subject": "Sale", "body": "Now"})
    segment = {"or": [{"attribute": "customer", "in": [PERSON, "bob"]}]}
    campaign = shop.create_campaign("shop", "Spring", type="sale", segment=segment)
    shop.preview_campaign(campaign)
    with psycopg.connect(login("tidings_admin")) as admin:
        admin.execute("SELECT tidings.confirm_campaign(%s)", [campaign])
        admin.execute("SELECT tidings.erase_recipient('shop', %s)", [PERSON])
    assert tables_with_traces(shop) == {}
    assert shop.allow_list()[0].entries == ["+44***99", "example.com"]
    assert [job.address for job in shop.pretend()] == ["bob@example.com"]


def test_a_namesake_in_another_directory_is_left_alone(shop):
    shop.set_app("bank")
    shop.set_recipient("bank", "alice")
    shop.send("shop", "update", ["alice"])
    shop.pretend()
    shop.erase_recipient("bank", "alice")
    assert shop.log("recipient", "status") == [("alice", "sent")]


def test_erasure_waits_for_a_planner_that_is_writing_about_them(shop):
    shop.set_contact("shop", PERSON, "email", "zelda@hyrule.example")
    shop.add_member("shop", "staff", PERSON)
    shop.send("shop", "update", ["group:staff"])
    with ThreadPoolExecutor(1) as pool, shop.connect(autocommit=True) as eraser:
        with shop.connect() as planner:
            planner.execute("SELECT tidings.plan()")
            erasure = pool.submit(
                eraser.execute, "SELECT tidings.erase_recipient('shop', %s)", [PERSON]
            )
            eventually(lambda: shop.value("SELECT pg_blocking_pids(%s)", eraser.info.backend_pid))
        erasure.result()
    assert tables_with_traces(shop) == {}


@pytest.mark.parametrize("order", [(PERSON, "bob"), ("bob", PERSON)])
def test_an_escalated_event_goes_with_the_last_of_those_whom_it_reached(shop, order):
    shop.set_contact("shop", PERSON, "email", "zelda@hyrule.example")
    shop.set_category("shop", "news", "operational", ["email"], "urgent")
    steps = [{"channel": "email"}, {"channel": "email", "recipients": ["bob"]}]
    shop.set_escalation("shop", "news", Jsonb(steps))
    shop.send("shop", "update", [PERSON], {"about": "Zelda"})
    for _ in steps:
        shop.pretend()
        shop.advance(minutes=16)
    shop.erase_recipient("shop", order[0])
    assert set(shop.log("recipient", status="sent")) == {order[1]}
    shop.erase_recipient("shop", order[1])
    assert tables_with_traces(shop) == {} and shop.check_books() == []
