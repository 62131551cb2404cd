"""Deleting a tenant or an app: what stops, what goes, what stays, and what a namesake finds."""

from collections import Counter
from subprocess import DEVNULL
from urllib.parse import urlsplit

import psycopg
import pytest
from click.testing import CliRunner
from psycopg.conninfo import conninfo_to_dict
from psycopg.types.json import Jsonb

from tests.support.hub import eventually
from tests.support.inbox import post
from tests.support.tenants import World
from tests.system.faults.busy_hub import make_busy, run_every_stage
from tidings.cli import main
from tidings.client import Client
from tidings.signing import links

TABLES = """
    SELECT c.oid::regclass::text, c.relname::text,
           ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = c.oid)
    FROM pg_class c WHERE c.relkind IN ('r', 'p') AND NOT c.relispartition
      AND c.relnamespace::regnamespace::text LIKE 'tidings%'"""
# The tables in which a deletion finds no rows by the columns app and tenant. A new one fails the
# test below until it is named here, or has those columns.
THE_HUBS_OWN = """
    a_plan a_send meta notify_insert_throttle topic_bindings allow_list bottleneck breaker
    breaker_change channel clock_jump clock_reading clock_setback contact_setting error_code
    event_option hub inbox_day inbox_horizon inbox_retention installed_step noted_finding operator
    failed_sign_in operator_account
    operator_password operator_session provider_call provider_type provider_use public_url
    queue_peak reason receipt reconciliation refused_start seen_transaction sequence_mark
    served_channel sign_in_link sign_in_try suppression sweep turn urgency verdict voice_switch
    form_post test_hub worker
"""
REMOVED_BY_OTHER_MEANS = """
    app directory recipient contact former_address provider follow_up q_plan q_send queue_turn
    recurrence attachment attempt chain_message chain_nudge chain_wait engagement event_secret
    expiring_attempts expiring_event idempotency_key key_state lease open_fold parked_report
    repeat_key set_aside state_message streak_event system_event throttle_key rate_usage
    inbox_entry inbox_group_mark inbox_head line_flow line_place waiting_line
    erased_id
    audience_bucket campaign_chunk campaign_run endpoint_trouble signing_secret watch_state
    schedule_state occurrence
"""


def everything(hub):
    """Every row of every table, as text."""
    query = " UNION ALL ".join(
        f"SELECT '{name}', t::text FROM {relation} t" for relation, name, _ in hub.rows(TABLES)
    )
    return Counter(map(tuple, hub.rows(query)))


def mentions(hub, word):
    return {table for table, row in everything(hub) if word in row.lower()}


def orphans(hub):
    """The tables with a row about an event or a notification that has gone."""
    parents = {"event_id": "tidings.event", "notification_id": "tidings_private.notification"}
    query = " UNION ".join(
        f"SELECT '{name}' FROM {relation} WHERE {column} > 0"
        f" AND {column} NOT IN (SELECT id FROM {parent})"
        for relation, name, columns in hub.rows(TABLES)
        for column, parent in parents.items()
        if column in columns
    )
    return {name for (name,) in hub.rows(query)}


def step(hub):
    return hub.tick("tick_01_follow_up")


def finish(hub):
    """Runs only the follow-ups, so that nothing else changes. The books balance at every step."""
    imbalances = set(hub.check_books())
    for _ in range(300):
        step(hub)
        assert set(hub.check_books()) <= imbalances
        if not hub.value("SELECT count(*) FROM tidings_private.follow_up"):
            assert {d.status for d in hub.deletions()} == {"deleted"}
            return
    pytest.fail(str(hub.rows("SELECT * FROM tidings_private.follow_up, tidings_private.deletion")))


def refused(call, *arguments, **named):
    with pytest.raises(psycopg.Error, match="is being deleted"):
        call(*arguments, **named)


def test_every_table_is_found_by_its_columns_or_accounted_for(hub):
    unfound = {name for _, name, columns in hub.rows(TABLES) if "app" not in columns}
    assert unfound == set((THE_HUBS_OWN + REMOVED_BY_OTHER_MEANS).split())


