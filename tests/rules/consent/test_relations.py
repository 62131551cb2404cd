import psycopg
import pytest

ALICE = "/apps/shop/recipients/alice"
ALICE_ID = "(SELECT id FROM tidings_private.recipient WHERE external_id = 'alice')"


def test_an_opt_in_category_reaches_only_where_a_relation_allows_and_records_which(club, told):
    club.subscribe("shop", "alice", "beta", "telegram")
    club.enroll("shop", "group:north", "beta", "email")
    assert told("beta", ["alice", "bob"]) == {
        "alice/email": "enrollment",
        "alice/telegram": "subscription",
        "alice/sms": "no_relation",
        "bob/email": "no_relation",
    }
    club.remove_member("shop", "north", "alice")
    club.enroll("shop", "bob", "beta")
    outcomes = told("beta", ["alice", "bob"])
    assert (outcomes["alice/email"], outcomes["bob/email"]) == ("no_relation", "enrollment")


def test_the_record_says_whether_relation_contact_or_ceiling_stood_in_the_way(club, told):
    for name in ("carol", "dan"):
        club.set_recipient("shop", name)
    for name in ("alice", "carol"):
        club.subscribe("shop", name, "beta")
    outcomes = told("beta", ["alice", "carol", "dan"], urgency="routine")
    assert outcomes["alice/email"] == "subscription"
    assert outcomes["alice/sms"] == "above_urgency"
    assert (outcomes["carol/None"], outcomes["dan/None"]) == ("no_contact", "no_relation")


def test_subscribers_are_told_once_and_only_where_they_subscribed(club, told):
    assert told("tips", ["subscribers:"]) == {"subscribers:/None": "empty_audience"}
    club.subscribe("shop", "alice", "tips", "telegram")
    club.subscribe("shop", "alice", "tips", "sms")
    club.subscribe("shop", "bob", "tips")
    assert told("tips", ["subscribers:"], exclude=["bob"]) == {
        "alice/email": "no_relation",
        "alice/telegram": "subscription",
        "alice/sms": "subscription",
        "bob/email": "excluded",
    }
    assert len(club.log(recipient="alice")) == 3
    assert told("tips", ["subscribers:", "group:north"])["alice/email"] == "default"


def test_an_event_can_say_which_relation_it_must_rest_on(club, told):
    assert told("tips", ["bob"], relation="subscription") == {"bob/email": "no_relation"}
    club.subscribe("shop", "bob", "tips")
    assert told("tips", ["bob"], relation="enrollment") == {"bob/email": "no_relation"}
    club.enroll("shop", "bob", "tips")
    assert told("tips", ["bob"], relation="enrollment") == {"bob/email": "enrollment"}
    assert told("tips", ["bob"]) == {"bob/email": "subscription"}


def test_a_relations_mode_applies_unless_another_is_set(club, reached):
    club.subscribe("shop", "alice", "tips", "sms", mode="fixed")
    assert reached("tips") == {"email"}
    assert reached("tips", mode="parallel") == {"email", "telegram", "sms"}


def test_ending_an_enrollment_does_not_stop_a_transactional_message(club):
    club.enroll("shop", "alice", "orders")
    club.send("shop", "order_shipped", ["alice"], {"order_id": 1})
    club.plan_all()
    club.unenroll("shop", "alice", "orders")
    club.pretend()
    assert club.log("status") == ["sent"]


def test_promotion_uses_an_intrusive_channel_only_by_a_subscription_that_names_it(club, refusal):
    club.enroll("shop", "alice", "offers")
    club.subscribe("shop", "alice", "offers")
    assert [refusal("offers", c) for c in ("email", "webhook")] == [None, None]
    assert refusal("offers", "telegram") == "needs_subscription"
    club.subscribe("shop", "alice", "offers", "telegram")
    assert (refusal("offers", "telegram"), refusal("offers", "sms")) == (None, "needs_subscription")
    with pytest.raises(psycopg.Error, match="own subscription"):
        club.enroll("shop", "alice", "offers", "sms")
    with pytest.raises(psycopg.Error, match="only the recipient can subscribe"):
        club.set_default_subscriptions("shop", "offers", ["sms"])


def test_rss_is_for_subscriptions_only(club, refusal):
    club.set_category("shop", "tips", "operational", ["email", "rss"])
    club.enroll("shop", "alice", "tips")
    assert refusal("tips", "rss") == "needs_subscription"
    club.subscribe("shop", "alice", "tips", "rss")
    assert refusal("tips", "rss") is None


