"""Erasure takes a recipient's id out of segments, and leaves everyone else selected as before."""

import json

import psycopg
import pytest

from tests.recipients.test_privacy import tables_with_traces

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
        ("list", lambda n: [n], {"overlaps": [GONE]}, []),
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


def customers(shop, kind, held):
    for name, value in held.items():
        shop.set_contact("shop", name, "email", f"{name}@example.com")
        shop.set_recipient("shop", name, attributes={"customer": value})
    shop.set_attribute("shop", "customer", kind)


def test_someone_who_holds_the_same_number_with_leading_zeros_stays_left_out(shop, login):
    customers(shop, "number", {"7": 7, "8": 8, "carol": "007"})
    confirmed(shop, login, {"not": {"attribute": "customer", "eq": 7}})
    shop.erase_recipient("shop", "7")
    assert sorted(job.recipient for job in shop.pretend()) == ["8", "alice", "bob"]


def test_an_id_with_leading_zeros_goes_as_a_number(shop, login):
    customers(shop, "number", {name: name for name in (f"00{GONE}", "005")})
    confirmed(shop, login, {"attribute": "customer", "in": [GONE, OTHER]})
    shop.erase_recipient("shop", f"00{GONE}")
    assert tables_with_traces(shop) == {}
    assert [job.recipient for job in shop.pretend()] == ["005"]


@pytest.mark.parametrize("other", [f"{GONE}.10", f"0{GONE}.1"])
def test_ids_that_are_one_number_are_two_texts(shop, login, other):
    customers(shop, "text", {name: name for name in (f"{GONE}.1", other)})
    confirmed(shop, login, {"attribute": "customer", "in": [f"{GONE}.1", other]})
    shop.erase_recipient("shop", f"{GONE}.1")
    assert shop.value("SELECT segment -> 'in' FROM tidings_private.campaign") == ["(erased)", other]


def test_a_segment_at_the_limit_of_its_parts_still_runs(shop, login):
    customers(shop, "number", {"1": 1, "2": 2})
    confirmed(shop, login, {"or": [{"attribute": "customer", "eq": n} for n in range(499)]})
    shop.erase_recipient("shop", "1")
    assert [job.recipient for job in shop.pretend()] == ["2"]


def test_a_segment_at_the_limit_of_its_size_still_runs(shop, login):
    customers(shop, "text", {"a": "a", "b": "b"})
    bytes_left = 256 * 1024 - len(json.dumps({"attribute": "customer", "in": ["a", "b", ""]}))
    confirmed(shop, login, {"attribute": "customer", "in": ["a", "b", "x" * bytes_left]})
    shop.erase_recipient("shop", "a")
    assert [job.recipient for job in shop.pretend()] == ["b"]