def test_a_tenant_leaves_only_its_refusals_and_changes_nobody_elses_rows(shop):
    world = World(shop)
    shop.set_callback("shop", "https://shop.example/results", "env:TIDINGS_CREDENTIAL_ANY")
    shop.set_throttle("shop", "weekly", "1 day")
    shop.set_default_tenant_rate_limit("shop", 1000, "1 hour")
    for name, tenants in (("own", ["acme"]), ("shared", ["acme", "globex"])):
        settings = {"host": "127.0.0.1", "port": 1, "from": "n@example.com"}
        shop.add_provider(name, "smtp", settings, apps=["shop"], tenants=tenants)
    for tenant in ("globex", None, "acme"):
        world.settle(tenant)
        shop.send("shop", "update", ["bob"], {}, "key", dedup_key="d", state="on", tenant=tenant)
        shop.create_inbox_token("shop", "alice", tenant=tenant)
        shop.set_quiet_hours("shop", "alice", "01:00", "02:00", tenant=tenant)
        shop.set_preference("shop", "bob", "weekly", "email", "daily", tenant=tenant)
    shop.set_tenant_preference("shop", "acme", "folding", "email", "daily")
    shop.set_preference("shop", "bob", "folding", "email", "off", tenant="acme")
    shop.advance(seconds=10)
    shop.claim_all()
    shop.send("shop", "update", ["bob"], tenant="acme")
    assert len(mentions(shop, "acme")) >= 22
    before = everything(shop)
    others = "SELECT t::text FROM {} t WHERE t::text !~ 'acme'"
    theirs = {
        "attempt": "SELECT t::text FROM tidings_private.attempt t WHERE notification_id IN"
        " (SELECT id FROM tidings_private.notification t WHERE t::text !~ 'acme' AND event_id IN"
        " (SELECT id FROM tidings.event t WHERE t::text !~ 'acme'))",
        "event": others.format("tidings.event"),
        "notification": others.format("tidings_private.notification")
        + " AND event_id IN (SELECT id FROM tidings.event t WHERE t::text !~ 'acme')",
    }
    kept = {table: set(shop.rows(query)) for table, query in theirs.items()}

    shop.delete_tenant("shop", "acme")
    finish(shop)

    assert mentions(shop, "acme") == {"audit", "past_deletion", "preference", "address_opt_out"}
    assert orphans(shop) == set()
    assert {table: set(shop.rows(query)) for table, query in theirs.items()} == kept
    lost = {table for table, row in before - everything(shop) if "acme" not in row}
    assert lost - {"inbox_reader"} <= {*REMOVED_BY_OTHER_MEANS.split(), "notification", "recheck"}
    trail = shop.rows("SELECT DISTINCT action FROM tidings.audit_log a WHERE a::text ~ 'acme'")
    assert {action.partition(".")[0] for (action,) in trail} == {"deletion", "provider"}
    providers = shop.rows(
        "SELECT name, tenants FROM tidings_private.provider WHERE apps IS NOT NULL"
    )
    assert providers == [("shared", ["globex"])]

    # The neighbour's key and state hold, the namesake's are new, and Bob's no stands.
    for tenant, key, reason in [
        ("acme", "key", None),
        ("globex", "key", "duplicate"),
        ("globex", "new", "state_unchanged"),
    ]:
        sent = shop.send(
            "shop", "update", ["bob"], {}, key, dedup_key="d", state="on", tenant=tenant
        )
        shop.plan_all()
        assert shop.value("SELECT reason FROM tidings.event WHERE id = %s", sent) == reason
    for tenant, throttled in (("acme", False), ("globex", True)):
        [row] = shop.explain("shop", "weekly", ["alice"], {"of": tenant}, tenant=tenant)
        assert (row.reason == "throttled") == throttled
    assert [r.reason for r in shop.explain("shop", "folding", ["bob"], tenant="acme")] == [
        "opted_out"
    ]


