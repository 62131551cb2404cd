"""A quiet hub's messages are claimed in the transaction that plans them."""

from contextlib import closing

from psycopg.types.json import Jsonb

QUERY = "SELECT handled, (job).id FROM tidings.plan_and_claim(%s)"


def turn(hub, idle_lanes):
    return [tuple(row) for row in hub.rows(QUERY, Jsonb(idle_lanes))]


def test_a_lane_is_claimed_only_if_it_is_idle_and_all_of_it_fits(shop):
    for idle_lanes in ({}, {"email express": 8}, {"email standard": 2}):
        shop.send("shop", "update", ["alice"])
        assert turn(shop, idle_lanes) == [(1, None)]

    assert turn(shop, {"email standard": 8}) == [(0, None)]
    shop.send("shop", "update", ["alice"])
    assert turn(shop, {"email standard": 4}) == [(1, None), *((1, id) for id in shop.log("id"))]
    assert shop.claim_all() == []


def test_what_it_claims_faces_the_checks_before_sending(shop):
    refused = shop.send("shop", "update", ["alice"])
    shop.plan_all()
    shop.set_preference("shop", "alice", "news", "email", "off")
    shop.send("shop", "update", ["bob"])

    jobs = [id for _, id in turn(shop, {"email standard": 8}) if id]
    assert jobs == shop.log("id", recipient="bob")
    assert shop.log("reason", event_id=refused) == ["opted_out"]


def test_workers_are_told_only_of_what_it_leaves(shop):
    def notices(events, idle_lanes):
        for _ in range(events):
            shop.send("shop", "update", ["alice"])
        with shop.connect(autocommit=True) as listener:
            listener.execute("LISTEN tidings")
            turn(shop, idle_lanes)
            shop.rows("NOTIFY tidings, 'end'")
            with closing(listener.notifies()) as heard:
                return list(iter(lambda: next(heard).payload, "end"))

    assert notices(2, {"email standard": 2}) == []
    assert notices(3, {"email standard": 2}) == ["email standard"]
    assert notices(1, {"email express": 2}) == ["email standard"]
