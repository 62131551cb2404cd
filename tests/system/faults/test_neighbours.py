"""What else goes on in the database: many callers, an upgrade, a snapshot left open."""

import os
import subprocess
import sys
import time

import psycopg
import pytest
from psycopg import IsolationLevel

from tests.support.hub import eventually
from tests.system.faults.scenario import IS_FULL, PATIENCE, sized
from tidings.admin.schema import all_steps, migrate
from tidings.db.install.steps import Step

LEVELS = [
    IsolationLevel.READ_COMMITTED,
    IsolationLevel.REPEATABLE_READ,
    IsolationLevel.SERIALIZABLE,
]


def test_no_conflict_reaches_32_callers_at_any_isolation_level(scenario):
    callers = scenario.callers
    scenario.start_workers(4)
    for level in LEVELS:
        goal = len(callers.committed) + sized(400, 10_000)
        with callers.running(32, size=4, pause=0, isolation=level):
            eventually(lambda goal=goal: len(callers.committed) > goal or callers.errors, PATIENCE)
        assert callers.errors == [], level
    scenario.finish()
    scenario.audit()
    assert len(set(callers.committed)) < len(callers.committed), "no key was shared"
    assert deadlocks(scenario) == 0


def test_an_upgrade_during_traffic_fails_no_caller(scenario):
    upgrades, waits = sized(1, 5), 0
    scenario.start_workers(sized(1, 2))
    with scenario.callers.running(sized(2, 8)):
        for _ in range(upgrades):
            scenario.wait_for_more(sized(50, 1000))
            # As after a release that changed every function, trigger and view.
            scenario.hub.rows(
                "UPDATE tidings_private.installed_step SET checksum = 'old'"
                " WHERE NOT starts_with(name, 'migrations/')"
            )
            output = subprocess.check_output(
                [sys.executable, "-m", "tidings", "migrate"],
                env=os.environ | {"TIDINGS_DATABASE_URL": scenario.hub.url},
                stderr=subprocess.STDOUT,
            )
            waits += output.count(b"waiting for")
            assert "old" not in {step.checksum for step in scenario.hub.installed()}
        scenario.wait_for_more(50)
    assert scenario.callers.errors == []
    scenario.finish()
    scenario.counts |= {
        "upgrades": upgrades,
        "fresh starts": waits,
        "deadlocks": deadlocks(scenario),
    }
    scenario.audit()


@pytest.mark.skipif(not IS_FULL, reason="only in the full form")
def test_an_upgrade_does_not_wait_for_a_long_autovacuum(own_scenario):
    hub = own_scenario.hub
    own_scenario.callers.send(2000)
    hub.rows(
        "ALTER TABLE tidings.event"
        " SET (autovacuum_vacuum_cost_delay = 100, autovacuum_vacuum_cost_limit = 1)"
    )
    hub.rows("UPDATE tidings.event SET detail = NULL")
    hub.rows("ALTER SYSTEM SET autovacuum_naptime = 1")
    hub.rows("SELECT pg_reload_conf()")
    vacuuming = "SELECT FROM pg_stat_progress_vacuum WHERE relid = 'tidings.event'::regclass"
    eventually(lambda: hub.value(f"SELECT EXISTS ({vacuuming})"), PATIENCE)
    later = Step("migrations/999_later.sql", "SELECT")
    assert migrate(hub.url, steps=[later, *all_steps()], patience=0)
    own_scenario.start_workers(1)
    own_scenario.finish()
    own_scenario.audit()


def test_health_names_an_open_snapshot_and_speed_returns_after_it(scenario, login):
    hub = scenario.hub

    def named():
        query = "SELECT subject FROM tidings.health WHERE cause = 'old_transaction'"
        return [subject for (subject,) in hub.rows(query)]

    def rate():
        began, count = time.monotonic(), sized(100, 10_000)
        scenario.callers.send(count)
        scenario.finish()
        return round(count / (time.monotonic() - began))

    scenario.start_workers(1)
    before = rate()
    with psycopg.connect(login()) as reader:
        reader.isolation_level = IsolationLevel.REPEATABLE_READ
        reader.execute("SELECT")
        if IS_FULL:
            with scenario.callers.running(size=10):
                time.sleep(180)
        else:
            for seconds in (60, 120):
                scenario.skip(seconds)
                hub.tick()
                eventually(lambda: hub.rows("TABLE tidings_private.seen_transaction"))
        assert named() == [f"pid {reader.info.backend_pid}"]
        scenario.finish()
        during = rate()
        released = hub.value("SELECT now()")
    assert named() == []
    if IS_FULL:
        vacuumed = "SELECT last_autovacuum > %s FROM pg_stat_user_tables WHERE relname = 'lease'"
        eventually(lambda: hub.value(vacuumed, released), PATIENCE)
        after = rate()
        scenario.counts |= {"rate before": before, "rate during": during, "rate after": after}
        assert after > 0.6 * before
    scenario.audit()


def deadlocks(scenario):
    query = "SELECT deadlocks FROM pg_stat_database WHERE datname = current_database()"
    return scenario.hub.value(query)
