"""The command, the server, the worker and the client, in a database with odd settings."""

import asyncio
from contextlib import closing
from datetime import timedelta

import psycopg
import pytest
from click.testing import CliRunner
from psycopg.conninfo import conninfo_to_dict

from tests.support.hub import START, Hub, eventually
from tests.support.odd_settings import IMPATIENT, ODD, carry
from tests.support.pgbouncer import needs_pgbouncer
from tidings.cli import main
from tidings.client import Client
from tidings.db import catalogue
from tidings.web.app import create_app
from tidings.worker.database import Database

TEXT = "Zoë’s 订单 \\d 😀"  # noqa: RUF001
WAYS = ["direct", pytest.param("pooled", marks=needs_pgbouncer)]


@pytest.fixture(params=WAYS)
def way(request):
    """Turns a URL of the server into the one to use."""
    return request.getfixturevalue("pooled") if request.param == "pooled" else str


def command(url, *arguments):
    result = CliRunner(env={"TIDINGS_DATABASE_URL": url}).invoke(main, arguments)
    assert result.exit_code == 0, (result.output, result.exception)
    return result.stdout


def test_migrate_installs_the_same_hub(cluster, empty_database_url, database_url):
    name = conninfo_to_dict(empty_database_url)["dbname"]
    with closing(Hub(empty_database_url)) as odd, closing(Hub(database_url)) as usual:
        carry(cluster.url(name), ODD | IMPATIENT)
        assert "Applied" in command(empty_database_url, "migrate")
        assert command(empty_database_url, "migrate") == "The database is up to date.\n"
        for query in (
            "SELECT name, checksum, ARRAY(SELECT unnest(objects) ORDER BY 1)"
            " FROM tidings_private.installed_step",
            "SELECT pg_get_functiondef(oid) FROM pg_proc"
            " WHERE starts_with(pronamespace::regnamespace::text, 'tidings')",
            "SELECT conname || pg_get_constraintdef(oid) FROM pg_constraint WHERE contype = 'c'",
            "SELECT pg_get_triggerdef(oid) FROM pg_trigger WHERE NOT tgisinternal",
            "SELECT definition FROM pg_views WHERE starts_with(schemaname, 'tidings')",
            "SELECT document::text FROM tidings_private.template",
        ):
            assert sorted(odd.rows(query)) == sorted(usual.rows(query))


def test_events_from_every_door_are_sent_as_they_were_given(shop, superuser_url, way, smtp_server):
    shop.add_provider("mail", "smtp", smtp_server.config)
    template = {"subject": "{{ title }}", "body": "{{ event.created_at }} {{ ratio }}"}
    shop.set_template("shop", "update", template)
    shop.set_category("shop", "news", "operational", ["email", "inbox"])
    shop.set_category("shop", "orders", "transactional", ["email"])
    carry(superuser_url, ODD | IMPATIENT)
    url, data = way(shop.url), {"title": TEXT, "ratio": 0.123456789012}
    file = {"filename": "a.bin", "content": bytes(range(256)) * 300}
    options = {"expires_at": START + timedelta(days=30), "attachments": [file]}

    Client("shop", database_url=url).send("update", "alice", data, **options)
    with psycopg.connect(url, prepare_threshold=None) as own:
        Client("shop").send("update", "alice", data, connection=own, **options)
        assert own.execute("SHOW DateStyle").fetchone() == ("SQL, DMY",)
    token = command(url, "token", "create", "--app", "shop", "--scope", "trigger").strip()
    server = create_app(url)
    with server.extensions["pool"]:
        reply = server.test_client().post(
            "/api/v1/apps/shop/events",
            json={"type": "update", "recipients": ["alice"], "data": data},
            headers={"Authorization": f"Bearer {token}"},
        )
        assert reply.status_code == 202, reply.text

    worker = shop.start_worker(url=url)
    eventually(lambda: worker.poll() or shop.log("status") == ["sent"] * 6)
    assert [mail.message["Subject"] for mail in smtp_server.mails] == [TEXT] * 3
    assert [entry.body for entry in shop.inbox("shop", "alice")] == [
        f"{START.isoformat()} 0.123456789012"
    ] * 3
    attached = [part for mail in smtp_server.mails for part in mail.message.iter_attachments()]
    assert [part.get_content() for part in attached] == [file["content"]] * 2
    assert command(url, "doctor") == "The hub is up.\n"
    why = command(url, "why", "1", "alice")
    with psycopg.connect(superuser_url, autocommit=True) as connection:
        connection.execute(f"ALTER DATABASE {connection.info.dbname} RESET ALL")
    assert why == command(shop.url, "why", "1", "alice")


LIMITS = (
    "SELECT current_setting('statement_timeout'), current_setting('lock_timeout'),"
    " current_setting('idle_in_transaction_session_timeout'), current_setting('synchronous_commit')"
)


def test_a_roles_limits_do_not_reach_the_hubs_transactions_and_stay_for_its_other_sessions(
    shop, superuser_url, way
):
    carry(superuser_url, ODD | IMPATIENT, role="hub_owner")
    url = way(shop.url)

    async def as_the_worker():
        database = Database(url, 1)
        await database.open()
        try:
            return await database.call(LIMITS) + await database.read_binary(LIMITS, [])
        finally:
            await database.close()

    with catalogue.connect(url) as connection:
        with catalogue.transaction(connection):
            seen = connection.execute(LIMITS).fetchall()
        [(idle,)] = connection.execute("SHOW idle_session_timeout")
        assert idle == ("0" if url == shop.url else "3s")
    assert seen + asyncio.run(as_the_worker()) == [("0", "0", "0", "local")] * 3
    with psycopg.connect(url, prepare_threshold=None) as other:
        assert other.execute(LIMITS).fetchone() == ("3s", "1ms", "3s", "off")


def test_a_login_that_cannot_turn_triggers_on_is_refused_and_one_that_can_works(
    shop, superuser_url
):
    carry(superuser_url, {"session_replication_role": "replica"})
    refused = CliRunner(env={"TIDINGS_DATABASE_URL": shop.url}).invoke(main, ["mute", "on"])
    assert refused.exit_code == 1 and "session_replication_role" in refused.stderr
    command(superuser_url, "mute", "on")
    assert shop.search_audit(max=1)[0].action == "mute.created"
