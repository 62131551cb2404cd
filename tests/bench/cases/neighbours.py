"""How long one app's message takes while another floods, hangs or fails in the same lane."""

import statistics
import time
from contextlib import ExitStack

from tests.bench.rig import Figure, insert_orders, sink, worker
from tests.support.http_server import LocalServer, Response
from tests.support.hub import eventually

PROBES = 100
PAUSE = 0.03
HANGS = "BEGIN PERFORM pg_sleep(3600); RETURN NULL; END"
CATCHES = """BEGIN LOOP BEGIN PERFORM pg_sleep(3600);
                      EXCEPTION WHEN query_canceled THEN NULL; END; END LOOP; END"""
WAITED = """SELECT extract(epoch FROM n.sent_at - e.created_at)::float8
            FROM tidings.notification_log n JOIN tidings.event e ON e.id = n.event_id
            WHERE n.app = 'bank' AND n.sent_at IS NOT NULL"""


def add_mail(hub, name, receiver, **options):
    config = {"host": "127.0.0.1", "port": receiver.smtp_port, "tls": "none", "from": "a@b.example"}
    hub.add_provider(name, "smtp", config, **options)


def hanging_mail_server(hub, stack):
    add_mail(hub, "theirs", stack.enter_context(sink(600)), apps=["shop"])
    add_mail(hub, "ours", stack.enter_context(sink()), apps=["bank"])
    insert_orders(hub, 8, 8)


def slow_mail_backlog(hub, stack):
    add_mail(hub, "shared", stack.enter_context(sink(0.1)))
    insert_orders(hub, 2000, 100)


def slow_host(hub, stack):
    point_at(hub, "shop", "u1", stack.enter_context(sink(4)).url)
    insert_orders(hub, 640, 1)


def planning_backlog(hub, stack):
    insert_orders(hub, 50_000, 100)


def huge_audience(hub, stack):
    hub.send("shop", "order_shipped", ["group:all"], {"order_id": 1})


def bad_url(reply):
    def start(hub, stack):
        host = stack.enter_context(LocalServer(lambda r: reply if r.path == "/bad" else Response()))
        point_at(hub, "shop", "u1", f"{host.url}/bad")
        point_at(hub, "bank", "ana", f"{host.url}/good")
        insert_orders(hub, 200, 1)

    return start


def app_function(body, register):
    def start(hub, stack):
        for name, text in [("bad", body), ("good", "BEGIN RETURN NULL; END")]:
            hub.rows(
                f"CREATE FUNCTION public.{name}(tidings.event) RETURNS text"
                f" LANGUAGE plpgsql AS $$ {text} $$"
            )
        register(hub, "shop", "bad")
        register(hub, "bank", "good")
        insert_orders(hub, 300, 100)

    return start


def as_filter(hub, app, function):
    hub.set_filter(app, function, function)


def as_last_check(hub, app, function):
    hub.set_last_check(app, "order_shipped", function)


def point_at(hub, app, recipient, url):
    hub.set_contact(app, recipient, "webhook", url)


# What the neighbour does, on which channel, and with how many recipients.
NEIGHBOURS = {
    "8 mails to a server that hangs": (hanging_mail_server, "email", 100),
    "2,000 mails at 100 ms each, through the same provider": (slow_mail_backlog, "email", 100),
    "640 webhooks to a host that answers in 4 s": (slow_host, "webhook", 100),
    "50,000 events to plan": (planning_backlog, "webhook", 100),
    "an audience of 500,000": (huge_audience, "webhook", 500_000),
    "a URL on the same host that asks for an hour's pause": (
        bad_url(Response(429, headers={"Retry-After": "3600"})),
        "webhook",
        100,
    ),
    "a URL on the same host that answers 500": (bad_url(Response(500)), "webhook", 100),
    "a filter that hangs": (app_function(HANGS, as_filter), "webhook", 100),
    "a filter that catches query_canceled": (app_function(CATCHES, as_filter), "webhook", 100),
    "a last check that hangs": (app_function(HANGS, as_last_check), "webhook", 100),
}


def p99(rig, disturb, channel, recipients):
    """Seconds from the insert until the message is recorded as sent, from the neighbour's start."""
    with ExitStack() as stack:
        receiver = stack.enter_context(sink())
        address = receiver.url if channel == "webhook" else "u{}@example.com"
        hub = stack.enter_context(rig.shop(recipients, channel, address))
        hub.set_app("bank")
        # A large audience goes one lane down, so there the neighbour starts one lane up.
        hub.set_category("shop", "orders", "transactional", [channel])
        kind = "operational" if disturb is huge_audience else "transactional"
        hub.set_category("bank", "orders", kind, [channel])
        hub.set_event_type("bank", "order_shipped", "orders")
        hub.set_contact("bank", "ana", channel, address.format("ana"))
        hub.rows("CHECKPOINT")
        stack.enter_context(worker(hub))
        time.sleep(1)
        disturb(hub, stack)
        for _ in range(PROBES):
            hub.send("bank", "order_shipped", ["ana"])
            time.sleep(PAUSE)
        eventually(lambda: time.sleep(0.5) or len(hub.rows(WAITED)) == PROBES, seconds=300)
        waits = [seconds for (seconds,) in hub.rows(WAITED)]
        return statistics.quantiles(waits, n=100, method="inclusive")[98]


def measure(rig):
    for name, neighbour in NEIGHBOURS.items():
        runs = [p99(rig, *neighbour) for _ in range(rig.runs)]
        yield Figure(
            f"Another app's p99 beside {name}",
            ", ".join(f"{seconds:.2f} s" for seconds in runs),
            statistics.median(runs),
            at_most=1,
            unit="s",
        )
