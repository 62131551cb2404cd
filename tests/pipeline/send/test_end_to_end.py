"""From an INSERT to what arrives, over real sockets."""

import base64
import json
import random

import pytest
from psycopg.types.json import Jsonb

from tests.support.http_server import Response
from tests.support.hub import eventually
from tidings.signing import credentials

ORDER = (
    "INSERT INTO tidings.event (app, type, recipients, data)"
    " VALUES ('shop', 'order_shipped', '{alice}', %s)"
)


@pytest.fixture
def live(shop, smtp_server, webhook_receiver):
    shop.add_provider("mail", "smtp", smtp_server.config)
    shop.add_provider("hook", "webhook", webhook_receiver.config)
    return shop


def test_a_committed_row_is_delivered_and_a_rolled_back_one_is_not(
    live, login, smtp_server, webhook_receiver
):
    live.set_contact("shop", "alice", "webhook", webhook_receiver.url)
    live.start_worker(url=login("tidings_worker"))
    with live.connect() as service:
        service.execute(ORDER, [Jsonb({"order_id": 6})])
        service.rollback()
        service.execute(ORDER, [Jsonb({"order_id": 7})])
    eventually(lambda: live.log("status") == ["sent", "sent"])

    [mail], [payload] = smtp_server.mails, webhook_receiver.payloads()
    assert (mail.recipients, mail.message["Subject"]) == (["alice@example.com"], "Order 7 shipped")
    assert (payload["type"], payload["data"]) == ("order_shipped", {"order_id": 7})
    email, hook = live.log()
    assert (email.provider, email.subject, email.body) == (
        "mail",
        "Order 7 shipped",
        "It is on its way.",
    )
    assert email.message_id in mail.message["Message-ID"]
    assert hook.message_id == webhook_receiver.wait_for(1)[0].headers["webhook-id"]


def test_a_retry_says_the_same_under_the_same_id_whatever_was_edited(live, webhook_receiver):
    live.set_contact("shop", "carol", "webhook", webhook_receiver.url)
    live.set_recipient("shop", "carol", attributes={"name": "Carol"})
    live.set_template(
        "shop", "order_shipped", {"subject": "Hi {{ recipient.name }}", "body": "{{ order_id }}"}
    )
    webhook_receiver.script(Response(503))
    live.send("shop", "order_shipped", ["carol"], {"order_id": 1})
    live.deliver()
    live.set_recipient("shop", "carol", attributes={"name": "Changed"})
    live.set_template("shop", "order_shipped", {"subject": "Changed", "body": "{{ order_id }}!"})
    live.advance(seconds=3)
    live.deliver()

    first, second = webhook_receiver.wait_for(2)
    assert (first.body, first.headers["webhook-id"]) == (second.body, second.headers["webhook-id"])
    assert live.log("status", "subject", "template_version", "attempts") == [
        ("sent", "Hi Carol", 2, 2)
    ]


def test_an_endpoint_can_have_its_own_secret(live, webhook_receiver):
    secret = "whsec_" + base64.b64encode(b"a secret for this endpoint alone").decode()
    live.set_contact("shop", "erp", "webhook", webhook_receiver.url, credentials.seal(secret))
    live.send("shop", "order_shipped", ["erp"], {"order_id": 1})
    live.deliver()
    assert webhook_receiver.payloads(1, secret)[0]["recipient"] == "erp"


def test_a_loopback_endpoint_is_refused_unless_allowed(live, webhook_receiver):
    live.add_provider("hook", "webhook", {"secret": webhook_receiver.secret})
    live.set_contact("shop", "erp", "webhook", webhook_receiver.url)
    live.send("shop", "order_shipped", ["erp"], {"order_id": 1})
    live.deliver()
    assert live.log("status", "reason") == [("failed", "address_blocked")]
    assert webhook_receiver.payloads() == []


def test_an_attachment_is_stored_once_and_reaches_everyone(live, smtp_server):
    receipt = b"%PDF-1.7 " + bytes(range(256)) * 100
    file = {
        "filename": "reçu.pdf",
        "content_type": "application/pdf",
        "content": base64.b64encode(receipt).decode(),
    }
    live.send(
        "shop",
        "order_shipped",
        ["alice", "bob"],
        {"order_id": 1},
        attachments=Jsonb([file]),
        reply_to="Help <help@example.com>",
    )
    live.deliver()
    for mail in smtp_server.wait_for(2):
        [attached] = mail.message.iter_attachments()
        assert (attached.get_filename(), attached.get_content()) == ("reçu.pdf", receipt)
        assert mail.message["Reply-To"] == "Help <help@example.com>"
    assert live.value("SELECT count(*) FROM tidings_private.attachment") == 1
    assert "content" not in live.value("SELECT attachments FROM tidings.event_log")[0]


