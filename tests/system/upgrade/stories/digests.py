"""Digests that are gathering, and one that has been made."""

from tests.support.http_server import Response
from tests.support.webhook_receiver import WebhookReceiver
from tests.system.upgrade.timeline import At, story


@story(since="1171a27")
def daily_digest(app):
    app.set_preference("ana", "news", "email", "daily")
    app.set_preference("bob", "news", "email", "weekly")
    yield At.EARLIER
    before = app.tell("Before", "ana", "bob")
    yield At.UPGRADED
    assert app.outcomes(before) == [("digested", "digest")] * 2
    app.tell("After", "ana", "bob")
    yield At.AN_HOUR_ON
    assert app.subjects() == []
    yield At.NEXT_MORNING
    assert (app.subjects(), app.subjects("bob")) == (["News: 2 updates"], [])
    yield At.NEXT_WEEK
    for [mail] in (app.mails(), app.mails("bob")):
        assert mail.text.index("About Before.") < mail.text.index("About After.")


@story(since="1171a27")
def digest_to_retry(app):
    """Its items are checked again before the next try."""
    template = {"subject": "{{ count }} gathered", "body": "{{ threads[0].items[0].subject }}"}
    app.add_type("note", "news", channels=["webhook"])
    app.set_digest("news", window="1 hour", template=template)
    with WebhookReceiver() as receiver:
        receiver.script(Response(503))
        app.set_contact("ana", "webhook", receiver.url)
        cancelled, _ = app.tell("Cancelled"), app.tell("Kept")
        yield At.UPGRADED
        app.cancel_event(cancelled)
        yield At.A_MINUTE_ON
        texts = [(payload["subject"], payload["body"]) for payload in receiver.payloads()]
        assert texts == [("2 gathered", "Cancelled"), ("1 gathered", "Kept")]
