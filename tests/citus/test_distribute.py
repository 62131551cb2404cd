"""`tidings distribute`, on a hub that is in use."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest
from click.testing import CliRunner
from psycopg.conninfo import conninfo_to_dict

from tests.citus.traffic import open_inboxes, shards_by_port, tell_all, titles, traffic
from tests.support.hub import START, Hub, eventually
from tests.support.inbox import deliver_inboxes
from tidings.admin.schema import migrate
from tidings.cli import main

IS_BEING_COPIED = """
    SELECT EXISTS (SELECT FROM pg_publication_rel WHERE strpos(prrelid::regclass::text, %s) > 0)
       AND EXISTS (SELECT FROM pg_replication_slots)
"""


def distribute(hub, *options):
    result = CliRunner().invoke(
        main, ["distribute", *options], env={"TIDINGS_DATABASE_URL": hub.url}
    )
    return result.exit_code, result.output


@pytest.fixture
def local_hub(coordinator_url):
    migrate(coordinator_url)
    with closing(Hub(coordinator_url)) as hub:
        open_inboxes(hub)
        yield hub


def test_it_moves_what_is_stored_while_messages_are_sent_and_read(cluster, local_hub):
    with traffic(local_hub):
        assert distribute(local_hub, "--shards=6")[0] == 0
    assert shards_by_port(local_hub) == {node.port: 3 for node in cluster.nodes}
    on_nodes = local_hub.value(
        "SELECT sum(result::integer) FROM"
        " run_command_on_shards('tidings_private.inbox_entry', 'SELECT count(*) FROM %s')"
    )
    assert on_nodes == len(local_hub.log("id", status="sent"))
    assert distribute(local_hub) == (0, "The inboxes are on the nodes.\n")
    assert "already have 6 shards" in distribute(local_hub, "--shards=8")[1]


def test_the_hub_works_wherever_it_is_interrupted_and_a_second_run_finishes(cluster, local_hub):
    hub, sent = local_hub, []
    hub.set_time(START)

    def works():
        hub.advance(days=2)  # which needs a new partition
        sent.append(str(len(sent)))
        tell_all(hub, sent[-1])
        deliver_inboxes(hub)
        return titles(hub, "u1") == sent

    assert works()
    for table in ("inbox_head", "inbox_entry"):
        with hub.connect(autocommit=True) as caller, ThreadPoolExecutor() as pool:
            call = pool.submit(caller.execute, "CALL tidings.distribute(4)")
            eventually(lambda table=table: hub.value(IS_BEING_COPIED, table), seconds=90)
            caller.cancel_safe()
            assert isinstance(call.exception(), psycopg.errors.QueryCanceled)
        assert works()
    assert distribute(hub)[0] == 0
    assert works() and sum(shards_by_port(hub).values()) == 4
    eventually(lambda: not hub.value("SELECT count(*) FROM pg_replication_slots"), seconds=60)
    for node in cluster.nodes:
        node.drop_orphans(conninfo_to_dict(hub.url)["dbname"])


def test_it_says_what_is_missing(cluster, empty_database_url):
    name = conninfo_to_dict(empty_database_url)["dbname"]
    migrate(empty_database_url)
    with closing(Hub(empty_database_url)) as hub:
        cluster.execute(name, "CREATE EXTENSION citus")
        assert "no node that can take shards" in distribute(hub)[1]
        cluster.keep_passwords(name, cluster.logins)
        cluster.add_node(name, cluster.nodes[0])
        assert "citus_set_coordinator_host" in distribute(hub)[1]
