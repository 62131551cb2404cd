"""Who would miss an alert is known before there is one."""

from functools import partial

from playwright.sync_api import expect

from tidings.translations import LANGUAGES, words

FINDINGS = (
    "SELECT status, subject, detail FROM tidings.health WHERE cause = 'responder_unreachable'"
)


def listed(hub):
    return [(row.recipient, row.reason) for row in hub.unreachable("shop") if row.event_id is None]


def test_the_warning_agrees_with_what_an_alert_then_does(pager, shop):
    shop.set_event_type("shop", "disk_full", "alerts", recipients=["bob"])
    choose = partial(shop.set_preference, "shop", "bob", "alerts", None)
    quiet = partial(shop.set_quiet_hours, "shop", "bob")
    digest = partial(shop.set_digest, "shop", "alerts")
    on = partial(choose, "realtime")
    for change, undo, reason in [
        (partial(choose, "weekly"), on, "digest"),
        (partial(choose, "daily"), on, "digest"),
        (partial(choose, "off"), on, "opted_out"),
        (partial(digest, window="10 minutes"), digest, "digest"),
        (partial(quiet, "11:00", "13:00"), quiet, "quiet_hours"),
        (partial(quiet, "22:00", "07:00"), quiet, None),
        (
            partial(shop.suppress_address, "email", "bob@example.com", "complained"),
            on,
            "suppressed",
        ),
    ]:
        assert listed(shop) == shop.rows(FINDINGS) == []
        change()
        assert listed(shop) == ([("bob", reason)] if reason else [])
        assert len(shop.rows(FINDINGS)) == (reason not in (None, "quiet_hours"))
        event = pager.alert("bob")
        shop.pretend()
        assert shop.log("reason", event_id=event, channel="email") == [reason]
        undo()


def test_someone_whom_only_events_name_is_listed_once_no_channel_is_prompt(pager, shop):
    pager.chain("email", {"channel": "email", "recipients": "bob"})
    shop.set_preference("shop", "ann", "alerts", "email", "weekly")
    assert listed(shop) == []
    shop.set_preference("shop", "ann", "alerts", None, "weekly")
    assert listed(shop) == [("ann", "digest")]
    detail = "An alert of shop would not reach 1 of its responders, because of: digest."
    assert shop.rows(FINDINGS) == [("degraded", "shop", detail)]
    event = pager.alert()
    assert pager.sent() == ["bob email"]
    assert shop.unreachable("shop")[1][2:] == ("ann", "digest", event)
    pager.category(urgency="critical")
    assert listed(shop) == []


def test_the_log_says_why_a_step_passed_over_someone_with_a_digest(pager, shop):
    pager.chain("email", {"channel": "email", "recipients": "bob"})
    shop.set_preference("shop", "bob", "alerts", None, "daily")
    event = pager.alert()
    assert pager.sent() == ["ann email"]
    mails = shop.log("status", "reason", recipient="bob", channel="email")
    assert mails == [("discarded", "prefers_digest")]
    assert shop.unreachable("shop")[-1][2:] == ("bob", "prefers_digest", event)


def test_health_passes_over_a_large_group_which_the_list_still_covers(pager, shop):
    shop.set_event_type("shop", "disk_full", "alerts", recipients=["group:all"])
    join = (
        "SELECT tidings.set_recipient('shop', 'u' || n),"
        " tidings.add_member('shop', 'all', 'u' || n)"
        " FROM generate_series(1, %s::int) n"
    )
    for size, findings in [(100, 1), (101, 0)]:
        shop.rows(join, size)
        assert (len(listed(shop)), len(shop.rows(FINDINGS))) == (size, findings)


def test_the_centre_warns_as_soon_as_a_choice_would_hold_up_an_alert(
    pager, shop, api, page, live_server
):
    path = "/apps/shop/recipients/ann/preference-link"
    link = api.as_app("shop", "config").post(path, json={}).json["url"]
    page.goto(link)
    text = words("en")["centre"]["alerts"]
    warnings = page.locator(".warning:not(:empty)")
    expect(warnings).to_have_count(0)
    for channel, frequency, warning in [
        ("Email", "weekly", "delayed"),
        ("Telegram", "daily", "delayed"),
        ("SMS", "off", "missed"),
    ]:
        with page.expect_response(lambda response: response.request.method == "POST"):
            page.get_by_label(f"Alerts: {channel}").select_option(frequency)
        expect(warnings).to_have_text([text[warning]])
    page.get_by_label("Quiet hours").check()
    expect(warnings).to_have_text([text["missed"], text["quiet"]])
    for language in LANGUAGES:
        page.goto(f"{link}?lang={language}")
        text = words(language)["centre"]["alerts"]
        expect(warnings).to_have_text([text["missed"], text["quiet"]])
    pager.category(urgency="critical")
    page.reload()
    expect(warnings).to_have_count(0)
