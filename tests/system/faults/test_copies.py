"""Migrate makes a whole hub of one that has its tables but not its rows."""

from contextlib import closing

import psycopg
import pytest
from click.testing import CliRunner

from tests.support.hub import Hub
from tests.system.upgrade.copies import AS_RAILS_DOES, contents, copy_schema
from tests.system.upgrade.schema import differences, seeded_rows
from tidings.admin.schema import migrate
from tidings.cli import main

USERS_OBJECTS = """
    CREATE SCHEMA store;
    CREATE TABLE store.purchase (customer text, event_id bigint REFERENCES tidings.event);
    CREATE TABLE store.refund (customer text);
    CREATE VIEW store.sent AS SELECT type, recipients FROM tidings.event;
    CREATE VIEW store.log AS SELECT recipient FROM tidings.notification_log;
    CREATE FUNCTION store.keep(e tidings.event) RETURNS text LANGUAGE sql STABLE RETURN NULL"""
IDS_OF_USERS_OBJECTS = """
    SELECT oid FROM pg_class WHERE relnamespace = 'store'::regnamespace
    UNION ALL SELECT oid FROM pg_proc WHERE pronamespace = 'store'::regnamespace
    UNION ALL SELECT oid FROM pg_constraint WHERE connamespace = 'store'::regnamespace
    UNION ALL SELECT oid FROM pg_trigger WHERE tgrelid = 'store.purchase'::regclass ORDER BY 1"""


@pytest.fixture
def unused(database_url):
    with closing(Hub(database_url)) as hub:
        yield hub


def advice(hub):
    return CliRunner().invoke(main, ["doctor"], env={"TIDINGS_DATABASE_URL": hub.url}).output


def truncate(hub, spared=""):
    tables = hub.value(
        "SELECT string_agg(schemaname || '.' || tablename, ', ') FROM pg_tables"
        " WHERE starts_with(schemaname, 'tidings') AND tablename <> %s",
        spared,
    )
    hub.rows(f"TRUNCATE {tables} RESTART IDENTITY")


def describe_shop(hub):
    hub.set_app("shop")
    hub.set_category("shop", "news", "operational", ["email"])
    hub.set_event_type("shop", "update", "news")
    hub.set_contact("shop", "alice", "email", "alice@example.com")
    hub.add_provider("mail", "smtp", {"host": "127.0.0.1", "port": 1, "from": "shop@example.com"})


def test_a_copy_on_a_new_server_becomes_a_fresh_hub_under_the_users_objects(unused, own_server):
    fresh = contents(unused)
    describe_shop(unused)
    unused.rows(USERS_OBJECTS)
    unused.attach_hook("shop", "bought", "store.purchase", "update", "customer")
    with own_server.connect() as connection:
        connection.execute("CREATE ROLE hub_owner LOGIN CREATEROLE PASSWORD 'copied'")
        connection.execute("CREATE DATABASE shop_test OWNER hub_owner")
    url = own_server.url("shop_test", "hub_owner", "copied")
    copy_schema(unused.url, url, *AS_RAILS_DOES)

    with closing(Hub(url)) as copy:
        theirs = copy.rows(IDS_OF_USERS_OBJECTS)
        assert "Run `tidings migrate`" in advice(copy)
        migrate(url)
        assert differences(contents(copy), fresh) == {}
        assert copy.rows(IDS_OF_USERS_OBJECTS) == theirs
        assert migrate(url) == []

        describe_shop(copy)
        copy.attach_hook("shop", "refunded", "store.refund", "update", "customer")
        copy.rows("INSERT INTO store.purchase VALUES ('bob')")
        copy.rows("INSERT INTO store.refund VALUES ('alice')")
        copy.pretend()
        assert copy.log("recipient", "status") == [("alice", "sent")]


def test_a_truncated_hub_is_repaired_though_its_ledger_was_spared(unused):
    fresh = seeded_rows(unused)
    describe_shop(unused)
    truncate(unused, spared="installed_step")
    assert "Run `tidings migrate`" in advice(unused)
    migrate(unused.url)
    assert differences(seeded_rows(unused), fresh) == {}

    describe_shop(unused)
    unused.set_template("shop", "update", {"subject": "News", "body": "Read on."})
    unused.send("shop", "update", ["alice"])
    unused.pretend()
    assert unused.log("status") == ["sent"]


@pytest.mark.parametrize("lost", ["installed_step", "hub"])
def test_a_hub_that_still_has_data_is_refused_and_keeps_it(shop, lost):
    shop.send("shop", "update", ["alice"])
    shop.rows(f"TRUNCATE tidings_private.{lost}")
    before = seeded_rows(shop)
    with pytest.raises(psycopg.Error, match=rf"rows of tidings_private.{lost},.*\n.*tidings.event"):
        migrate(shop.url)
    assert seeded_rows(shop) == before


def test_a_hub_whose_ledger_was_dropped_is_refused(unused):
    unused.rows("DROP TABLE tidings_private.installed_step")
    with pytest.raises(psycopg.Error, match="but not its table installed_step"):
        migrate(unused.url)


def test_an_emptied_hub_of_a_later_release_is_refused(unused):
    truncate(unused)
    unused.rows(
        "CREATE OR REPLACE FUNCTION tidings_private.latest_migration() RETURNS int RETURN 999"
    )
    with pytest.raises(psycopg.Error, match=r"the database is newer .* migration 999"):
        migrate(unused.url)