def test_an_app_leaves_only_its_refusals_and_its_people_go_with_the_last_app(offers, login):
    hub = offers
    _, in_progress = make_busy(
        hub, conninfo_to_dict(login("tidings_inbox", "tidings_producer"))["user"]
    )
    hub.set_partial("shop", "outer", '{% include "spare" %}')
    hub.add_provider("own", "log", {}, apps=["shop"])
    hub.add_provider("shared", "log", {}, apps=["shop", "bank"])
    hub.set_app("cafe")
    hub.set_contact("cafe", "zed", "email", "zed@example.com")
    for app in ("shop", "bank"):
        hub.set_preference(app, "bob", "weekly", "email", "off")
    hub.import_recipients("shop", Jsonb([{"recipient": "carol", "status": "unsubscribed"}]))
    step(hub)
    assert len(mentions(hub, "shop")) >= 55

    hub.delete_app("shop")
    # With the removal held off, every stage still runs, and sends only for the neighbour.
    gone_out = {*hub.log("id", status="sent"), *(job.id for job in in_progress)}
    with hub.connect() as locker:
        locker.execute("SELECT FROM tidings_private.follow_up WHERE kind = 'deletion' FOR UPDATE")
        run_every_stage(hub, in_progress)
    assert {app for id, app in hub.log("id", "app", status="sent") if id not in gone_out} == {
        "bank"
    }
    before = everything(hub)
    refused(hub.set_app, "shop")
    refused(hub.set_category, "shop", "other")
    refused(hub.send, "shop", "update", ["bob"])
    assert hub.inbox_versions(["shop", "bank"], ["bob", "bob"])[0].version == "deleted"
    finish(hub)

    after = everything(hub)
    lost = [(t, row) for t, row in before - after if "bank" in row or "cafe" in row]
    assert [table for table, _ in lost] == ["provider"]
    people = ("recipient", "contact")
    assert [row for row in before - after if row[0] in people] == []
    assert orphans(hub) == set()
    assert hub.rows("SELECT tgname FROM pg_trigger WHERE tgrelid = 'purchase'::regclass") == []
    assert hub.rows("SELECT name, apps FROM tidings_private.provider WHERE apps IS NOT NULL") == [
        ("shared", ["bank"])
    ]

    hub.delete_app("bank")
    refused(hub.set_app, "new", "shop")
    finish(hub)
    # The operator's providers send from shop@example.com, and their types have such examples.
    for name, more in (("bank", set()), ("shop", {"provider", "provider_type"})):
        assert mentions(hub, name) == {"audit", "past_deletion", "dormant_opt_out"} | more
    assert mentions(hub, "zelda") | mentions(hub, "carol") | orphans(hub) == set()
    trail = hub.rows("SELECT DISTINCT action FROM tidings.audit_log a WHERE a::text ~ 'shop|bank'")
    assert {action.split(".")[0] for (action,) in trail} == {"deletion", "directory", "provider"}
    left = {table for table, _ in everything(hub)} & set(REMOVED_BY_OTHER_MEANS.split())
    assert left <= {"app", "directory", "recipient", "contact", "provider", "recurrence"}

    hub.set_app("shop")
    for name in ("bob", "carol", "dan"):
        hub.set_contact("shop", name, "email", f"{name}@example.com")
    for name in ("weekly", "news"):
        hub.set_category("shop", name, "operational", ["email"])
        hub.set_event_type("shop", name, name)
    told = hub.explain("shop", "weekly", ["bob", "dan"])
    assert [row.reason for row in told] == ["opted_out", None]
    told = hub.rows(
        "SELECT count(*) FROM tidings_private.campaign_opt_out"
        " WHERE digest = tidings_private.address_digest('carol@example.com')"
    )
    assert told == [(1,)]


