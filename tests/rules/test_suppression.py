import psycopg
import pytest

from tests.support.routing import add_mail, attempts, order, outcomes


def contact_status(hub, address="alice@example.com"):
    return hub.value("SELECT status FROM tidings_private.contact WHERE address = %s", address)


def test_a_hard_bounce_stops_the_contact_and_the_bare_address_until_lifted(shop):
    order(shop)
    shop.pretend("bad_address", detail="550 5.1.1 <alice@example.com> is unknown")
    order(shop)
    order(shop, recipient="email:Alice@example.com")
    assert shop.pretend() == []
    assert shop.log("reason") == ["bad_address", "no_contact", "suppressed"]
    [listed] = shop.suppressions()
    assert (listed.address, listed.cause) == ("a***@example.com", "bounced")
    assert "alice" not in str(shop.rows("SELECT * FROM tidings_private.suppression"))

    shop.lift_suppression(listed.id)
    order(shop)
    assert len(shop.pretend()) == 1
    assert shop.rows("SELECT action FROM tidings.audit_log WHERE action ~ '^supp' ORDER BY id") == [
        ("suppression.created",),
        ("suppression.lifted",),
    ]


def test_a_complaint_stops_all_but_transactional_mail(shop):
    shop.suppress_address("email", "alice@example.com", "complained")
    order(shop)
    shop.send("shop", "update", ["alice"])
    shop.pretend()
    assert dict(shop.log("type", "reason")) == {"order_shipped": None, "update": "suppressed"}


@pytest.mark.parametrize("causes", [("complained", "bounced"), ("bounced", "complained")])
def test_a_complaint_never_weakens_a_bounce(shop, causes):
    for cause in causes:
        shop.suppress_address("email", "alice@example.com", cause)
    assert ([row.cause for row in shop.suppressions()], contact_status(shop)) == (
        ["bounced"],
        "invalid",
    )


def test_settling_does_not_wait_for_a_transaction_that_holds_the_contact(shop):
    order(shop)
    jobs = shop.claim_all()
    shop.rows("SET lock_timeout = '2s'")
    with shop.connect() as service:
        service.execute("SELECT FROM tidings_private.contact FOR UPDATE")
        shop.report(jobs, "bad_address")
        assert contact_status(shop) == "active"
    shop.tick()
    assert contact_status(shop) == "invalid"


def test_the_allow_list_discards_with_no_attempt_and_no_quota(shop):
    add_mail(shop, "mail", daily_limit=2)
    shop.set_allow_list(["Alice@Example.com", "@STAFF.example"])
    for recipient in ("bob", "email:x@notstaff.example", "alice", "email:x@staff.example"):
        order(shop, recipient=recipient)
    shop.pretend()
    assert outcomes(shop) == {"not_on_allow_list": 2, "mail": 2}
    assert len(attempts(shop)) == 2
    assert shop.allow_list() == [(True, ["a***@example.com", "staff.example"])]

    shop.set_allow_list(None)
    assert shop.allow_list() == [(False, [])]


def test_the_allow_list_covers_every_kind_of_address(hub):
    for channel, address, allowed in [
        ("sms", "+447700900123", True),
        ("sms", "+447700900124", False),
        ("webhook", "https://Staff.example:8443/hook", True),
        ("webhook", "https://staff.example.evil.example/", False),
        ("webhook", "https://staff.example@evil.example/", False),
        ("webhook", "https://staff.example:1@evil.example/", False),
        ("telegram", "12345", True),
        ("telegram", "123456", False),
    ]:
        hub.set_allow_list(["+44 7700 900123", "staff.example", "12345"])
        query = "SELECT tidings_private.is_allowed(%s, %s, entries) FROM tidings_private.allow_list"
        assert hub.value(query, channel, address) is allowed, address


def test_an_entry_that_could_never_match_is_refused(hub):
    for entry in ["", "*.example.com", "a@example.com, b@example.com", "+12"]:
        with pytest.raises(psycopg.Error, match=r"allow-list|not valid"):
            hub.set_allow_list([entry])


def test_an_operator_reports_and_lifts_an_address_as_a_bounce_spells_it(shop, api):
    operator = api.as_operator("manage")
    shop.set_contact("shop", "alice", "email", "alice@bücher.example")
    typed = {"channel": "email", "address": "Alice <ALICE@xn--bcher-kva.example>"}
    assert operator.post("/suppressions", json=typed | {"cause": "bounced"}).status_code == 204
    assert contact_status(shop, "alice@bücher.example") == "invalid"
    assert operator.get("/suppressions").json["items"][0]["address"] == "A***@bücher.example"
    assert [operator.post("/suppressions/lift", json=typed).status_code for _ in "12"] == [204, 404]
    assert contact_status(shop, "alice@bücher.example") == "active"


def test_a_stop_outlives_erasure_but_its_mask_does_not(shop):
    shop.suppress_address("email", "alice@example.com", "stopped", "asked by phone")
    assert shop.export_recipient("shop", "alice")["suppressions"][0]["cause"] == "stopped"
    shop.erase_recipient("shop", "alice")
    order(shop, recipient="email:alice@example.com")
    shop.pretend()
    assert shop.log("reason") == ["suppressed"]
    assert [(row.address, row.detail) for row in shop.suppressions()] == [("***", None)]
