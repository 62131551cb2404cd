from concurrent.futures import ThreadPoolExecutor
from itertools import product

import psycopg
import pytest
from psycopg.types.json import Jsonb

from tests.support.hub import eventually
from tidings.errors import UserError

# From the widest choice to the narrowest, as (channel, scope).
LEVELS = [(None, None), ("email", None), (None, "north"), ("email", "north")]
SPEEDS = ["realtime", "daily", "weekly"]


def documented(general, channel, scope, both):
    between = "off" if "off" in (channel, scope) else scope or channel
    return both or between or general


def frequency(hub, channel, scope=None):
    return hub.value(
        "SELECT frequency FROM tidings_private.recipient r,"
        " tidings_private.effective_frequency(r.id, 'shop', 'tips', %s, %s)"
        " WHERE external_id = 'alice'",
        channel,
        scope,
    )


def test_the_order_of_precedence_as_a_truth_table(club):
    cases = list(product([None, "realtime", "weekly", "off"], repeat=4))
    club.import_recipients(
        "shop", Jsonb([{"recipient": f"r{n}", "groups": ["north"]} for n in range(len(cases))])
    )
    rows = [
        (f"r{n}", channel, scope, chosen)
        for n, case in enumerate(cases)
        for (channel, scope), chosen in zip(LEVELS, case, strict=True)
        if chosen
    ]
    club.rows(
        "INSERT INTO tidings_private.preference"
        " (recipient_id, app, category, class, channel, scope, frequency)"
        " SELECT id, 'shop', 'tips', 'operational', channel, scope, frequency"
        " FROM unnest(%s::text[], %s::text[], %s::text[], %s::text[])"
        " c (external_id, channel, scope, frequency) NATURAL JOIN tidings_private.recipient",
        *map(list, zip(*rows, strict=True)),
    )

    for usual, channel, scope in product(SPEEDS, ["email", "sms"], [None, "north", "south"]):
        club.set_category_choices("shop", "tips", frequency=usual)
        found = dict(
            club.rows(
                "SELECT external_id, frequency FROM tidings_private.recipient r,"
                " tidings_private.effective_frequency(r.id, 'shop', 'tips', %s, %s)",
                channel,
                scope,
            )
        )
        applies = [c in (None, channel) and s in (None, scope) for c, s in LEVELS]
        for n, case in enumerate(cases):
            chosen = documented(*(c if a else None for c, a in zip(case, applies, strict=True)))
            expected = "off" if chosen == "off" else max(chosen or usual, usual, key=SPEEDS.index)
            assert found[f"r{n}"] == expected, (case, channel, scope)


def test_a_new_off_removes_the_narrower_choices_under_it(club, reached):
    club.set_preference("shop", "alice", "tips", "email", "realtime", "north")
    club.set_preference("shop", "alice", "tips", "sms", "realtime")
    club.set_preference("shop", "alice", "tips", None, "off")
    assert reached("tips", scope="north") == set()


def test_a_scoped_preference_applies_to_events_with_that_scope(club, reached):
    club.set_preference("shop", "alice", "tips", "sms", "off", "north")
    assert reached("tips", scope="north") == {"email", "telegram"}
    assert reached("tips", scope="south") == reached("tips") == {"email", "telegram", "sms"}


def test_the_table_checks_membership_and_keeps_unscoped_rows_unique(club):
    insert = (
        "INSERT INTO tidings_private.preference"
        " (recipient_id, app, category, class, scope, frequency)"
        " SELECT id, 'shop', %s, %s, %s, 'off'"
        " FROM tidings_private.recipient WHERE external_id = 'bob'"
    )
    with pytest.raises(psycopg.Error, match='not in group "north"'):
        club.rows(insert, "tips", "operational", "north")
    with pytest.raises(psycopg.errors.CheckViolation):
        club.rows(insert, "orders", "transactional", None)
    club.rows(insert, "tips", "operational", None)
    with pytest.raises(psycopg.errors.UniqueViolation):
        club.rows(insert, "tips", "operational", None)


def test_leaving_a_group_drops_its_choices_but_not_a_no(club):
    club.set_preference("shop", "alice", "tips", "sms", "off", "north")
    club.set_preference("shop", "alice", "tips", "email", "daily", "north")
    club.remove_member("shop", "north", "alice")
    assert [p.frequency for p in club.preferences("shop", "alice")] == ["off"]


def test_nobody_can_raise_frequency_or_add_a_channel(club):
    club.set_category_choices("shop", "tips", frequency="daily")
    with pytest.raises(psycopg.Error, match="is daily, so it cannot be sent more often"):
        club.set_preference("shop", "alice", "tips", "email", "realtime")
    with pytest.raises(psycopg.Error, match='does not use channel "push"'):
        club.set_preference("shop", "alice", "tips", "push", "daily")
    club.set_preference("shop", "alice", "tips", "email", "weekly")
    assert (frequency(club, "email"), frequency(club, "sms")) == ("weekly", "daily")


