"""A database that crashes, is replaced by its replica or a dump, or stops answering."""

import shutil
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from psycopg.conninfo import make_conninfo

from tests.support.hub import eventually
from tests.support.paths import ROOT
from tests.system.faults.proxy import Proxy
from tests.system.faults.scenario import IS_FULL, sized
from tests.system.faults.sink import accept, hang
from tidings.dev.binaries import postgres_bin
from tidings.dev.cluster import Cluster
from tidings.worker.settler import MOST_UNSETTLED

TRAFFIC = {"size": sized(10, 25)}
ARRIVALS = sized(150, 3000)


def test_a_crash_of_the_server_loses_nothing(own_scenario, own_server):
    scenario, crashes = own_scenario, sized(1, 5)
    scenario.start_workers(2)
    with scenario.callers.running(**TRAFFIC):
        for _ in range(crashes):
            scenario.wait_for_more(ARRIVALS)
            own_server.restart("immediate")
        scenario.wait_for_more(ARRIVALS)
    assert own_server.log.read_text().count("automatic recovery in progress") == crashes
    scenario.move_to(own_server.url())
    scenario.finish(skipping=True)
    scenario.counts["crashes"] = crashes
    scenario.audit(most_repeats=2 * MOST_UNSETTLED)


def test_a_promoted_replica_carries_on_with_the_same_workers(own_scenario, own_server):
    scenario = own_scenario
    with synchronous_replica(own_server) as replica:
        scenario.callers.url = either = make_conninfo(
            own_server.url(),
            host="127.0.0.1,127.0.0.1",
            port=f"{own_server.port},{replica.port}",
            target_session_attrs="read-write",
        )
        scenario.start_workers(2, either)
        with scenario.callers.running(**TRAFFIC):
            scenario.wait_for_more(ARRIVALS)
            own_server.stop("immediate")
            scenario.move_to(replica.url())
            assert scenario.hub.value("SELECT pg_promote()")
            scenario.wait_for_more(ARRIVALS)
        scenario.finish(skipping=True)
        scenario.audit(most_repeats=2 * MOST_UNSETTLED)


@contextmanager
def synchronous_replica(primary):
    with tempfile.TemporaryDirectory(dir=primary.directory.parent) as name:
        folder = Path(name)
        folder.chmod(0o711)
        shutil.copy(primary.directory / "password", folder)
        replica = Cluster(folder, settings=primary.settings)
        options = ["--write-recovery-conf", "--checkpoint=fast", "--no-sync"]
        run("pg_basebackup", *options, "--dbname", primary.url(), "--pgdata", replica.data)
        for path in [replica.data, *replica.data.rglob("*")]:
            shutil.chown(path, primary.data.owner())
        with replica, primary.connect() as connection:
            connection.execute("ALTER SYSTEM SET synchronous_standby_names = '*'")
            connection.execute("SELECT pg_reload_conf()")
            state = "SELECT sync_state FROM pg_stat_replication"
            eventually(lambda: connection.execute(state).fetchall() == [("sync",)])
            yield replica


def test_another_worker_takes_over_from_one_whose_connections_go_silent(scenario):
    with closing(Proxy(scenario.hub.url)) as proxy:
        scenario.start_workers(1, proxy.url)
        with scenario.callers.running(**TRAFFIC):
            scenario.wait_for_more(ARRIVALS)
            proxy.last_words = b"tidings.claim_within('webhook'"
            eventually(lambda: not proxy.last_words)
            scenario.start_workers(1)
            scenario.wait_for_more(ARRIVALS)
        scenario.finish(skipping=True)
        scenario.audit(most_repeats=MOST_UNSETTLED)


@pytest.mark.skipif(not IS_FULL, reason="the worker waits a minute before it hangs up")
def test_a_lone_worker_replaces_connections_that_go_silent(scenario):
    with closing(Proxy(scenario.hub.url)) as proxy:
        scenario.start_workers(1, proxy.url)
        with scenario.callers.running():
            scenario.wait_for_more(500)
            proxy.last_words = b"tidings.settle("
            eventually(lambda: not proxy.last_words)
        began = time.monotonic()
        scenario.finish()
        scenario.counts["seconds to finish"] = round(time.monotonic() - began)
        scenario.audit(most_repeats=MOST_UNSETTLED)


def test_a_restored_dump_carries_on_with_all_that_was_pending(scenario, own_server, tmp_path):
    hub, callers, count = scenario.hub, scenario.callers, sized(200, 5000)
    [worker] = scenario.start_workers(1)
    callers.send(count)
    scenario.wait_for_more(count // 10)
    scenario.sink.answer["webhook"] = hang
    callers.send(count)
    eventually(lambda: hub.value("SELECT count(*) FROM tidings_private.lease") >= 64)
    worker.kill()
    worker.wait()
    scenario.sink.answer["webhook"] = accept
    callers.commit([callers.event("receipt", "u1", delay=60)])
    callers.send(count)
    hub.plan_all()
    callers.send(count)
    assert {"pending", "waiting", "planned"} <= {e.status for e in hub.rows("TABLE tidings.event")}

    dump = tmp_path / "hub.dump"
    run("pg_dump", "--format=custom", "--file", dump, hub.url)
    run("pg_restore", "--single-transaction", "--dbname", url := new_home(own_server), dump)
    scenario.move_to(url)
    scenario.start_workers(1)
    scenario.finish(skipping=True)
    scenario.audit(most_repeats=MOST_UNSETTLED)
    assert scenario.counts["unknown"] >= 64


def new_home(server):
    """An empty database, with the roles that the manual says to make."""
    manual = (ROOT / "docs/operate/backup.md").read_text()
    roles = manual.partition("A dump holds no roles")[2].split("```")[1].removeprefix("sql")
    with server.connect() as connection:
        connection.execute("CREATE ROLE hub_owner LOGIN CREATEROLE PASSWORD 'restored'")
        connection.execute("CREATE DATABASE shop OWNER hub_owner")
        connection.execute(f"SET SESSION AUTHORIZATION hub_owner; {roles}")
    return server.url("shop", "hub_owner", "restored")


def run(program, *arguments):
    subprocess.run([postgres_bin() / program, *arguments], check=True)
