"""Escalations under way, and what makes an alert louder."""

from psycopg.types.json import Jsonb

from tests.support.http_server import LocalServer, Response
from tests.system.upgrade.timeline import At, story


def escalate(app):
    """Ana is told at once, and Bob five minutes later."""
    app.set_category("news", "operational", ["email"], "urgent")
    steps = [{"channel": "email", "wait": "5m"}, {"channel": "email", "recipients": ["bob"]}]
    app.set_escalation("news", Jsonb(steps))


def status(app):
    [escalation] = app.escalations()
    return escalation.status


@story(since="1171a27")
def unanswered_alert(app):
    escalate(app)
    app.set_recipient("without_contact")
    yield At.EARLIER
    app.tell("Alert", "ana", "without_contact")
    yield At.A_MINUTE_ON
    assert (app.subjects(), app.subjects("bob"), status(app)) == (["Alert"], [], "open")
    yield At.TEN_MINUTES_ON
    assert app.subjects("bob") == ["Alert"]
    yield At.AN_HOUR_ON
    assert status(app) == "unanswered"
    assert [row.recipient for row in app.unreachable()] == ["without_contact"]


@story(since="1171a27")
def acknowledge_link(app):
    escalate(app)
    yield At.EARLIER
    app.tell("Alert")
    yield At.UPGRADED
    app.visit("GET", app.link("ack"))
    assert status(app) == "open"
    app.visit("POST", app.link("ack"))
    yield At.AN_HOUR_ON
    assert (status(app), app.subjects("bob")) == ("acknowledged", [])


@story(since="1171a27")
def acknowledging_a_repeat(app):
    escalate(app)
    yield At.EARLIER
    _, repeat = [app.tell("Down", dedup_key="db", state="down") for _ in range(2)]
    yield At.UPGRADED
    app.acknowledge(repeat, "ana")
    yield At.AN_HOUR_ON
    assert (status(app), app.subjects("bob")) == ("acknowledged", [])


@story(since="1171a27")
def recovery(app):
    escalate(app)
    yield At.EARLIER
    app.tell("Down", dedup_key="db", state="down")
    yield At.PLANNING
    app.tell("Up", dedup_key="db", state="up")
    yield At.UPGRADED
    assert status(app) == "open"
    yield At.AN_HOUR_ON
    assert (status(app), app.subjects(), app.subjects("bob")) == ("recovered", ["Down", "Up"], [])


@story(since="1171a27")
def failure_streak(app):
    app.set_category("news", "operational", ["email", "inbox"])
    app.set_event_type("note", "news", channels=["email"])
    app.set_louder("note", 3, "1 hour", ["inbox"])
    yield At.EARLIER
    app.tell("Failure 1")
    yield At.PLANNING
    app.tell("Failure 2")
    yield At.UPGRADED
    app.tell("Failure 3")
    yield At.AT_ONCE
    assert [entry.subject for entry in app.inbox("ana")] == ["Failure 3"]


@story(since="1171a27")
def critical_consent(app):
    app.add_type("alarm", "alarms", channels=["inbox"], urgency="critical")
    app.set_critical_channel("wecom")
    app.record_critical_consent("ana")
    app.set_voice_consent("ana")
    with LocalServer(Response(200, {"errcode": 0})) as robot:
        app.add_provider("robot", "wecom", allow_hosts=["127.0.0.1"])
        for name in ("ana", "bob"):
            app.set_contact(name, "wecom", f"{robot.url}/{name}")
        yield At.UPGRADED
        app.tell("Fire", "ana", "bob", type="alarm")
        yield At.AT_ONCE
        assert [request.path for request in robot.requests] == ["/ana"]
