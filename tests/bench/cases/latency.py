"""The time from commit to request on an idle hub."""

from functools import partial

from tests.bench.peers import graphile
from tests.bench.rig import Figure, idle_latencies, sink, worker

ORDER = """INSERT INTO tidings.event (app, type, recipients, data)
           VALUES ('shop', 'order_shipped', '{u1}', '{"order_id": 1}')"""
JOB = """SELECT graphile_worker.add_job('post', '{"order_id": 1}')"""


def latencies_of_hubs(hubs, receiver, rounds=6):
    with worker(hubs[0]), worker(hubs[1]):
        commits = [partial(hub.connection.execute, ORDER) for hub in hubs]
        return idle_latencies(receiver, commits, rounds)


def latencies(rig):
    with (
        sink() as receiver,
        rig.shop(1000, address=receiver.url) as hub,
        graphile.installed(rig) as (url, db),
    ):
        hub.rows("CHECKPOINT")
        with worker(hub), graphile.worker(url, receiver.url):
            commits = [lambda: hub.connection.execute(ORDER), lambda: db.execute(JOB)]
            return idle_latencies(receiver, commits)


def measure(rig):
    ours, peer = rig.median_pair(lambda: latencies(rig))
    yield Figure(
        "Idle latency, p50, against Graphile Worker",
        f"{ours * 1000:.1f} ms and {peer * 1000:.1f} ms",
        ours / peer,
        at_most=2,
    )
