"""What the benchmarks share: fresh databases, a sink, timed processes and figures."""

import itertools
import os
import socket
import statistics
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from urllib.parse import urlsplit

import psutil

from tests.support.hub import Hub, eventually
from tests.support.webhook_receiver import WEBHOOK_SECRET
from tidings.admin.schema import migrate

MOST_STOLEN = 0.03
MOST_TRIES = int(os.environ.get("BENCH_TRIES", "3"))


@dataclass
class Figure:
    work: str
    measured: str
    value: float
    at_least: float | None = None
    at_most: float | None = None
    unit: str = "times"

    @property
    def result(self):
        return f"{self.value:.2f} {self.unit}"

    @property
    def target(self):
        if self.at_least is not None:
            return f"at least {self.at_least:g}"
        return "" if self.at_most is None else f"at most {self.at_most:g}"

    @property
    def is_met(self):
        return (self.at_least or 0) <= self.value <= (self.at_most or self.value)


def undisturbed(measurement):
    """Measures again if the machine's host took its cores away meanwhile, whatever the result."""
    tries = []
    while len(tries) < MOST_TRIES:
        before = psutil.cpu_times()
        result = measurement()
        after = psutil.cpu_times()
        stolen = getattr(after, "steal", 0) - getattr(before, "steal", 0)  # only Linux counts it
        share = stolen / max(sum(after) - sum(before), 1)
        if share <= MOST_STOLEN:
            return result
        tries.append((share, result))
    share, result = min(tries, key=lambda tried: tried[0])
    print(f"The host took {share:.0%} of the cores from the calmest try.", file=sys.stderr)
    return result


