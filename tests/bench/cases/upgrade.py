"""A caller's longest wait while the first release is upgraded, with a large history and none."""

import os
import statistics
import subprocess
import sys
import time
from contextlib import contextmanager

from tests.bench.rig import Figure, insert_orders, timed
from tests.support.paths import ROOT
from tests.support.releases import RELEASES, release_tree
from tidings.db.install import lacking

NOTIFICATIONS = 10_000_000
RECIPIENTS = 10
ORDER = """INSERT INTO tidings.event (app, type, recipients, data)
           VALUES ('shop', 'order_shipped', '{u1}', '{"order_id": 7}')"""


@contextmanager
def migrating(tree, url):
    """`tidings migrate` from that checkout, in a process of its own."""
    settings = os.environ | {"PYTHONPATH": str(tree / "py"), "TIDINGS_DATABASE_URL": url}
    command = [sys.executable, "-B", "-m", "tidings", "migrate"]
    with subprocess.Popen(command, env=settings, stdout=subprocess.DEVNULL) as process:
        yield process
    assert process.returncode == 0


def install_first_release(url):
    with migrating(release_tree(RELEASES[0]), url) as process:
        process.wait()


def add_history(hub, notifications):
    """In the first release's columns. Every eleventh event was folded into the one before it."""
    insert_orders(hub, notifications // RECIPIENTS * 11 // 10, RECIPIENTS)
    with hub.connection.transaction():
        hub.rows("SET LOCAL session_replication_role = replica")  # set-up is not what is measured
        hub.rows("SET LOCAL search_path = tidings_private")
        hub.rows(
            "UPDATE tidings.event SET recipients = '{group:all}',"
            " status = CASE mod(id, 11) WHEN 0 THEN 'discarded' ELSE 'planned' END,"
            " reason = CASE mod(id, 11) WHEN 0 THEN 'folded' END,"
            " detail = CASE mod(id, 11) WHEN 0 THEN repeat_of(id - 1) END"
        )
        hub.rows("SELECT pgmq.purge_queue('tidings_plan_standard')")
        hub.rows(
            "INSERT INTO notification (event_id, app, type, category, class, priority, recipient,"
            " recipient_id, channel, address, status, provider, subject, body, attempts,"
            " created_at, due_at, expires_at, sent_at, settled_at)"
            " SELECT e.id, 'shop', 'order_shipped', 'orders', 'operational', 'standard',"
            " r.external_id, r.id, 'webhook', 'http://127.0.0.1:1/', 'sent', 'hook',"
            " 'Order shipped', 'It is on its way.', 1, now(), now(), now(), now(), now()"
            " FROM tidings.event e, LATERAL (SELECT * FROM recipient WHERE e.id > 0 OFFSET 0) r"
            " WHERE e.status = 'planned'"
        )
        hub.rows(
            "INSERT INTO attempt (notification_id, at, provider, result)"
            " SELECT id, sent_at, provider, 'ok' FROM notification"
        )
    hub.rows("VACUUM ANALYZE")
    hub.rows("CHECKPOINT")
    assert hub.value("SELECT count(*) FROM tidings_private.attempt") == notifications


def upgrade(rig, notifications):
    """The longest that one insert took, and the whole of `tidings migrate`, in seconds."""
    with rig.shop(RECIPIENTS, install=install_first_release) as hub:
        add_history(hub, notifications)
        waits, began = [], time.perf_counter()
        with migrating(ROOT, hub.url) as process:
            while process.poll() is None:
                waits.append(timed(lambda: hub.connection.execute(ORDER)))
                time.sleep(0.005)
        seconds = time.perf_counter() - began
        assert lacking(hub.connection) == []
        accepted = hub.value("SELECT count(*) FROM tidings.event WHERE status = 'pending'")
        assert accepted == len(waits)
        return max(waits), seconds


def measure(rig):
    full, seconds = upgrade(rig, NOTIFICATIONS)  # once, since filling takes minutes
    empty = statistics.median(upgrade(rig, 0)[0] for _ in range(rig.runs))
    yield Figure(
        f"Longest wait of an insert in an upgrade, {NOTIFICATIONS:,} notifications against none",
        f"{full * 1000:,.0f} and {empty * 1000:,.0f} ms; migrate took {seconds:,.1f} s",
        full / empty,
        at_most=2,
    )