def test_what_travels_in_pieces_arrives_whole(live, smtp_server, monkeypatch):
    monkeypatch.setattr("tidings.providers.mail.smtp_connection._PIECE_BYTES", 100)
    body = "\n".join([".", "..", ".café"] * 100)
    live.set_template("shop", "update", {"subject": "Files", "body": "{{ text }}"})
    contents = [random.Random(1).randbytes(600_000), b"", b"small"]
    files = [{"filename": "a.bin", "content": base64.b64encode(c).decode()} for c in contents]
    live.send("shop", "update", ["alice"], {"text": body}, attachments=Jsonb(files))
    live.deliver()
    [mail] = smtp_server.wait_for(1)
    assert mail.text.startswith(body)
    assert [part.get_content() for part in mail.message.iter_attachments()] == contents


def test_large_data_and_exact_numbers_arrive_whole(live, webhook_receiver):
    live.set_contact("shop", "erp", "webhook", webhook_receiver.url)
    data = '{"order_id": 123456789012345678901234567890, "note": "%s"}' % ("é" * 50_000)
    live.send("shop", "order_shipped", ["erp"], data)
    live.deliver()
    assert webhook_receiver.payloads(1)[0]["data"] == json.loads(data)


@pytest.mark.parametrize(
    "body", ["{{ 1 / 0 }}", "{% for a in range(9999) %}{{ 'x' * 9999 }}{% endfor %}", "{% if %}"]
)
def test_a_bad_template_fails_only_its_own_notification_and_can_be_mended(live, smtp_server, body):
    live.set_template("shop", "update", {"subject": "News", "body": body})
    live.send("shop", "update", ["alice"])
    live.send("shop", "order_shipped", ["bob"], {"order_id": 1})
    live.deliver()
    [broken] = live.log(recipient="alice")
    assert (broken.status, broken.reason, broken.attempts) == ("failed", "template_error", 0)
    assert live.log("status", recipient="bob") == ["sent"]

    live.set_template("shop", "update", {"subject": "News", "body": "Mended"})
    live.replay("shop", broken.id)
    live.deliver()
    assert smtp_server.mails[-1].text.startswith("Mended")


def test_a_type_without_a_template_lists_its_data(live, smtp_server):
    live.send("shop", "update", ["alice"], {"version": "2.0"})
    live.deliver()
    [mail] = smtp_server.mails
    assert mail.message["Subject"] == "Update"
    assert "version: 2.0" in mail.text


def test_a_secret_reaches_its_recipient_and_is_kept_nowhere(live, smtp_server):
    live.set_event_type("shop", "sign_in", "orders", requires=["code"], secrets=["code"])
    live.set_template("shop", "sign_in", {"subject": "{{ code | upper }}", "body": "{{ code }}"})
    smtp_server.script("DATA", "451 4.3.0 cannot take zq7xk9 for ALICE@example.com")
    live.send("shop", "sign_in", ["alice"], {"code": "zq7xk9"})
    live.deliver()
    live.advance(seconds=3)
    live.deliver()

    assert smtp_server.mails[0].message["Subject"] == "ZQ7XK9"
    assert live.log("status", "subject") == [("sent", "******")]
    tables = live.rows(
        "SELECT schemaname, tablename FROM pg_tables WHERE schemaname !~ '^(pg_|inf)'"
    )
    everything = str([live.rows(f"SELECT x::text FROM {s}.{t} x") for s, t in tables]).lower()
    assert "cannot take ******" in everything
    assert "zq7xk9" not in everything
    assert "alice@" not in str(live.rows("SELECT * FROM tidings.attempt_log")).lower()


def test_a_missing_credential_is_named_and_the_message_waits(live, webhook_receiver):
    live.set_provider("hook", "webhook", {"secret": "env:TIDINGS_CREDENTIAL_ABSENT"})
    live.set_contact("shop", "erp", "webhook", webhook_receiver.url)
    live.send("shop", "order_shipped", ["erp"], {"order_id": 1})
    live.deliver()
    [waiting] = live.log()
    assert waiting.status == "waiting"
    assert "TIDINGS_CREDENTIAL_ABSENT is not set" in waiting.detail


def test_the_log_channel_needs_no_contact(shop, capsys):
    shop.set_category("shop", "news", channels=["log"])
    shop.add_provider("console", "log", {})
    shop.send("shop", "update", ["alice"])
    shop.deliver()
    assert json.loads(capsys.readouterr().out)["recipient"] == "alice"
    assert shop.log("status", "channel") == [("sent", "log")]
