"""One-recipient events to a loopback webhook, planning and records included."""

import sys

import psycopg
import uvloop

from tests.bench.peers import pgqueuer_peer
from tests.bench.rig import Figure, drain, drain_hub, insert_orders, sink, started

EVENTS = 50_000
RECIPIENTS = 10_000


def tidings_rate(rig, configure=lambda hub: None):
    with sink() as receiver, rig.shop(RECIPIENTS, address=receiver.url) as hub:
        configure(hub)
        insert_orders(hub, EVENTS, RECIPIENTS)
        return EVENTS / drain_hub(hub, receiver, EVENTS).seconds


def pgqueuer_rate(rig):
    with sink() as receiver, rig.database() as url, psycopg.connect(url, autocommit=True) as db:
        uvloop.run(pgqueuer_peer.fill(url, EVENTS))
        result = drain(
            started([sys.executable, "-m", pgqueuer_peer.__name__, url, receiver.url]),
            lambda: receiver.received >= EVENTS,
            lambda: not db.execute("SELECT FROM pgqueuer LIMIT 1").rowcount,
        )
        return EVENTS / result.seconds


def measure(rig):
    ours, pgqueuer = rig.medians(lambda: tidings_rate(rig), lambda: pgqueuer_rate(rig))
    yield Figure(
        "Webhook drain against PgQueuer",
        f"{ours:,.0f} and {pgqueuer:,.0f} a second",
        ours / pgqueuer,
        at_least=1.0,
    )
