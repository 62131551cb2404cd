"""Listing, marking and counting."""

import random
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from tests.support.hub import START
from tests.support.inbox import post


def seqs(hub, recipient="alice", **options):
    return [entry.seq for entry in hub.inbox("shop", recipient, **options)]


def test_an_inbox_lists_in_both_directions(inboxes):
    post(inboxes, *"abcde")
    assert [entry.subject for entry in inboxes.inbox("shop", "alice")] == list("abcde")
    assert seqs(inboxes, after=2, max=2) == [3, 4]
    assert seqs(inboxes, newest_first=True, max=2) == [5, 4]
    assert seqs(inboxes, before=4, max=2) == [3, 2]
    assert seqs(inboxes, after=1, before=4) == [2, 3]
    assert seqs(inboxes, after=5) == seqs(inboxes, after=4, before=2) == []
    assert seqs(inboxes, after=2**63 - 1) == seqs(inboxes, before=-1) == []


def test_a_category_is_found_past_many_entries_of_another(inboxes):
    post(inboxes, "first", event_type="invoice")
    post(inboxes, *["note"] * 210)
    post(inboxes, "last", event_type="invoice")
    assert seqs(inboxes, category="billing", max=2) == [1, 212]
    assert seqs(inboxes, category="billing", max=1, before=212) == [1]
    with pytest.raises(psycopg.Error, match='no category "biling"'):
        seqs(inboxes, category="biling")


def test_someone_new_has_an_empty_inbox_and_apps_that_share_a_directory_have_their_own(inboxes):
    assert (seqs(inboxes, "nobody"), inboxes.unread_count("shop", "nobody")) == ([], 0)
    assert inboxes.mark_all_read("shop", "nobody") == 0
    inboxes.set_app("bank", directory="shop")
    post(inboxes, "a")
    assert (inboxes.inbox("bank", "alice"), inboxes.unread_count("bank", "alice")) == ([], 0)


def test_marking_an_entry_that_does_not_exist_is_refused(inboxes):
    post(inboxes, "a")
    for seq in (0, 2):
        with pytest.raises(psycopg.Error, match=f"no entry with seq {seq}"):
            inboxes.mark_read("shop", "alice", seq)


def test_mark_all_read_spares_what_came_later(inboxes):
    post(inboxes, *"abc")
    assert inboxes.mark_all_read("shop", "alice", up_to=2) == 1
    assert inboxes.mark_all_read("shop", "alice", up_to=99) == 0
    post(inboxes, "d")
    assert seqs(inboxes, unread=True) == [4]


def test_any_run_of_changes_agrees_with_a_plain_model(inboxes):
    post(inboxes, *"abcdefghijkl", to=["group:staff"])
    chance, every, read, archived = random.Random(6), range(1, 13), {}, set()
    for _ in range(80):
        inboxes.advance(seconds=1)
        seq = chance.choice(every)
        change = chance.choice(
            ["mark_read", "mark_all_read", "archive", "unarchive", *["mark_unread"] * 4]
        )
        match change:
            case "mark_read":
                read.setdefault(seq, inboxes.now)
            case "mark_all_read":
                read = dict.fromkeys(range(1, seq + 1), inboxes.now) | read
            case "mark_unread":
                read.pop(seq, None)
            case "archive":
                archived.add(seq)
            case "unarchive":
                archived.discard(seq)
        unread = sorted(set(every) - set(read) - archived)
        assert getattr(inboxes, change)("shop", "alice", seq) == len(unread)
        assert seqs(inboxes, unread=True, max=3, newest_first=True) == unread[::-1][:3]
        assert seqs(inboxes, archived=True) == sorted(archived)
        assert [(entry.seq, entry.read_at) for entry in inboxes.inbox("shop", "alice")] == [
            (seq, read.get(seq)) for seq in every if seq not in archived
        ]
    assert inboxes.unread_count("shop", "bob") == 12


def test_the_count_is_right_when_two_devices_race_each_other_and_arrivals(inboxes):
    post(inboxes, *["old"] * 30)

    def read_all_of(order):
        with inboxes.connect(autocommit=True) as device:
            call = "SELECT tidings.mark_read('shop', 'alice', %s)"
            return [device.execute(call, [seq]).fetchone()[0] for seq in order]

    with ThreadPoolExecutor() as pool:
        devices = [pool.submit(read_all_of, range(1, 31)) for _ in range(2)]
        for _ in range(3):
            post(inboxes, "new")
        for device in devices:
            assert all(0 <= count <= 32 - done for done, count in enumerate(device.result()))
    assert seqs(inboxes, unread=True) == [31, 32, 33]
    assert inboxes.unread_count("shop", "alice") == 3


def test_one_members_read_clears_a_shared_entry_for_their_group_only(inboxes):
    inboxes.set_inbox_rule("shop", "invoice", shared_read=True)
    inboxes.add_member("shop", "branch", "carol")
    inboxes.set_recipient("shop", "dave")
    everyone = ["group:staff", "group:branch", "dave"]
    post(inboxes, "personal", to=everyone)
    post(inboxes, "shared", to=everyone, event_type="invoice")

    def counts():
        return [inboxes.unread_count("shop", name) for name in ("alice", "bob", "carol", "dave")]

    assert inboxes.mark_all_read("shop", "alice") == 0
    assert counts() == [0, 1, 2, 2]
    entry = inboxes.inbox("shop", "bob")[1]
    assert (entry.read_at, entry.shared_with) == (START, "staff")
    assert inboxes.mark_unread("shop", "bob", 2) == 2
    inboxes.mark_read("shop", "dave", 2)
    assert counts() == [1, 2, 2, 1]


def test_the_scope_names_the_group_that_shares(inboxes):
    inboxes.set_inbox_rule("shop", "invoice", shared_read=True)
    post(inboxes, "shared", to=["alice", "bob"], event_type="invoice", scope="staff")
    inboxes.mark_read("shop", "bob", 1)
    assert inboxes.unread_count("shop", "alice") == 0


@pytest.mark.parametrize(("acknowledges", "next_step"), [(True, "discarded"), (False, "waiting")])
def test_reading_can_acknowledge_an_escalation(inboxes, acknowledges, next_step):
    inboxes.set_category("shop", "activity", "operational", ["inbox", "email", "sms"], "urgent")
    inboxes.set_contact("shop", "alice", "email", "alice@example.com")
    inboxes.set_contact("shop", "alice", "sms", "+447700900123")
    inboxes.set_inbox_rule("shop", "note", read_acknowledges=acknowledges)
    post(inboxes, "Disk full")
    inboxes.mark_read("shop", "alice", 1)
    assert inboxes.log("status", channel="sms") == [next_step]


def test_the_count_sees_a_mark_made_in_the_same_statement(inboxes):
    post(inboxes, "one", "two", "three")
    both = "SELECT tidings.mark_read('shop', 'alice', 3), tidings.unread_count('shop', 'alice')"
    assert inboxes.rows(both) == [(2, 2)]
