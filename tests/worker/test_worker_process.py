"""Real worker processes: stopping, dying, losing the database, and slow providers."""

import signal
import subprocess
import threading

import pytest
from psycopg.types.json import Jsonb

from tests.support.http_server import Response
from tests.support.hub import eventually
from tests.support.smtp_server import HANG, SmtpServer

ORDER = {"order_id": 7}


@pytest.fixture
def gate(shop, webhook_receiver):
    """Calls to `slow`'s endpoint hang until the gate is set. Those to `quick`'s do not."""
    opened = threading.Event()

    def answer(request):
        if request.path == "/slow":
            opened.wait(60)
        return Response(204)

    webhook_receiver.handler = answer
    shop.add_provider("hook", "webhook", webhook_receiver.config)
    shop.set_category("shop", "news", channels=["email", "webhook"])
    for name in ("slow", "quick"):
        shop.set_contact("shop", name, "webhook", f"{webhook_receiver.url.rstrip('/')}/{name}")
    yield opened
    opened.set()


def send_many(hub, recipient, count):
    hub.rows(
        "SELECT tidings.send('shop', 'update', ARRAY[%s]) FROM generate_series(1, %s::int)",
        recipient,
        count,
    )


def test_a_stuck_lane_holds_up_neither_urgent_work_nor_another_channel(
    shop, gate, webhook_receiver, smtp_server
):
    shop.add_provider("mail", "smtp", smtp_server.config)
    shop.set_channel("webhook", 4)
    send_many(shop, "slow", 50)
    shop.start_worker()
    webhook_receiver.wait_for(4)
    shop.send("shop", "order_shipped", ["quick"], ORDER)
    shop.send("shop", "update", ["alice"])
    eventually(lambda: sorted(shop.log("recipient", status="sent")) == ["alice", "quick"])
    assert len(webhook_receiver.wait_for(5)) == 5


def test_sigterm_finishes_the_calls_in_progress_and_starts_no_more(shop, gate, webhook_receiver):
    shop.set_channel("webhook", 2)
    send_many(shop, "slow", 5)
    worker = shop.start_worker(stderr=subprocess.PIPE, text=True)
    webhook_receiver.wait_for(2)
    worker.send_signal(signal.SIGTERM)
    assert any("stopping" in line for line in worker.stderr)
    gate.set()
    assert worker.wait(20) == 0
    assert sorted(shop.log("status")) == ["queued"] * 3 + ["sent"] * 2
    assert len(shop.claim_all()) == 3


def test_a_call_that_outlasts_the_grace_period_is_handed_back(shop, gate, webhook_receiver):
    send_many(shop, "slow", 1)
    worker = shop.start_worker("--grace", "2")
    webhook_receiver.wait_for(1)
    worker.send_signal(signal.SIGTERM)
    assert worker.wait(20) == 0
    assert shop.rows("SELECT outcome_unknown FROM tidings.attempt_log") == [(True,)]
    assert len(shop.claim_all()) == 1


def test_a_killed_workers_message_goes_again_under_the_same_id(shop, gate, webhook_receiver):
    send_many(shop, "slow", 1)
    doomed = shop.start_worker()
    webhook_receiver.wait_for(1)
    doomed.kill()
    gate.set()
    shop.advance(seconds=31)
    shop.deliver()
    assert len({request.headers["webhook-id"] for request in webhook_receiver.wait_for(2)}) == 1
    assert shop.log("status") == ["sent"]


def test_a_slow_call_keeps_its_lease(shop, gate, webhook_receiver):
    send_many(shop, "slow", 1)
    shop.start_worker()
    webhook_receiver.wait_for(1)
    shop.advance(seconds=20)
    eventually(
        lambda: (
            (shop.value("SELECT expires_at FROM tidings_private.lease") - shop.now).seconds == 30
        )
    )
    shop.advance(seconds=20)
    shop.tick()
    gate.set()
    eventually(lambda: shop.log("status") == ["sent"])
    assert shop.log("attempts") == [1]


def test_a_worker_outlives_its_connections_and_repeats_nothing(shop, gate, webhook_receiver):
    shop.rows(
        f"ALTER DATABASE {shop.connection.info.dbname}"
        " SET default_transaction_isolation = serializable"
    )
    send_many(shop, "slow", 1)
    shop.start_worker()
    webhook_receiver.wait_for(1)
    assert shop.rows(
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
        " WHERE application_name = 'tidings worker' AND datname = current_database()"
    )
    gate.set()
    send_many(shop, "quick", 1)
    eventually(lambda: shop.log("status") == ["sent", "sent"])
    assert len(webhook_receiver.payloads()) == 2


def test_several_workers_send_each_message_once(shop, gate, webhook_receiver):
    for _ in range(3):
        shop.start_worker()
    send_many(shop, "quick", 600)
    eventually(lambda: len(shop.log("id", status="sent")) == 600, seconds=60)
    ids = [request.headers["webhook-id"] for request in webhook_receiver.wait_for(600)]
    assert sorted(ids) == sorted(shop.log("message_id"))


def test_a_worker_without_its_role_says_so(shop, login):
    worker = shop.start_worker(url=login("tidings_reader"), stderr=subprocess.PIPE, text=True)
    assert worker.wait(30) == 1
    assert "permission denied" in worker.stderr.read()


def test_a_message_that_fails_over_goes_before_the_backlog(shop, smtp_server):
    with SmtpServer() as first:
        first.script("MAIL", "451 4.3.0 try later", HANG)
        shop.add_provider("first", "smtp", first.config, priority=1)
        shop.add_provider("mail", "smtp", smtp_server.config)
        shop.set_channel("email", 1)
        send_many(shop, "alice", 2)
        shop.start_worker()
        eventually(lambda: shop.log("provider", status="sent") == ["mail"], seconds=12)


def test_large_mails_take_turns_but_leave_capacity_for_express(shop, smtp_server):
    shop.add_provider("mail", "smtp", smtp_server.config)
    files = Jsonb([{"filename": "a.pdf", "content": "AAAA"}])
    shop.send("shop", "update", ["alice"], attachments=files)
    shop.send("shop", "update", ["bob"], attachments=files)
    shop.rows("UPDATE tidings.event SET priority = 'bulk' WHERE recipients = '{bob}'")
    shop.send("shop", "order_shipped", ["alice"], ORDER, attachments=files)
    shop.rows("UPDATE tidings.event SET payload_bytes = 10000000")
    smtp_server.script("DATA", HANG, HANG, HANG)
    shop.start_worker()
    smtp_server.wait_for(2)
    leases = "SELECT sum(token) FROM tidings_private.lease"
    before = shop.value(leases)
    eventually(
        lambda: shop.value(leases) != before
    )  # the third gave up waiting, and was queued again
    assert sorted(mail.message["Subject"] for mail in smtp_server.mails) == [
        "Order 7 shipped",
        "Update",
    ]