def test_nothing_goes_out_and_open_transactions_and_locks_only_delay_the_end(shop):
    shop.set_preference("shop", "bob", "news", "email", "daily")

    def send(conn, tenant):
        query = "SELECT tidings.send('shop', 'update', '{alice,bob}', tenant => %s)"
        return conn.execute(query, [tenant]).fetchone()[0]

    for tenant in ("acme", "acme", "globex"):
        send(shop.connection, tenant)
    shop.plan_all()
    with shop.connect() as open_one, shop.connect() as locker:
        send(open_one, "acme")
        assert shop.delete_tenant("shop", "acme") == shop.delete_tenant("shop", "acme")
        refused(send, shop.connection, "acme")
        refused(shop.set_tenant, "shop", "acme")
        refused(shop.mute, "shop", tenant="acme")
        refused(shop.add_endpoint, "shop", "acme", "webhook", "https://acme.example/")
        refused(shop.set_preference, "shop", "bob", "news", "email", "weekly", tenant="acme")

        # With the removal held off, the checks alone must stop it all.
        locker.execute("SELECT FROM tidings_private.follow_up FOR UPDATE")
        shop.advance(days=2)
        shop.pretend()
        assert set(shop.log("status", "reason", tenant="acme")) == {("discarded", "deleted")}
        assert "sent" in shop.log("status", tenant="globex")
        locker.rollback()

        shop.plan_all()
        shop.advance(minutes=6)
        shop.plan_all()
        assert shop.log(tenant="acme") == []
        assert f"pid {open_one.info.backend_pid}" in shop.deletions()[0].problem
        assert "follow_up_stuck" in str(shop.rows("SELECT * FROM tidings.health"))

        open_one.commit()
        held = shop.value("SELECT id FROM tidings.event WHERE tenant = 'acme'")
        shop.plan()
        locker.execute(
            "SELECT FROM tidings_private.notification WHERE event_id = %s FOR UPDATE", [held]
        )
        shop.plan_all()
        assert set(shop.log("event_id", "reason", tenant="acme")) == {(held, "deleted")}
        assert "holds some of its rows" in shop.deletions()[0].problem
    finish(shop)
    assert shop.log(tenant="acme") == [] and "follow_up_stuck" not in str(
        shop.rows("SELECT * FROM tidings.health")
    )


def test_a_type_that_an_open_transaction_adds_takes_no_events_either(shop):
    with shop.connect() as open_one:
        open_one.execute("SELECT tidings.set_event_type('shop', 'late', 'news')")
        shop.delete_app("shop")
    with shop.connect() as locker:  # so that the type outlasts the step
        locker.execute("SELECT FROM tidings_private.event_type FOR KEY SHARE")
        step(shop)
        refused(shop.send, "shop", "late", ["alice"])
    shop.advance(minutes=6)
    finish(shop)


def test_a_persons_other_entries_counts_and_cursors_stay_exact(inboxes):
    for tenant in ("acme", "acme", "globex", "acme", None, "acme"):
        post(inboxes, "old", tenant=tenant)
    inboxes.mark_read("shop", "alice", 2)
    others = [entry for entry in inboxes.inbox("shop", "alice") if entry.tenant != "acme"]
    token = inboxes.create_inbox_token("shop", "alice", tenant="acme")[0].token
    inboxes.delete_tenant("shop", "acme")
    with pytest.raises(psycopg.Error, match="inbox token has expired"):
        inboxes.open_inbox("shop", token)
    finish(inboxes)

    assert inboxes.inbox("shop", "alice", after=1) == others
    assert inboxes.inbox("shop", "alice", archived=True) == []
    with pytest.raises(psycopg.Error, match="no entry with seq 4"):
        inboxes.unarchive("shop", "alice", 4)
    post(inboxes, "new", tenant="acme")
    counts = [inboxes.unread_count("shop", "alice", t) for t in (None, "acme", "globex")]
    assert counts == [3, 1, 1]
    assert [entry.seq for entry in inboxes.inbox("shop", "alice", tenant="acme")] == [7]


