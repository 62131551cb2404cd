"""What an INSERT costs its caller."""

import statistics
import subprocess
import time
from contextlib import contextmanager

import psutil

from tests.bench.rig import Figure
from tests.support.hub import eventually
from tidings.dev.binaries import postgres_bin

CLIENTS = 8
TURNS = 20
TURN_SECONDS = 0.25
INSERT = """INSERT INTO tidings.event (app, type, recipients, data)
            VALUES ('shop', 'order_shipped', '{u1}', '{"order_id": 7}')"""
SEND = """SELECT tidings_pgmq.send('bare', '{"order_id": 7}')"""


@contextmanager
def committing(hub, statement, last_id):
    """Yields a function that lets pgbench run for a turn, and returns its commits a second."""

    def take_turn():
        before, began = hub.value(last_id), time.perf_counter()
        pgbench.resume()
        time.sleep(TURN_SECONDS)
        pgbench.suspend()
        seconds = time.perf_counter() - began
        return (hub.value(last_id) - before) / seconds

    options = f"--no-vacuum --protocol=prepared --client={CLIENTS} --time=3600 --file=-"
    command = [postgres_bin() / "pgbench", *options.split(), hub.url]
    with psutil.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True
    ) as pgbench:
        try:
            with pgbench.stdin:
                pgbench.stdin.write(statement)
            eventually(lambda: hub.value(last_id) > 1000)
            pgbench.suspend()
            yield take_turn
        finally:
            pgbench.kill()


def commits_a_second(rig):
    """The sides take short turns, since a shared machine's speed can halve within seconds."""
    with rig.shop(1) as hub:
        hub.rows("SELECT tidings_pgmq.create('bare')")
        hub.rows("CHECKPOINT")
        with (
            committing(hub, INSERT, "SELECT coalesce(max(id), 0) FROM tidings.event") as ours,
            committing(
                hub, SEND, "SELECT coalesce(max(msg_id), 0) FROM tidings_pgmq.q_bare"
            ) as bare,
        ):
            turns = [(ours(), bare()) for _ in range(TURNS)]
    return [statistics.mean(side) for side in zip(*turns, strict=True)]


def measure(rig):
    ours, bare = rig.median_pair(lambda: commits_a_second(rig))
    yield Figure(
        f"Single-row commits from {CLIENTS} clients against pgmq.send",
        f"{ours:,.0f} and {bare:,.0f} a second",
        ours / bare,
        at_least=0.75,
    )