def test_a_recipient_can_lower_intensity_and_not_raise_it(club, told, reached):
    club.set_intensity("shop", "alice", "tips", 3)
    assert told("tips")["alice/sms"] == "above_intensity"
    club.set_intensity("shop", "alice", "tips", 5)
    assert reached("tips", urgency="routine") == {"email"}
    club.set_intensity("shop", "alice", "tips", 1)
    club.choose("shop", "alice", "tips", "sms", "realtime")
    assert reached("tips") == {"email", "sms"}
    with pytest.raises(psycopg.Error, match="transactional"):
        club.set_intensity("shop", "alice", "orders", 0)


def test_a_floor_can_lose_channels_or_be_digested_but_not_silenced(club, reached):
    club.set_preference("shop", "alice", "alerts", "email", "off")
    club.set_preference("shop", "alice", "alerts", "telegram", "off")
    for silence in (
        lambda: club.set_preference("shop", "alice", "alerts", "sms", "off"),
        lambda: club.set_preference("shop", "alice", "alerts", None, "off", "north"),
        lambda: club.set_intensity("shop", "alice", "alerts", 3),
        lambda: club.set_preference("shop", "bob", "alerts", "email", "off"),
    ):
        with pytest.raises(psycopg.Error, match="one channel must stay on"):
            silence()
    assert reached("alerts") == {"sms"}
    club.set_preference("shop", "bob", "alerts", "email", "weekly")


def test_a_floor_reopens_the_quietest_channel_when_the_last_loses_its_contact(club, reached):
    for channel in ("email", "telegram"):
        club.set_preference("shop", "alice", "alerts", channel, "off")
    club.rows("UPDATE tidings_private.contact SET status = 'invalid' WHERE channel = 'sms'")
    assert reached("alerts") == {"email"}


def test_two_choices_at_once_cannot_silence_a_floor(club):
    club.set_preference("shop", "alice", "alerts", "email", "off")
    switch_off = "SELECT tidings.set_preference('shop', 'alice', 'alerts', %s, 'off')"
    with club.connect() as first, club.connect() as second, ThreadPoolExecutor() as pool:
        first.execute(switch_off, ["sms"])
        other = pool.submit(second.execute, switch_off, ["telegram"])
        eventually(lambda: club.value("SELECT pg_blocking_pids(%s)", second.info.backend_pid))
        first.commit()
        assert "one channel must stay on" in str(other.exception())
        second.rollback()


def test_someone_who_joined_a_floor_by_choice_can_leave_it(club, reached):
    club.set_category_choices("shop", "alerts", opt_in=True, floor=True)
    club.subscribe("shop", "alice", "alerts")
    club.unsubscribe("shop", "alice", "alerts")
    assert reached("alerts") == set()


def test_a_floor_counts_only_the_channels_that_an_enrollment_covers(club):
    club.set_category_choices("shop", "alerts", opt_in=True, floor=True)
    club.enroll("shop", "alice", "alerts", "sms")
    with pytest.raises(psycopg.Error, match="one channel must stay on"):
        club.set_preference("shop", "alice", "alerts", "sms", "off")


def test_choices_that_contradict_their_category_are_refused(apply_yaml):
    for keys, message in [
        ("class: transactional, opt_in: true", "cannot be opt_in"),
        ("class: transactional, frequency: daily", "cannot be digested"),
        ("class: promotional, floor: true", "cannot have a floor"),
        ("frequency: off", "frequency"),
        ("title: [a]", "title must be text"),
        ("channels: [email], subscribe_on: [sms]", 'does not use channel "sms"'),
    ]:
        with pytest.raises(UserError, match=message):
            apply_yaml(f"app: shop\ncategories:\n  news: {{{keys}}}")


def test_one_file_can_change_a_class_and_drop_the_choices_that_no_longer_fit(apply_yaml, hub):
    apply_yaml("app: shop\ncategories:\n  news: {opt_in: true, subscribe_on: [email], title: News}")
    assert hub.category_choices("shop") == [("news", True, False, "realtime", "News", None)]
    apply_yaml("app: shop\ncategories:\n  news: {class: transactional}")
    assert hub.category_choices("shop") == [("news", False, False, "realtime", None, None)]
    assert hub.default_subscriptions("shop") == []


def test_preferences_over_http(club, api):
    client, alice = api.as_app("shop", "config", "query"), "/apps/shop/recipients/alice"
    assert client.put(f"{alice}/preferences/tips", json={"frequency": "daily"}).status_code == 204
    assert client.put(f"{alice}/intensity/tips", json={"intensity": 3}).status_code == 204
    assert client.put(f"{alice}/preferences/orders", json={"frequency": "off"}).status_code == 409
    rows = client.get(f"{alice}/preferences").json["items"]
    assert [(row["frequency"], row["intensity"]) for row in rows] == [("daily", None), (None, 3)]
    assert [client.delete(f"{alice}/preferences/tips").status_code for _ in "12"] == [204, 404]
