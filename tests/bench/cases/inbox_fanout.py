"""One event into every inbox of a large group, from the insert until the last entry is readable."""

import time

import psutil

from tests.bench.rig import Figure, bare_send_batch, worker

RECIPIENTS = 100_000
LARGE = 1_000_000

_IS_DONE = """
    SELECT status = 'planned' AND NOT EXISTS (SELECT FROM tidings_pgmq.q_send)
    FROM tidings.event_log
"""
_BYTES_IN = """
    SELECT sum(pg_total_relation_size(oid))::bigint FROM pg_class
    WHERE relnamespace = 'tidings_private'::regnamespace AND relkind = 'r' AND relname LIKE %s
"""


def peak_megabytes(processes):
    """Of private memory, since a backend's resident size counts the shared buffers too."""
    return max((info.rss - info.shared) / 1e6 for info in (p.memory_info() for p in processes))


def fan_out(rig, recipients):
    """Seconds, the most memory of the worker and of a backend, and bytes kept for a recipient."""
    with rig.shop(recipients, channel="inbox") as hub, worker(hub) as (process, _):
        hub.rows("CHECKPOINT")
        size_before = hub.value(_BYTES_IN, "%")
        began, in_worker, in_backend = time.perf_counter(), 0, 0
        hub.send("shop", "order_shipped", ["group:all"], {"order_id": 7})
        while not hub.value(_IS_DONE):
            assert process.poll() is None, process.stdout.read()
            pids = hub.rows("SELECT pid FROM pg_stat_activity WHERE datname = current_database()")
            in_worker = max(in_worker, peak_megabytes([psutil.Process(process.pid)]))
            try:
                in_backend = max(in_backend, peak_megabytes(psutil.Process(p) for (p,) in pids))
            except psutil.NoSuchProcess:
                continue
            time.sleep(0.1)
        seconds = time.perf_counter() - began
        sent = hub.value("SELECT count(*) FROM tidings.notification_log WHERE status = 'sent'")
        assert sent == hub.value("SELECT count(*) FROM tidings_private.inbox_entry") == recipients
        hub.rows("VACUUM tidings_private.fanout")
        return (
            seconds,
            in_worker,
            in_backend,
            (hub.value(_BYTES_IN, "%") - size_before) / recipients,
        )


def measure(rig):
    runs = []

    def ours():
        runs.append(fan_out(rig, RECIPIENTS))
        return runs[-1][0]

    with rig.shop() as peer:
        seconds, bare = rig.medians(ours, lambda: bare_send_batch(peer, RECIPIENTS))
    _, in_worker, in_backend, whole_bytes = runs[-1]
    yield Figure(
        f"One event into {RECIPIENTS:,} inboxes against pgmq.send_batch",
        f"{seconds:.2f} s ({RECIPIENTS / seconds:,.0f} a second) and {bare:.2f} s",
        seconds / bare,
        at_most=20,
    )
    yield Figure(
        "Whole cost of a recipient's first message",
        "entry, head and log, before any vacuum",
        whole_bytes,
        unit="bytes",
    )

    large_seconds, large_in_worker, large_in_backend, _ = fan_out(rig, LARGE)
    against = f"{LARGE:,} inboxes against {RECIPIENTS:,}"
    yield Figure(
        f"Time for {against}",
        f"{large_seconds:.1f} s and {seconds:.2f} s",
        large_seconds / seconds,
        at_most=12,
    )
    yield Figure(
        f"The worker's memory for {against}",
        f"{large_in_worker:.0f} MB and {in_worker:.0f} MB",
        large_in_worker / in_worker,
        at_most=1.25,
    )
    yield Figure(
        f"A database process's memory for {against}",
        f"{large_in_backend:.0f} MB and {in_backend:.0f} MB",
        large_in_backend / in_backend,
    )
