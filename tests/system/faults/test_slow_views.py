"""An app's watch or audience view hangs in a real worker that has the fewest connections."""

import asyncio

import psycopg
import pytest

from tests.support.campaigns import progress, send_campaign
from tests.support.hub import eventually
from tidings.worker import Worker, watcher

VIEWS = """
    CREATE TABLE is_broken ();
    CREATE FUNCTION public.never_ends() RETURNS text LANGUAGE plpgsql AS $$
    BEGIN
        WHILE EXISTS (SELECT FROM is_broken) LOOP
            PERFORM pg_advisory_xact_lock_shared(7, 7);
            BEGIN PERFORM pg_sleep(3600); EXCEPTION WHEN query_canceled THEN NULL; END;
        END LOOP;
        RETURN 'ann';
    END $$;
    CREATE VIEW slow AS SELECT never_ends() AS recipient;
    CREATE VIEW blog AS SELECT 'ann' AS recipient;
    GRANT SELECT ON is_broken, slow, blog TO tidings_watcher"""
HANGING = (
    "SELECT pid FROM pg_locks l JOIN pg_database d ON d.oid = l.database"
    " WHERE d.datname = current_database() AND (l.classid, l.objid, l.objsubid) = (7, 7, 2)"
)


@pytest.fixture
def apps(hub, superuser_url):
    hub.rows(VIEWS)
    for app in ("slow", "blog"):
        hub.set_app(app)
        hub.set_recipient(app, "ann")
        hub.set_category(app, "news", "operational", ["inbox"])
        hub.set_event_type(app, "news", "news")
        hub.set_template(app, "news", {"subject": "News", "body": "Hello."})
        hub.set_audience(app, "all", app)
    yield hub
    with psycopg.connect(superuser_url) as root:
        root.execute(f"SELECT pg_terminate_backend(pid) FROM ({HANGING}) hanging")


def start(hub, app, kind, timeout):
    if kind == "watch":
        return hub.set_watch(app, "all", app, "news", timeout=timeout)
    return send_campaign(hub, "news", app, segment={"audience": "all"})


@pytest.mark.parametrize("kind", ["watch", "campaign"])
def test_another_apps_views_are_read_during_a_hang(apps, login, kind):
    start(apps, "slow", kind, "45s")
    apps.rows("INSERT INTO is_broken DEFAULT VALUES")
    apps.start_worker("--connections", "3", url=login("tidings_worker"))
    hanging = eventually(lambda: apps.rows(HANGING))
    for each in ("watch", "campaign"):
        start(apps, "blog", each, "45s")
    eventually(lambda: apps.unread_count("blog", "ann") == 2)
    assert apps.rows(HANGING) == hanging


def test_a_view_that_ignores_its_timeout_is_ended(apps, login, monkeypatch, caplog):
    monkeypatch.setattr(watcher, "AUDIENCE_TIMEOUT", "100ms")
    campaign = start(apps, "slow", "campaign", None)
    start(apps, "slow", "watch", "100ms")
    apps.rows("INSERT INTO is_broken DEFAULT VALUES")
    apps.plan_all()

    def wait_for_the_ends():
        eventually(lambda: progress(apps, campaign).status == "paused")
        assert "connection was ended" in progress(apps, campaign).detail
        eventually(lambda: caplog.text.count("could not read views for app slow") == 2)
        assert apps.watches("slow")[0].error == "the scan has not finished"
        eventually(lambda: not apps.rows(HANGING))

    async def work():
        worker = Worker(login("tidings_worker"))
        running = asyncio.create_task(worker.run())
        try:
            await asyncio.to_thread(wait_for_the_ends)
        finally:
            worker.stop()
            await running

    asyncio.run(work())