def test_leaving_promotion_stops_every_channel_until_the_recipient_returns(club, refusal):
    club.subscribe("shop", "alice", "offers", "telegram")
    club.set_preference("shop", "alice", "offers", "webhook", "weekly")
    club.unsubscribe("shop", "alice", "offers", "email")
    club.enroll("shop", "alice", "offers")
    club.subscribe("shop", "alice", "offers", "email", source="import")
    club.set_preference("shop", "alice", "offers", "email", "realtime", source="import")
    assert {refusal("offers", c) for c in ("email", "webhook", "telegram")} == {"opted_out"}
    assert club.subscriptions("shop", "alice") == []

    club.subscribe("shop", "alice", "offers", "email")
    assert (refusal("offers", "email"), refusal("offers", "webhook")) == (None, "opted_out")


def test_subscribing_again_takes_back_no_more_than_it_must(club, reached):
    club.set_preference("shop", "alice", "tips", "sms", "off")
    club.unsubscribe("shop", "alice", "tips")
    club.subscribe("shop", "alice", "tips")
    assert reached("tips") == {"email", "telegram"}
    club.unsubscribe("shop", "alice", "news", "email")
    club.subscribe("shop", "alice", "news")
    assert reached("update") == {"email"}


def test_a_subscription_to_all_channels_ends_with_the_last_of_them(club):
    club.subscribe("shop", "alice", "tips")
    for channel, left in [("email", 1), ("sms", 1), ("telegram", 0)]:
        club.unsubscribe("shop", "alice", "tips", channel)
        assert len(club.subscriptions("shop")) == left


def test_defaults_pass_over_an_opt_out_and_end_with_their_channel_alone(club):
    for category in ("tips", "beta"):
        club.set_default_subscriptions("shop", category, ["telegram"])
    club.unsubscribe("shop", "alice", "tips")
    club.subscribe("shop", "alice", "beta", "email")
    club.rows(
        f"SELECT tidings_private.apply_default_subscriptions('shop', {ALICE_ID}, 'telegram', 'bot')"
    )
    assert [(s.category, s.channel, s.source) for s in club.subscriptions("shop")] == [
        ("beta", "email", "admin"),
        ("beta", "telegram", "bot"),
    ]
    club.rows(f"SELECT tidings_private.end_channel_subscriptions({ALICE_ID}, 'telegram', 'bot')")
    assert [s.channel for s in club.subscriptions("shop")] == ["email"]


def test_what_cannot_be_left_is_a_conflict_and_what_is_not_there_is_not_found(club, api):
    client = api.as_app("shop", "config")
    for category, status in [
        ("orders", 409),
        ("alerts", 409),
        ("beta", 404),
        ("nothing", 404),
        ("tips", 204),
        ("tips", 404),
    ]:
        assert client.delete(f"{ALICE}/subscriptions/{category}").status_code == status, category
    assert client.delete("/apps/shop/recipients/nobody/subscriptions/tips").status_code == 404
    assert client.delete(f"{ALICE}/enrollments/tips").status_code == 404


def test_subscriptions_and_enrollments_are_listed_and_audited_apart(club, api):
    client = api.as_app("shop", "config", "query")
    for path in (
        f"{ALICE}/subscriptions/beta",
        "/apps/shop/recipients/bob/subscriptions/tips",
        "/apps/shop/recipients/bob/enrollments/tips",
        "/apps/shop/groups/north/enrollments/beta",
    ):
        assert client.put(path, json={"channel": "email"}).status_code == 204
    assert client.put(f"{ALICE}/subscriptions/beta", json={"source": "bot"}).status_code == 422

    def listed(path):
        page = client.get(path).json
        rest = listed(page["next"]) if page["next"] else []
        return [(row["recipient"], row["source"]) for row in page["items"]] + rest

    assert listed("/apps/shop/subscriptions?max=1") == [("alice", "app:shop"), ("bob", "app:shop")]
    assert listed("/apps/shop/enrollments?max=1") == [
        ("bob", "app:shop"),
        ("group:north", "app:shop"),
    ]
    assert listed("/apps/shop/enrollments?recipient=alice") == [("group:north", "app:shop")]
    assert client.delete("/apps/shop/groups/north/enrollments/beta").status_code == 204
    assert club.rows(
        "SELECT action, subject, detail #>> '{to,source}' FROM tidings.audit_log"
        " WHERE actor = 'app:shop' ORDER BY id"
    ) == [
        ("subscription.created", "alice/beta/email", "app:shop"),
        ("subscription.created", "bob/tips/email", "app:shop"),
        ("enrollment.created", "bob/tips/email", "app:shop"),
        ("group_enrollment.created", "north/beta/email", "app:shop"),
        ("group_enrollment.deleted", "north/beta/email", None),
    ]


def test_an_unknown_source_is_refused_with_the_known_ones(club):
    with pytest.raises(psycopg.Error, match='unknown source "rumour"'):
        club.subscribe("shop", "alice", "tips", source="rumour")
