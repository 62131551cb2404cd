"""A process that a later release leaves behind stops and says so. Any other keeps working."""

import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import psycopg
import pytest

from tests.support.hub import eventually
from tidings.admin.schema import all_steps, migrate
from tidings.db.install import compatibility
from tidings.db.install.steps import Step, file_steps

HARMLESS = Step("migrations/998_later.sql", "SELECT")
# Its event can be seen only together with the migration.
BREAKING = Step(
    "migrations/999_new_jobs.breaking.sql", "SELECT tidings.send('shop', 'update', '{bob}')"
)
TOO_OLD = f"too old for the database, which is at version .* and has {BREAKING.name}"
ORDER = {"type": "update", "recipients": ["alice"]}


def later_build(*migrations):
    """It has the same version, and changes a definition too."""
    *steps, last = file_steps()
    return [*migrations, *steps, replace(last, sql=last.sql + "\n"), *all_steps()[len(steps) + 1 :]]


def test_a_worker_outlasts_a_harmless_migration_and_stops_at_a_breaking_one(shop, login):
    def status_of_last_event():
        return shop.value("SELECT status FROM tidings.event ORDER BY id DESC LIMIT 1")

    def start():
        return shop.start_worker(
            url=url, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )

    url = login("tidings_worker")
    worker = start()
    eventually(shop.workers)
    migrate(shop.url, steps=later_build(HARMLESS))
    shop.send("shop", "update", ["alice"])
    eventually(lambda: status_of_last_event() == "planned")

    migrate(shop.url, steps=later_build(HARMLESS, BREAKING))
    assert worker.wait(30) == 1
    assert "taking no more work: this process is too old for the database" in worker.stdout.read()
    assert shop.workers() == []

    restarted = start()
    assert restarted.wait(30) == 1
    assert f"{BREAKING.name}\nHint: Upgrade the tidings package" in restarted.stdout.read()
    assert status_of_last_event() == "pending"


@pytest.mark.parametrize(("later", "error"), [(BREAKING, TOO_OLD), (HARMLESS, "was upgraded")])
def test_a_stage_that_waited_for_a_migration_takes_nothing(shop, later, error):
    checked = threading.Event()

    def plan():
        with shop.connect() as worker:
            worker.execute(compatibility.CHECK)
            checked.set()
            eventually(lambda: shop.rows(is_paused))
            worker.execute("SELECT tidings.plan()")

    is_paused = "SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND objid = 7 AND NOT granted"
    pause = Step(
        "migrations/997_pause.sql", "SET LOCAL lock_timeout = 0; SELECT pg_advisory_lock(7)"
    )
    shop.rows("SELECT pg_advisory_lock(7)")
    with ThreadPoolExecutor() as pool:
        planning = pool.submit(plan)
        assert checked.wait(30)
        upgrade = pool.submit(migrate, shop.url, steps=[pause, later, *all_steps()])
        waiting = "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND NOT granted"
        try:
            eventually(lambda: shop.value(waiting) == 2)
        finally:
            shop.rows("SELECT pg_advisory_unlock(7)")
        upgrade.result()
        with pytest.raises(psycopg.OperationalError, match=error):
            planning.result()


def test_a_server_outlasts_a_harmless_migration_and_stops_at_a_breaking_one(shop, api, caplog):
    client = api.as_app("shop", "trigger")
    migrate(shop.url, steps=later_build(HARMLESS))
    assert api.anonymous.get("/readyz").status_code == 200
    assert client.post("/apps/shop/events", json=ORDER).status_code == 202

    migrate(shop.url, steps=later_build(HARMLESS, BREAKING))
    ready = api.anonymous.get("/readyz")
    assert (ready.status_code, ready.json["causes"]) == (503, ["process_too_old"])
    refused = client.post("/apps/shop/events", json=ORDER)
    assert (refused.status_code, refused.json["detail"]) == (
        503,
        "this server is too old for the database",
    )
    assert sum("not serving" in line and BREAKING.name in line for line in caplog.messages) == 2
    assert shop.value("SELECT count(*) FROM tidings.event") == 2


def test_a_process_that_has_the_breaking_migration_is_served(shop):
    migrate(shop.url, steps=[BREAKING, *all_steps()])
    shop.require_compatible(999)
    with pytest.raises(psycopg.OperationalError, match=TOO_OLD):
        shop.require_compatible(998)


def test_an_unfinished_online_migration_only_degrades_the_hub(shop, api, monkeypatch):
    online = Step("migrations/999_later.online.sql", "SELECT")
    monkeypatch.setattr("tidings.db.install.file_steps", lambda: (*file_steps(), online))
    ready = api.anonymous.get("/readyz")
    assert ready.status_code == 200
    assert "migration_unfinished" in ready.json["causes"]
    migrate(shop.url, steps=[*all_steps(), online])
    assert "migration_unfinished" not in api.anonymous.get("/readyz").json["causes"]
