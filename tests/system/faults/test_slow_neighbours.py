"""A provider or a host that hangs holds up only its own messages, in a real worker."""

import json
import threading
from contextlib import ExitStack

import pytest

from tests.support.http_server import LocalServer, Response
from tests.support.hub import Hub, eventually
from tests.support.smtp_server import DROP, HANG, SmtpServer
from tests.support.webhook_receiver import WEBHOOK_SECRET
from tests.system.faults.scenario import sized


@pytest.fixture
def apps(database_url):
    hub = Hub(database_url)
    for app in ("shop", "bank"):
        hub.set_app(app)
        for channel in ("email", "webhook"):
            hub.set_category(app, channel, "transactional", [channel])
            hub.set_event_type(app, channel, channel)
        hub.set_contact(app, "ana", "email", "ana@example.com")
    hook = {"secret": WEBHOOK_SECRET, "allow_hosts": ["127.0.0.1"]}
    hub.add_provider("hook", "webhook", hook, timeout="5 minutes")
    yield hub
    hub.close()


def send(hub, app, channel, count=1, to="ana", **options):
    with hub.connection.transaction():
        for _ in range(count):
            hub.send(app, channel, [to], **options)


@pytest.mark.parametrize("attachment_bytes", [0, 1_500_000])
def test_a_mail_server_that_hangs_holds_up_no_other_provider(apps, attachment_bytes):
    options, at_once = {}, 8
    if attachment_bytes:
        file = {"filename": "a.txt", "content": "AAAA" * (attachment_bytes // 3)}
        options, at_once = {"attachments": json.dumps([file])}, 1
    with SmtpServer() as hanging, SmtpServer() as sound:
        hanging.script("DATA", *[HANG] * 50)
        apps.add_provider("theirs", "smtp", hanging.config, apps=["shop"])
        apps.add_provider("ours", "smtp", sound.config, apps=["bank"])
        send(apps, "shop", "email", at_once + 2, **options)
        apps.start_worker()
        hanging.wait_for(at_once)
        send(apps, "bank", "email", 2, **options)
        sound.wait_for(2)
        assert len(hanging.mails) == at_once


def test_hosts_that_hang_hold_up_no_other_host_of_any_app(apps):
    apps.set_channel("webhook", 8)
    answer, backlog = threading.Event(), sized(20, 640)

    def hold(request):
        answer.wait(120)
        return Response()

    with ExitStack() as stack:
        first, second, sound = (stack.enter_context(LocalServer(h)) for h in (hold, hold, None))
        stack.callback(answer.set)
        for name, server in [("first", first), ("second", second), ("ana", sound)]:
            apps.set_contact("shop", name, "webhook", server.url)
        apps.set_contact("bank", "ana", "webhook", sound.url)
        send(apps, "shop", "webhook", backlog, to="first")
        apps.start_worker()
        first.wait_for(8)  # alone, it has the whole concurrency
        send(apps, "shop", "webhook", backlog, to="second")
        second.wait_for(1)
        send(apps, "bank", "webhook", 10)
        send(apps, "shop", "webhook", 10)
        sound.wait_for(20)
        assert len(first.requests) == 8
        answer.set()
        eventually(lambda: set(apps.log("status")) == {"sent"})
        assert len(first.requests) == len(second.requests) == backlog
    assert apps.check_books() == []


def test_an_app_whose_hosts_all_hang_leaves_slots_for_another(apps):
    apps.set_channel("webhook", 2)
    answer = threading.Event()

    def hold(request):
        answer.wait(120)
        return Response()

    with ExitStack() as stack:
        sound = stack.enter_context(LocalServer())
        hanging = [stack.enter_context(LocalServer(hold)) for _ in range(10)]
        stack.callback(answer.set)
        for number, server in enumerate(hanging):
            apps.set_contact("shop", f"h{number}", "webhook", server.url)
            send(apps, "shop", "webhook", 2, to=f"h{number}")
        apps.set_contact("bank", "ana", "webhook", sound.url)
        apps.start_worker()
        eventually(lambda: sum(len(server.requests) for server in hanging) >= 3)
        send(apps, "bank", "webhook", 5)
        sound.wait_for(5)


@pytest.fixture
def hanging():
    """A host that answers nothing until the test ends."""
    answer = threading.Event()

    def hold(request):
        answer.wait(120)
        return Response()

    with LocalServer(hold) as server:
        yield server
        answer.set()


def add_hanging_apps(hub, count, url, **options):
    for app in (f"app{number}" for number in range(count)):
        hub.set_app(app)
        hub.set_category(app, "webhook", "transactional", ["webhook"])
        hub.set_event_type(app, "webhook", "webhook")
        hub.set_contact(app, "ana", "webhook", url)
        send(hub, app, "webhook", **options)


@pytest.mark.parametrize(("concurrency", "data_bytes"), [(1, 0), (64, 10_000)])
def test_many_apps_that_hang_hold_up_no_other(apps, hanging, concurrency, data_bytes):
    apps.set_channel("webhook", concurrency)
    data = {"text": "x" * data_bytes}
    add_hanging_apps(apps, 4, hanging.url, data=data)
    with LocalServer() as sound:
        apps.set_contact("bank", "ana", "webhook", sound.url)
        apps.start_worker()
        hanging.wait_for(3)
        send(apps, "bank", "webhook", 3, data=data)
        sound.wait_for(3)


def test_a_fallback_that_hangs_takes_no_slot_of_the_provider_before_it(apps):
    apps.set_channel("email", 3)
    with SmtpServer() as shared, SmtpServer() as fallback:
        shared.script("MAIL", *[DROP] * 3)
        fallback.script("DATA", *[HANG] * 3)
        apps.add_provider("shared", "smtp", shared.config, priority=1)
        apps.add_provider("fallback", "smtp", fallback.config, priority=2)
        send(apps, "shop", "email", 3)
        apps.start_worker()
        fallback.wait_for(3)
        send(apps, "bank", "email", 2)
        shared.wait_for(2)


def test_a_large_mail_does_not_wait_for_another_apps_attachments(apps):
    def attachment(size):
        return json.dumps([{"filename": "a.txt", "content": "AAAA" * (size // 3)}])

    with SmtpServer() as server:
        server.script("DATA", HANG)
        apps.add_provider("shared", "smtp", server.config)
        send(apps, "shop", "email", attachments=attachment(10_000))
        apps.start_worker()
        server.wait_for(1)
        send(apps, "bank", "email", attachments=attachment(2_000_000))
        server.wait_for(2)


def test_apprise_calls_that_hang_leave_a_thread_for_another_app(apps, hanging):
    apps.set_channel("apprise", 20)
    apps.add_provider("bridge", "apprise", {"allow_hosts": ["127.0.0.1"]}, timeout="5 minutes")
    with LocalServer() as sound:
        for app, server in [("shop", hanging), ("bank", sound)]:
            apps.set_category(app, "webhook", channels=["apprise"])
            apps.set_contact(app, "ana", "apprise", server.url.replace("http", "json"))
        send(apps, "shop", "webhook", 20)
        apps.start_worker()
        hanging.wait_for(16)
        send(apps, "bank", "webhook")
        sound.wait_for(1)