def test_the_doors_and_links_that_open_no_namesake(shop, api, monkeypatch):
    shop.set_public_url("https://hub.example")
    settings = {"host": "127.0.0.1", "port": 1, "from": "n@example.com"}
    shop.set_app("bank")
    shop.add_provider("grid", "smtp", settings, apps=["shop", "bank"], tenants=["a", "b"])
    app, operator = api.as_app("shop", "config"), api.as_operator("view", "manage")

    def new_links():
        event = shop.send("shop", "update", ["alice"], tenant="acme")
        centre = api.sql("preference_link", app="shop", recipient="alice", tenant="acme")
        return [
            links.preferences_url("shop", centre),
            links.endpoints_url(
                "shop", "acme", api.sql("endpoints_link", app="shop", tenant="acme")
            ),
            links.unsubscribe_url("", "shop", "news", str(centre["holder"]), event, "acme"),
        ]

    def opened(urls):
        return {api.anonymous.get(urlsplit(url).path).status_code for url in urls}

    old = new_links()
    own = api.with_token(shop.create_token("shop", ["config"], tenant="acme")[0].token)
    assert opened(old) == {200} and own.get("/apps/shop/tenants/acme").status_code == 200
    assert app.delete("/apps/shop/tenants/a").status_code == 409
    assert app.delete("/apps/shop/tenants/acme").status_code == 202
    assert app.put("/apps/shop/tenants/acme", json={}).json["code"] == "being_deleted"
    assert opened(old) == {410} and own.get("/apps/shop/tenants/acme").status_code == 401
    finish(shop)
    assert app.get("/apps/shop/deletions?tenant=acme").json["items"][0]["status"] == "deleted"
    new = new_links()
    assert (opened(old), opened(new)) == ({410}, {200})

    assert app.delete("/apps/shop").status_code == 403
    assert operator.delete("/apps/shop").status_code == 202
    assert app.get("/apps/shop/deletions").status_code == 401 and opened(new) == {410}

    monkeypatch.setenv("TIDINGS_DATABASE_URL", shop.url)
    run = CliRunner().invoke
    assert run(main, ["delete", "app", "bank"], input="n").exit_code == 1
    assert run(main, ["delete", "tenant", "x", "--app", "bank", "--yes"]).exit_code == 0
    assert run(main, ["delete", "status"]).output.count("deleting") == 2


def test_the_client_deletes_from_both_ends_of_a_table_that_is_read_in_parts(shop, api, live_server):
    shop.set_operator("olga", ["view", "manage"])
    client = Client("shop", live_server, shop.create_operator_token("olga")[0].token)
    client.set_tenant("acme")
    shop.rows(
        "SELECT tidings_private.audit('padding', NULL, repeat('x', 1800))"
        " FROM generate_series(1, 4400)"
    )
    client.set_tenant("acme", name="Acme " * 30)
    trail = "SELECT action FROM tidings.audit_log WHERE subject = 'acme' ORDER BY id"
    deletion = client.delete_tenant("acme")
    finish(shop)
    assert shop.rows(trail) == [("deletion.requested",), ("deletion.finished",)]
    assert client.delete_app() > deletion
    assert [row["status"] for row in client.deletions()] == ["deleting", "deleted"]


def test_a_real_worker_sends_nothing_more_and_serves_the_neighbour(shop):
    shop.rows(
        "CREATE OR REPLACE FUNCTION tidings_private.clock() RETURNS timestamptz"
        " LANGUAGE sql STABLE AS $$ SELECT statement_timestamp() $$;"
        " DELETE FROM tidings_private.clock_reading"
    )
    shop.set_category("shop", "news", "operational", ["log"])
    shop.add_provider("log", "log", {})
    # The attempts are removed with the tenant, so the claims are noted apart.
    shop.rows("""
        CREATE TABLE claimed (tenant text, began_at timestamptz);
        CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            INSERT INTO public.claimed
            SELECT n.tenant, now()
            FROM tidings_private.notification n WHERE n.id = NEW.notification_id;
            RETURN NULL; END $$;
        CREATE TRIGGER note AFTER INSERT ON tidings_private.lease
            FOR EACH ROW EXECUTE FUNCTION note()""")
    shop.rows(
        "INSERT INTO tidings.event (app, type, recipients, tenant) SELECT 'shop', 'update',"
        " '{alice}', CASE n % 20 WHEN 0 THEN 'globex' ELSE 'acme' END"
        " FROM generate_series(1, 3000) n"
    )
    shop.start_worker(stdout=DEVNULL, stderr=DEVNULL)
    eventually(lambda: shop.value("SELECT count(*) FROM claimed WHERE tenant = 'acme'"))
    shop.delete_tenant("shop", "acme")
    committed = shop.value("SELECT clock_timestamp()")

    def has_finished():
        assert shop.check_books() == []
        return shop.deletions()[0].status == "deleted"

    eventually(has_finished, 90)
    eventually(lambda: shop.log("status") == ["sent"] * 150)
    [(claims, late)] = shop.rows(
        "SELECT count(*), bool_or(began_at > %s) FROM claimed WHERE tenant = 'acme'", committed
    )
    assert claims < 2850 and not late
    assert mentions(shop, "acme") == {"audit", "past_deletion"} and orphans(shop) == set()
