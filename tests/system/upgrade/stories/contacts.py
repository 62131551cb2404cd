"""Contacts that are being proved or changed, and a contact's own secret."""

from tests.support.webhook_receiver import WebhookReceiver
from tests.system.upgrade.timeline import At, story


def active_address(app, recipient):
    contacts = app.export_recipient(recipient)["contacts"]
    return [contact["address"] for contact in contacts if contact["status"] == "active"]


@story(since="1171a27")
def confirmation_link(app):
    app.set_default_subscriptions("news", ["email"])
    app.set_recipient("cy", locale="es")
    yield At.EARLIER
    app.start_binding("cy", "email", app.address("cy"))
    yield At.QUEUED
    app.set_recipient("di", locale="zh")
    app.start_binding("di", "email", app.address("di"))
    yield At.AT_ONCE
    assert app.subjects("di") == ["请确认您的邮箱地址"]
    for name in ("cy", "di"):
        app.visit("POST", app.link("contact/verify", name))
        assert active_address(app, name) == [app.address(name)]
        assert [row.category for row in app.subscriptions(name)] == ["news"]
    yield At.A_MINUTE_ON
    assert app.subjects("cy") == ["Conexión completada", "Confirma tu dirección de correo"]


@story(since="1171a27")
def contact_change(app):
    yield At.EARLIER
    for name in ("ana", "bob"):
        app.start_binding(name, "email", app.address(f"new.{name}"))
    app.world.work()
    for name in ("ana", "bob"):
        app.visit("POST", app.link("contact/verify", f"new.{name}"))
    yield At.UPGRADED
    app.visit("POST", app.link("contact/change"), data={"answer": "object"})
    yield At.NEXT_MORNING
    assert active_address(app, "bob") == [app.address("bob")]
    yield At.NEXT_WEEK
    assert active_address(app, "ana") == [app.address("ana")]
    assert active_address(app, "bob") == [app.address("new.bob")]


@story(since="1171a27")
def contact_secret(app):
    secret = "whsec_" + "Ym9icyBvd24g" * 3
    app.set_category("news", "operational", ["webhook"])
    [(_, token)] = app.create_token(["contacts"])
    with WebhookReceiver() as receiver:
        contact = {"address": receiver.url, "secret": secret}
        app.api("PUT", "/recipients/bob/contacts/webhook", token, json=contact)
        yield At.QUEUED
        app.tell("Signed", "bob")
        yield At.AT_ONCE
        assert [payload["subject"] for payload in receiver.payloads(secret=secret)] == ["Signed"]


@story(since="1171a27")
def erasure(app):
    yield At.EARLIER
    app.tell("Private")
    yield At.AT_ONCE
    assert "Private" in str(app.export_recipient("ana"))
    app.erase_recipient("ana")
    assert app.notifications() == app.events() == []
