"""Notifications that are with a worker, wait for a provider, or have ended."""

import psycopg
import pytest

from tests.support.http_server import LocalServer, Response
from tests.support.webhook_receiver import WebhookReceiver
from tests.system.upgrade.timeline import At, story

UNANSWERED = {"verdict": "timeout", "detail": "no answer", "unknown": True}


def add_resend(app, server, name=None, **options):
    settings = {"api_key": "re_sealed", "from": "shop@example.com", "base_url": server.url}
    app.add_provider(name or app.name, "resend", **settings, **options)


@story(since="1171a27")
def lost_lease(app):
    yield At.LEASED
    event = app.tell("Leased")
    [job] = app.claim()
    yield At.AT_ONCE
    assert (app.outcomes(event), app.subjects()) == ([("queued", None)], [])
    yield At.A_MINUTE_ON
    [mail] = app.mails()
    assert mail.message["Message-ID"].startswith(f"<{job.message_id}@")


@story(since="1171a27")
def call_in_progress(app):
    yield At.LEASED
    event = app.tell("In progress")
    jobs = app.claim()
    yield At.UPGRADED
    app.hub.report(jobs)
    yield At.A_MINUTE_ON
    assert (app.outcomes(event), app.subjects()) == ([("sent", None)], [])


@story(since="1171a27")
def parked_report(app):
    yield At.LEASED
    event = app.tell("Parked")
    jobs = app.claim()
    yield At.PENDING
    with app.hub.connect() as caller:
        caller.execute("SELECT tidings.erase_recipient(%s, 'ana')", [app.name])
        app.hub.report(jobs)
        caller.rollback()
    assert app.outcomes(event) == [("queued", None)]
    yield At.A_MINUTE_ON
    assert (app.outcomes(event), app.subjects()) == ([("sent", None)], [])


@story(since="1171a27")
def unanswered_call(app):
    """A provider that drops repeats gets an unanswered message once more, and only once."""
    with LocalServer(Response(200, {"id": "taken"})) as resend:
        add_resend(app, resend, breaker_failures=100)
        yield At.LEASED
        for title in ("Worker dies", "Repeat fails", "Repeat failed"):
            app.tell(title)
        lost, fails, failed = sorted(app.hub.report(app.claim(), **UNANSWERED))
        [moved_on] = app.hub.report([failed], **UNANSWERED)
        assert lost.provider_id == fails.provider_id != moved_on.provider_id
        yield At.UPGRADED
        [next_call] = app.hub.report([fails], **UNANSWERED)
        assert next_call.provider_id == moved_on.provider_id
        yield At.A_MINUTE_ON
        [repeat] = resend.requests
        assert repeat.headers["Idempotency-Key"] == lost.message_id
        assert repeat.headers["Authorization"] == "Bearer re_sealed"
        assert app.subjects() == ["Repeat failed", "Repeat fails"]


@story(since="1171a27")
def unanswered_and_waiting(app):
    """Neither provider has room for the repeat. When both have, it goes to the first again."""
    other_apps = [row.app for row in app.hub.apps() if row.app != app.name]
    app.hub.edit_provider("mail", {"apps": other_apps})
    limit = {"rate_limit": 1, "rate_period": "5m"}
    with LocalServer(Response(200, {"id": "repeated"})) as first, LocalServer() as second:
        add_resend(app, first, **limit)
        add_resend(app, second, name="second", priority=2, **limit)
        yield At.LEASED
        event, _ = app.tell("Waits"), app.tell("Takes the second provider's turn")
        waits, other = sorted(app.claim())
        assert app.hub.report([other]) == app.hub.report([waits], **UNANSWERED) == []
        yield At.A_MINUTE_ON
        assert app.outcomes(event) == [("waiting", "provider_rate")]
        yield At.TEN_MINUTES_ON
        assert (len(first.requests), len(second.requests)) == (1, 0)


@story(since="1171a27")
def refused_call(app):
    """A provider that refused is not asked again in the same round."""
    with LocalServer(Response(503)) as resend:
        add_resend(app, resend)
        yield At.LEASED
        app.tell("Failing over")
        assert app.hub.report(app.claim(), "refused", detail="busy")
        yield At.A_MINUTE_ON
        assert (app.subjects(), resend.requests) == (["Failing over"], [])


@story(since="1171a27")
def retry(app):
    yield At.EARLIER
    event = app.refuse("Retried", "RCPT", "450 4.2.0 Greylisted")
    app.set_template("note", {"subject": "A later version", "body": "Text."})
    yield At.AT_ONCE
    assert app.outcomes(event) == [("waiting", "retry")]
    yield At.A_MINUTE_ON
    assert app.subjects() == ["Retried"]