class Rig:
    def __init__(self, cluster, runs):
        self.cluster = cluster
        self.runs = runs
        self._serial = itertools.count(1)
        with cluster.connect() as connection:
            assert connection.execute("SHOW fsync").fetchone() == ("on",)
            version = connection.execute("SHOW server_version").fetchone()[0]
        self.server_version = f"PostgreSQL {version.split()[0]}"

    def medians(self, *measurements):
        """Runs the measurements in turn, so that drift in the machine's speed touches all alike."""
        rounds = [
            [undisturbed(measurement) for measurement in measurements] for _ in range(self.runs)
        ]
        return [statistics.median(results) for results in zip(*rounds, strict=True)]

    def median_pair(self, measurement):
        """For a measurement of two sides at once: that of the run with the median ratio."""
        pairs = [undisturbed(measurement) for _ in range(self.runs)]
        return sorted(pairs, key=lambda pair: pair[0] / pair[1])[self.runs // 2]

    @contextmanager
    def database(self):
        name = f"bench_{next(self._serial)}"
        with self.cluster.connect() as connection:
            connection.execute(f"CREATE DATABASE {name}")
            try:
                yield self.cluster.url(name)
            finally:
                connection.execute(f"DROP DATABASE {name} WITH (FORCE)")

    @contextmanager
    def shop(self, recipients=0, channel="webhook", address="http://127.0.0.1:1/", install=migrate):
        """A hub on the real clock, with u1, u2... in the group `all`. `{}` in an address is n."""
        with self.database() as url:
            install(url)
            hub = Hub(url)
            hub.set_app("shop")
            hub.set_category("shop", "orders", "operational", [channel])
            hub.set_event_type("shop", "order_shipped", "orders", requires=["order_id"])
            template = {"subject": "Order {{ order_id }} shipped", "body": "It is on its way."}
            hub.set_template("shop", "order_shipped", template)
            hook = {"secret": WEBHOOK_SECRET, "allow_hosts": ["127.0.0.0/8"]}
            hub.add_provider("hook", "webhook", hook)
            _add_recipients(hub, recipients, channel, address)
            try:
                yield hub
            finally:
                hub.close()


def _add_recipients(hub, count, channel, address):
    """Set-up is not what is measured, so it skips the functions and their audit rows."""
    hub.set_group("shop", "all")
    with hub.connection.transaction():
        hub.rows("SET LOCAL session_replication_role = replica")
        hub.rows("SET LOCAL search_path = tidings_private")
        hub.rows(
            "INSERT INTO recipient (directory, external_id)"
            " SELECT 'shop', 'u' || n FROM generate_series(1, %s::int) n",
            count,
        )
        hub.rows(
            "INSERT INTO member (recipient_id, app, group_name)"
            " SELECT id, 'shop', 'all' FROM recipient"
        )
        hub.rows(
            "INSERT INTO contact (recipient_id, channel, address)"
            " SELECT r.id, c.name, replace(%s, '{}', r.id::text) FROM recipient r, channel c"
            " WHERE c.name = %s AND c.needs_contact",
            address,
            channel,
        )
    hub.rows("VACUUM ANALYZE")


def insert_orders(hub, count, recipients):
    hub.rows(
        "INSERT INTO tidings.event (app, type, recipients, data)"
        " SELECT 'shop', 'order_shipped', ARRAY['u' || 1 + mod(n, %s)],"
        " jsonb_build_object('order_id', n) FROM generate_series(1, %s::int) n",
        recipients,
        count,
    )


@dataclass
class Sink:
    url: str
    smtp_port: int
    secure_urls: list[str]

    @property
    def received(self):
        return int(self._state()[0])

    @property
    def last_at(self):
        """On the monotonic clock, which all processes share."""
        return float(self._state()[1])

    @property
    def waits(self):
        return [float(seconds) for seconds in self._state("waits")]

    def _state(self, path=""):
        """Asked fifty times a second during a drain, so without the cost of an HTTP client."""
        with socket.socket() as connection, connection.makefile("rb") as reply:
            connection.connect(("127.0.0.1", urlsplit(self.url).port))
            connection.sendall(f"GET /{path}\r\n\r\n".encode())
            return reply.read().split()


@contextmanager
def sink(delay=0, certificate=None, hosts=()):
    """HTTP and SMTP servers in a process of their own, which count what arrives."""
    secure = [certificate, *hosts] if certificate else []
    with started([sys.executable, "-m", "tests.bench.sink", str(delay), *secure]) as (_, ports):
        http_port, smtp_port, *others = ports.split()
        urls = [f"https://{host}:{port}/" for host, port in zip(hosts, others, strict=True)]
        yield Sink(f"http://127.0.0.1:{http_port}/", int(smtp_port), urls)


def idle_latency(receiver, commit_one, samples):
    """The median seconds from just before a commit until its request arrives."""
    seconds = []
    for sample in range(samples):
        time.sleep(0.1 + sample % 7 * 0.03)  # so that the samples fall on all parts of a poll
        began = time.monotonic()
        commit_one()
        time.sleep(0.05)  # asking the sink sooner would take a core from what is measured
        eventually(lambda since=began: receiver.last_at > since)
        seconds.append(receiver.last_at - began)
    return statistics.median(seconds)


def idle_latencies(receiver, commits, rounds=6):
    """The sides alternate every two seconds, since the machine drifts by more than they differ."""
    seconds = [[idle_latency(receiver, one, samples=7) for one in commits] for _ in range(rounds)]
    return [statistics.median(of_side) for of_side in zip(*seconds, strict=True)]


@contextmanager
def started(command):
    """A process that has printed its first line, which it does once its imports are done."""
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        try:
            yield process, process.stdout.readline().strip()
        finally:
            process.kill()


def worker(hub):
    """A `tidings worker` with its default settings."""
    setting = f"TIDINGS_DATABASE_URL={hub.url}"
    return started(["env", setting, sys.executable, "-m", "tidings", "worker"])


@dataclass
class Drain:
    seconds: float
    peak_megabytes: float


def drain(running, has_arrived, is_recorded):
    """Times a process from its start until the sink has everything and the database says so."""
    with running as (process, _):
        began, peak = time.perf_counter(), 0
        watched = psutil.Process(process.pid)

        def is_done():
            nonlocal peak
            assert process.poll() is None, process.stdout.read()
            peak = max(peak, watched.memory_info().rss)
            return has_arrived() and is_recorded()

        eventually(is_done, seconds=1800)
        return Drain(time.perf_counter() - began, peak / 1e6)


def drain_hub(hub, receiver, count):
    """Drains `count` notifications, and checks that each arrived once and was recorded."""
    hub.rows("CHECKPOINT")
    earlier_calls = receiver.received
    earlier_id = hub.value("SELECT coalesce(max(id), 0) FROM tidings_private.notification")
    result = drain(
        worker(hub),
        lambda: receiver.received >= earlier_calls + count,
        lambda: not hub.value("SELECT EXISTS (SELECT FROM tidings_private.lease)"),
    )
    sent = hub.value(
        "SELECT count(*) FROM tidings.notification_log WHERE status = 'sent' AND id > %s",
        earlier_id,
    )
    assert sent == receiver.received - earlier_calls == count
    return result


def timed(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def bare_send_batch(hub, count):
    """Seconds for pgmq alone to queue `count` small messages."""
    hub.rows("SELECT tidings_pgmq.drop_queue('bare')")
    hub.rows("SELECT tidings_pgmq.create('bare')")
    hub.rows("CHECKPOINT")
    return timed(
        lambda: hub.rows(
            "SELECT count(*) FROM tidings_pgmq.send_batch('bare', ARRAY("
            "SELECT jsonb_build_object('recipient', n) FROM generate_series(1, %s::int) n))",
            count,
        )
    )
