"""From an event to an entry."""

import psycopg
import pytest
from psycopg.types.json import Jsonb

from tests.support.hub import eventually
from tests.support.inbox import deliver_inboxes, post

TEXTS = "SELECT subject FROM tidings_private.stored_text ORDER BY subject"


def rendered(claimed):
    return Jsonb([{"ids": row.ids, "subject": "Hello", "body": ""} for row in claimed])


def add_crowd(hub, size):
    hub.rows(
        "SELECT tidings.add_member('shop', 'crowd', 'u' || n) FROM generate_series(1, %s::int) n",
        size,
    )


def test_an_event_reaches_the_inbox_and_the_log_with_no_provider(inboxes):
    inboxes.send("shop", "note", ["alice"], {"title": "Hi", "internal": 1}, link="/notes/1")
    deliver_inboxes(inboxes)
    [entry] = inboxes.inbox("shop", "alice", after=0, max=100)
    assert (entry.seq, entry.subject, entry.body, entry.read_at) == (1, "Hi", "About Hi", None)
    assert (entry.link, entry.data, entry.category) == ("/notes/1", {"title": "Hi"}, "activity")
    assert inboxes.log("id", "status", "provider", "subject", "body", "template_version") == [
        (entry.notification_id, "sent", "inbox", "Hi", "About Hi", 1)
    ]
    assert inboxes.lanes() == []


def test_with_all_channels_the_inbox_is_only_for_those_with_no_contact(inboxes):
    inboxes.set_category("shop", "activity", "operational")
    inboxes.set_contact("shop", "alice", "email", "alice@example.com")
    post(inboxes, "x", to=["group:staff"])
    assert inboxes.log("recipient", "channel") == [("alice", "email"), ("bob", "inbox")]


def test_a_real_worker_files(inboxes, login):
    inboxes.start_worker(url=login("tidings_worker"))
    inboxes.send("shop", "note", ["group:staff"], {"title": "Hi"})
    eventually(lambda: inboxes.log("status") == ["sent", "sent"])
    assert inboxes.unread_count("shop", "bob") == 1


def test_a_text_is_rendered_once_for_each_locale_and_stored_once(inboxes):
    template = {"subject": "Hello", "body": "{{ title }}", "locales": {"es": {"subject": "Hola"}}}
    inboxes.set_template("shop", "note", template)
    inboxes.rows(
        "CREATE OR REPLACE FUNCTION tidings_private.chunk_size() RETURNS integer"
        " LANGUAGE sql IMMUTABLE AS 'SELECT 10'"
    )
    add_crowd(inboxes, 25)
    inboxes.set_recipient("shop", "u2", locale="es")
    inboxes.set_recipient("shop", "u22", locale="fr")
    post(inboxes, "x", to=["group:crowd"])
    assert inboxes.rows(TEXTS) == [("Hello",), ("Hola",)]
    assert inboxes.log("subject", recipient="u2") == ["Hola"]
    assert inboxes.log("status") == ["sent"] * 25

    inboxes.send("shop", "note", [f"u{n}" for n in range(1, 7)], {"title": "x"})
    inboxes.plan_all()
    assert sorted(len(row.ids) for row in inboxes.claim_texts()) == [1, 5]


def test_an_escalating_event_shares_its_text_too(inboxes):
    inboxes.set_category("shop", "activity", "operational", ["inbox", "sms"], "urgent")
    inboxes.set_contact("shop", "alice", "sms", "+447700900123")
    inboxes.send("shop", "note", ["group:staff"], {"title": "Disk full"})
    inboxes.plan_all()
    [claimed] = inboxes.claim_texts()
    assert len(claimed.ids) == 2 and "token" not in str(claimed.job)


def test_a_personal_text_is_rendered_for_each_recipient(inboxes, monkeypatch):
    monkeypatch.setattr("tidings.worker.inbox_writer.MOST_HELD_CHARACTERS", 1)
    template = {"subject": "{{ recipient.id }} {{ recipient.plan }}", "body": "{{ title }}"}
    inboxes.set_template("shop", "note", template)
    inboxes.set_recipient("shop", "bob", attributes={"plan": "gold"})
    post(inboxes, "x", to=["group:staff"])
    assert [inboxes.inbox("shop", name)[0].subject for name in ("alice", "bob")] == [
        "alice",
        "bob gold",
    ]