@story(since="1171a27")
def failed_for_good(app):
    app.set_event_type("note", "news", max_tries=1)
    yield At.EARLIER
    by_hand = app.refuse("By hand", "RCPT", "450 4.2.0 Greylisted")
    yield At.AT_ONCE
    assert app.outcomes(by_hand) == [("failed", "retries_exhausted")]
    app.replay_failed()
    yield At.A_MINUTE_ON
    assert app.subjects() == ["By hand"]


@story(since="1171a27")
def replay_schedule(app):
    app.set_event_type("note", "news", max_tries=1)
    app.set_replay_schedule("hourly", "1 hour")
    yield At.EARLIER
    event = app.refuse("On schedule", "RCPT", "450 4.2.0 Greylisted")
    yield At.TEN_MINUTES_ON
    assert app.outcomes(event) == [("failed", "retries_exhausted")]
    yield At.NEXT_MORNING
    assert app.subjects() == ["On schedule"]


@story(since="1171a27")
def quota(app):
    with LocalServer(Response(200, {"ok": True, "result": {"message_id": 1}})) as telegram:
        limits = {"daily_limit": 2, "rate_limit": 1, "rate_period": "5m"}
        app.add_provider("bot", "telegram", bot_token="1:sealed", base_url=telegram.url, **limits)
        app.add_type("chat", "chats", channels=["telegram"])
        app.set_contact("ana", "telegram", "1001")
        yield At.EARLIER
        _, second, third = [app.tell(title, type="chat") for title in "ABC"]
        yield At.A_MINUTE_ON
        assert app.outcomes(second) == [("waiting", "provider_rate")]
        yield At.AN_HOUR_ON
        assert len(telegram.requests) == 2
        assert app.outcomes(third)[0][0] == "waiting"
        yield At.NEXT_MORNING
        assert [request.json()["text"][0] for request in telegram.requests] == ["A", "B", "C"]


@story(since="1171a27")
def spent_quota(app):
    with LocalServer(Response(200, "ok")) as slack:
        app.add_provider("slack", "slack", allow_hosts=["127.0.0.1"], daily_limit=1)
        app.add_type("chat", "chats", channels=["slack"])
        app.set_contact("ana", "slack", f"{slack.url}/services/ana")
        yield At.EARLIER
        _, second = [app.tell(title, type="chat") for title in "AB"]
        yield At.UPGRADED
        assert app.outcomes(second) == [("waiting", "quota_exhausted")]
        yield At.AN_HOUR_ON
        assert len(slack.requests) == 1
        yield At.NEXT_MORNING
        assert len(slack.requests) == 2


@story(since="1171a27")
def open_breaker(app):
    with LocalServer(Response(200, {"id": "recovered"})) as resend:
        add_resend(app, resend, breaker_failures=1, cooldown="5m")
        resend.script(Response(503))
        yield At.EARLIER
        app.tell("Opens it")
        yield At.UPGRADED
        app.tell("Goes round it")
        yield At.TEN_MINUTES_ON
        app.tell("Closes it")
        yield At.AN_HOUR_ON
        assert app.subjects() == ["Goes round it", "Opens it"]
        assert [r.json()["subject"] for r in resend.requests] == ["Opens it", "Closes it"]


@story(since="1171a27")
def receipts(app):
    with LocalServer() as resend:
        add_resend(app, resend)
        resend.script(Response(200, {"id": "sent-before"}), Response(200, {"id": "sent-after"}))
        yield At.EARLIER
        before = app.tell("Sent before its receipt")
        yield At.QUEUED
        after = app.tell("Sent after its receipt")
        app.hub.record_receipt(app.name, "delivered", "sent-after")
        yield At.UPGRADED
        app.hub.record_receipt(app.name, "delivered", "sent-before")
        yield At.TEN_MINUTES_ON
        assert app.outcomes(before) == app.outcomes(after) == [("delivered", None)]


@story(since="1171a27")
def callbacks(app):
    secret = "whsec_" + "c2VhbGVk" * 4
    with WebhookReceiver() as receiver:
        app.world.apply(app=app.name, callback={"url": receiver.url, "secret": secret})
        app.tell("Expires")
        app.tell("Expires too")
        app.world.work()
        expired = app.callback_stream()[0].seq
        yield At.EARLIER
        app.tell("Read", idempotency_key="read")
        app.world.work()
        cursor = app.callback_stream()[-1].seq
        yield At.LEASED
        app.tell("Unnumbered", idempotency_key="unnumbered")
        jobs = app.claim()
        yield At.PENDING
        app.hub.report(jobs)
        app.tell("Later", idempotency_key="later")
        yield At.A_MINUTE_ON
        new = ["unnumbered", "later"]
        assert [row.idempotency_key for row in app.callback_stream(cursor)] == new
        posted = [payload["idempotency_key"] for payload in receiver.payloads(secret=secret)]
        assert posted == [None, None, "read", *new]
        with pytest.raises(psycopg.Error) as refusal:
            app.callback_stream(expired)
        assert refusal.value.sqlstate == "TD003"
