"""Erasure takes a recipient's id out of segments, and leaves everyone else selected as before."""

import psycopg
import pytest

from tests.contacts.test_privacy import tables_with_traces

GONE, OTHER = 987654321, 5


def confirmed(shop, login, segment):
    shop.set_public_url("https://hub.example")
    shop.set_category("shop", "offers", "promotional", ["email"])
    shop.set_event_type("shop", "sale", "offers")
    shop.set_template("shop", "sale", {"subject": "Sale", "body": "Now"})
    campaign = shop.create_campaign("shop", "Spring", type="sale", segment=segment)
    shop.preview_campaign(campaign)
    with psycopg.connect(login("tidings_admin")) as admin:
        admin.execute("SELECT tidings.confirm_campaign(%s)", [campaign])


@pytest.mark.parametrize(
    ("kind", "held", "test", "reached"),
    [
        ("number", int, {"in": [GONE, OTHER]}, ["5"]),
        ("number", str, {"in": [float(GONE), OTHER]}, ["5"]),
        ("number", float, {"in": [GONE]}, []),
        ("number", int, {"eq": GONE}, []),
        ("list", lambda n: [n, "vip"], {"overlaps": [GONE, OTHER]}, ["5"]),
        ("list", lambda n: [str(n)], {"overlaps": [str(GONE)]}, []),
    ],
)
def test_an_id_goes_however_it_is_written(shop, login, kind, held, test, reached):
    for number in (GONE, OTHER):
        shop.set_contact("shop", str(number), "email", f"{number}@example.com")
        shop.set_recipient("shop", str(number), attributes={"customer": held(number)})
    shop.set_attribute("shop", "customer", kind)
    shop.add_member("shop", "staff", "bob")
    confirmed(shop, login, {"or": [{"attribute": "customer"} | test, {"group": "staff"}]})
    shop.erase_recipient("shop", str(GONE))
    assert tables_with_traces(shop) == {}
    assert sorted(job.recipient for job in shop.pretend()) == [*reached, "bob"]


def test_a_bound_or_a_number_that_only_happens_to_be_their_id_stays(shop, login):
    for number, orders in ((3, 3), (4, 0), (5, 1)):
        shop.set_contact("shop", str(number), "email", f"{number}@example.com")
        shop.set_recipient("shop", str(number), attributes={"customer": number, "orders": orders})
    for name in ("customer", "orders"):
        shop.set_attribute("shop", name, "number")
    segment = {"or": [{"attribute": "customer", "gte": 3}, {"attribute": "orders", "eq": 3}]}
    confirmed(shop, login, segment)
    shop.erase_recipient("shop", "3")
    assert shop.value("SELECT segment FROM tidings_private.campaign") == segment
