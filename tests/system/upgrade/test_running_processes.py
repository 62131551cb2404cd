"""A release's worker and server go on working while the hub is migrated under them."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import httpx

from tests.support.hub import eventually

CHANNELS = ["email", "webhook", "inbox"]


def test_a_worker_and_a_server_work_before_during_and_after(
    old, today, old_hub, old_login, smtp_server, webhook_receiver
):
    hub = old_hub
    hub.set_app("shop")
    hub.set_category("shop", "orders", "transactional", CHANNELS)
    hub.set_event_type("shop", "shipped", "orders")
    hub.set_template("shop", "shipped", {"subject": "Order {{ number }}", "body": "On its way."})
    hub.set_contact("shop", "ana", "email", "ana@example.com")
    hub.set_contact("shop", "ana", "webhook", webhook_receiver.url)
    hub.set_provider("mail", "smtp", smtp_server.config)
    secret = old.command(hub.url, "encrypt", stdin=webhook_receiver.secret)
    hub.set_provider("hook", "webhook", webhook_receiver.config | {"secret": secret})
    [(_, token)] = hub.create_token("shop", ["trigger"])

    worker = old.start(old_login("tidings_worker"), "worker")
    address = old.serve(old_login("tidings_api"))
    numbers, posted = itertools.count(), []
    with httpx.Client(base_url=address, trust_env=False, timeout=60) as server:

        def post_and_await_delivery():
            number = next(numbers)
            event = {"type": "shipped", "recipients": ["ana"], "data": {"number": number}}
            headers = {"Authorization": f"Bearer {token}"}
            reply = server.post("/api/v1/apps/shop/events", json=event, headers=headers)
            assert reply.status_code == 202, reply.text
            posted.append(f"Order {number}")
            webhook_receiver.wait_for(len(posted), timeout=120)

        post_and_await_delivery()
        with ThreadPoolExecutor(1) as background:
            migration = background.submit(today.command, hub.url, "migrate")
            while not migration.done():
                post_and_await_delivery()
            migration.result()
        post_and_await_delivery()

        everything = len(CHANNELS) * len(posted)
        eventually(lambda: len(hub.log(status="sent")) == everything, seconds=60)
        assert server.get("/readyz").status_code == 200
        assert server.get("/healthz").json()["status"] == "up"

    assert worker.poll() is None
    assert sorted(mail.message["Subject"] for mail in smtp_server.mails) == sorted(posted)
    assert [payload["subject"] for payload in webhook_receiver.payloads()] == posted
    entries = hub.rows("SELECT subject FROM tidings.inbox('shop', 'ana', max => 1000)")
    assert sorted(subject for (subject,) in entries) == sorted(posted)
    assert hub.check_books() == []