def test_secrets_stay_masked(inboxes):
    inboxes.set_category("shop", "security", "transactional", ["inbox"])
    inboxes.set_event_type("shop", "code", "security", requires=["title"], secrets=["title"])
    inboxes.set_template("shop", "code", {"subject": "Code {{ title }}", "body": "{{ title }}"})
    post(inboxes, "987654", event_type="code")
    [entry] = inboxes.inbox("shop", "alice")
    assert (entry.subject, entry.body, entry.data) == ("Code ******", "******", {})
    assert inboxes.rows("TABLE tidings_private.event_secret") == []


def test_a_secret_does_not_fall_back_on_the_inbox(inboxes):
    inboxes.set_category("shop", "security", "transactional")
    inboxes.set_event_type("shop", "code", "security", requires=["title"], secrets=["title"])
    post(inboxes, "987654", event_type="code")
    assert inboxes.log("status", "reason") == [("discarded", "no_contact")]


def test_a_failing_template_fails_only_its_own_and_can_be_replayed(inboxes):
    inboxes.set_template("shop", "invoice", {"subject": "{{ 1 / title }}", "body": "x"})
    inboxes.send("shop", "invoice", ["alice"], {"title": 0})
    post(inboxes, "fine")
    assert inboxes.log("status", "reason") == [("failed", "template_error"), ("sent", None)]
    inboxes.set_template("shop", "invoice", {"subject": "Mended", "body": "{{ title }}"})
    inboxes.replay("shop", inboxes.log("id")[0])
    deliver_inboxes(inboxes)
    assert [entry.subject for entry in inboxes.inbox("shop", "alice")] == ["fine", "Mended"]


def test_consent_and_expiry_are_checked_again_after_rendering(inboxes):
    inboxes.send("shop", "note", ["alice", "bob"], {"title": "x"})
    inboxes.plan_all()
    claimed = inboxes.claim_texts()
    inboxes.set_preference("shop", "alice", "activity", "inbox", "off")
    inboxes.advance(days=4)
    inboxes.file_texts(rendered(claimed))
    assert inboxes.log("recipient", "reason") == [("alice", "opted_out"), ("bob", "expired")]
    assert inboxes.rows(TEXTS) == inboxes.inbox("shop", "bob") == []


def test_a_batch_that_two_workers_file_makes_one_entry(inboxes):
    inboxes.send("shop", "note", ["alice"], {"title": "x"})
    inboxes.plan_all()
    frozen = inboxes.claim_texts()
    assert inboxes.claim_texts() == []
    inboxes.rows("SELECT tidings_pgmq.set_vt('send', %s::bigint, 0)", frozen[0].batch)
    deliver_inboxes(inboxes)
    inboxes.file_texts(rendered(frozen), frozen[0].lane, frozen[0].batch)
    assert [entry.subject for entry in inboxes.inbox("shop", "alice")] == ["x"]
    assert inboxes.rows("TABLE tidings_pgmq.q_send") == []


def test_what_waits_to_be_stored_is_on_a_queue(inboxes):
    inboxes.send("shop", "note", ["group:staff"], {"title": "x"})
    inboxes.plan_all()
    assert inboxes.check_books() == []
    inboxes.rows("DELETE FROM tidings_pgmq.q_send")
    assert sorted(fault.notification_id for fault in inboxes.check_books()) == inboxes.log("id")


def test_an_express_message_is_stored_before_a_backlog(inboxes):
    inboxes.send("shop", "note", ["alice"], {"title": "first"})
    inboxes.plan_all()
    post(inboxes, "urgent", urgency="urgent", mode="parallel")
    assert [entry.subject for entry in inboxes.inbox("shop", "alice")] == ["urgent", "first"]


def test_inbox_delivery_does_not_wait_for_a_reader_who_has_not_committed(inboxes):
    post(inboxes, "one")
    with inboxes.connect() as reader:
        reader.execute("SELECT tidings.mark_read('shop', 'alice', 1)")
        inboxes.advance(days=3)  # needs a new partition too
        post(inboxes, "two")
    assert inboxes.unread_count("shop", "alice") == 1


def test_an_event_with_no_recipient_is_refused_without_a_public_feed(inboxes):
    with pytest.raises(psycopg.Error, match="names no recipients"):
        inboxes.send("shop", "note", None, {"title": "x"})
