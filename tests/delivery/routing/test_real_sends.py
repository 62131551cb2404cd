"""Routing with real workers and real sockets."""

from collections import Counter

from tests.providers.cases import aliyun_sms, fcm, twilio, web_push
from tests.support.http_server import LocalServer
from tests.support.hub import eventually
from tests.support.routing import attempts, order, outcomes, use_channel
from tests.support.smtp_server import SmtpServer


def test_four_workers_send_exactly_3_and_5_and_leave_2_for_tomorrow(shop, login):
    shop.set_channel("email", 1)  # so that no worker can claim them all
    with SmtpServer() as small, SmtpServer() as large:
        shop.add_provider("mail", "smtp", small.config, daily_limit=3)
        shop.add_provider("backup", "smtp", large.config, daily_limit=5)
        url = login("tidings_worker")
        for _ in range(4):
            shop.start_worker(url=url)
        listening = (
            "SELECT count(*) FROM pg_stat_activity"
            " WHERE datname = current_database() AND application_name = 'tidings worker'"
        )
        eventually(lambda: shop.value(listening) >= 8)
        order(shop, 10)
        eventually(lambda: outcomes(shop) == {"mail": 3, "backup": 5, "quota_exhausted": 2})
        assert (len(small.mails), len(large.mails)) == (3, 5)

        shop.advance(hours=12)
        eventually(lambda: outcomes(shop) == {"mail": 5, "backup": 5})
        assert len({mail.message["Subject"] for mail in small.mails + large.mails}) == 10


def test_of_three_devices_only_the_dead_one_is_disabled_and_only_the_busy_one_retried(shop):
    replies = {
        "dead:token": [fcm.error(404, "NOT_FOUND", "UNREGISTERED")],
        "busy:token": [fcm.error(503, "UNAVAILABLE", "UNAVAILABLE")],
    }
    calls = Counter()

    def serve(request):
        if request.path != "/token":
            token = request.json()["message"]["token"]
            calls[token] += 1
            if replies.get(token):
                return replies[token].pop()
        return fcm.serve(request)

    use_channel(shop, "push")
    for token in ("good:token", "dead:token", "busy:token"):
        shop.set_contact("shop", "alice", "push", token, platform="android")
    with LocalServer(serve) as server:
        shop.add_provider("fcm", "fcm", fcm.CASE.config(server.url))
        order(shop)
        shop.start_worker()
        eventually(lambda: shop.log("status") == ["sent", "failed", "waiting"])
        shop.advance(seconds=3)
        eventually(lambda: shop.log("status") == ["sent", "failed", "sent"])
    assert calls == {"good:token": 1, "dead:token": 1, "busy:token": 2}
    invalid = "SELECT address FROM tidings_private.contact WHERE status = 'invalid'"
    assert shop.rows(invalid) == [("dead:token",)]


def test_each_device_finds_the_service_that_issued_its_token(shop):
    use_channel(shop, "push")
    with LocalServer(fcm.serve) as google, LocalServer(web_push.serve) as browser:
        shop.add_provider("browsers", "web_push", web_push.CASE.config(""), priority=1)
        shop.add_provider("fcm", "fcm", fcm.CASE.config(google.url), priority=2)
        for address, platform in [
            ("phone:token", "android"),
            (web_push.subscription(browser.url), "web"),
            ("page:token", "web"),
        ]:
            shop.set_contact("shop", "alice", "push", address, platform=platform)
        order(shop)
        shop.deliver()
    assert attempts(shop) == [
        ("fcm", "ok"),
        ("browsers", "ok"),
        ("browsers", "rejected"),
        ("fcm", "fallback_ok"),
    ]


def test_a_missing_binding_is_rejected_and_falls_over(shop):
    use_channel(shop, "sms")
    with LocalServer(twilio.serve) as server:
        unbound = aliyun_sms.CASE.config(server.url) | {"bindings": {}}
        shop.add_provider("ali", "aliyun_sms", unbound, priority=1, breaker_failures=1)
        shop.add_provider("texts", "twilio_sms", twilio.config(server.url))
        order(shop, 2, "sms:+447700900123")
        shop.deliver()
    assert attempts(shop) == [("ali", "rejected"), ("texts", "fallback_ok")] * 2
    assert shop.providers("ali")[0].badge == "active"


def test_a_credential_that_one_worker_lacks_is_used_by_another(shop, webhook_receiver, monkeypatch):
    use_channel(shop, "webhook")
    settings = webhook_receiver.config | {"secret": "env:TIDINGS_CREDENTIAL_HOOK"}
    shop.set_provider("hook", "webhook", settings, max_tries=1, breaker_failures=1)
    shop.set_contact("shop", "alice", "webhook", webhook_receiver.url)
    order(shop, 3)
    shop.deliver()
    monkeypatch.setenv("TIDINGS_CREDENTIAL_HOOK", webhook_receiver.secret)
    shop.advance(seconds=3)
    shop.deliver()
    assert len(webhook_receiver.payloads(3)) == 3
