"""What gates hold, and what they remember."""

from contextlib import suppress

import psycopg

from tests.system.upgrade.timeline import At, story


def summary_of(subject, count):
    return f"{subject} (\N{MULTIPLICATION SIGN}{count})"


@story(since="1171a27")
def folding(app):
    app.set_folding("news", "5 minutes")
    app.set_retention("90 days")
    old, *old_repeats = [app.tell("Old") for _ in range(3)]
    yield At.EARLIER
    first, *repeats = [app.tell("Disk full") for _ in range(3)]
    yield At.UPGRADED
    assert {*old_repeats} <= {row.id for row in app.folded_events(old)} <= {old, *old_repeats}
    repeats.append(app.tell("Disk full"))
    yield At.A_MINUTE_ON
    assert app.subjects() == ["Disk full", "Old", summary_of("Old", 3)]
    yield At.TEN_MINUTES_ON
    assert app.subjects() == ["Disk full", summary_of("Disk full", 4), "Old", summary_of("Old", 3)]
    summary = app.events()[0].id
    for event in (first, repeats[0], summary):
        assert [row.id for row in app.folded_events(event)] == [first, *repeats]


@story(since="1171a27")
def state(app):
    yield At.EARLIER
    app.tell("web down", dedup_key="web", state="down")
    yield At.QUEUED
    app.tell("db down", dedup_key="db", state="down")
    app.tell("db up", dedup_key="db", state="up")
    yield At.UPGRADED
    repeat = app.tell("web still down", dedup_key="web", state="down")
    yield At.A_MINUTE_ON
    assert app.state_of(repeat) == ("discarded", "state_unchanged")
    assert [m.message["Subject"] for m in app.mails()] == ["web down", "db down", "db up"]


@story(since="1171a27")
def throttle(app):
    app.set_throttle("news", "30m")
    app.set_recipient_throttle("bob", "news", "4h")
    yield At.EARLIER
    app.tell("Again", "ana", "bob")
    yield At.UPGRADED
    early = app.tell("Again", "ana", "bob")
    yield At.AN_HOUR_ON
    assert app.outcomes(early) == [("discarded", "throttled")] * 2
    app.tell("Again", "ana", "bob")
    app.world.work()
    assert (app.subjects(), app.subjects("bob")) == (["Again", "Again"], ["Again"])


@story(since="1171a27")
def rate_limit(app):
    """Transactional events are counted twice: among all events, and among their own kind."""
    app.add_type("receipt", "receipts", "transactional")
    app.set_app_rate_limit(2, "5 minutes")
    yield At.EARLIER
    app.tell("Receipt 1", type="receipt")
    app.world.work()
    app.tell("Note 1")
    held = app.tell("Note 2")
    yield At.UPGRADED
    app.tell("Receipt 2", type="receipt")
    over = app.tell("Receipt 3", type="receipt")
    yield At.A_MINUTE_ON
    assert app.state_of(held) == app.state_of(over) == ("waiting", "rate_limited")
    assert app.subjects() == ["Note 1", "Receipt 1", "Receipt 2"]
    yield At.TEN_MINUTES_ON
    assert app.subjects() == ["Note 1", "Note 2", "Receipt 1", "Receipt 2", "Receipt 3"]


@story(since="1171a27")
def mute(app):
    yield At.EARLIER
    message = app.tell("Held message")
    app.hub.plan_all()
    app.mute()
    event = app.tell("Held event")
    yield At.UPGRADED
    assert app.outcomes(message) == [app.state_of(event)] == [("waiting", "muted")]
    yield At.TEN_MINUTES_ON
    assert app.subjects() == []
    app.unmute()
    yield At.AN_HOUR_ON
    assert app.subjects() == ["Held event", "Held message"]


@story(since="1171a27")
def just_unmuted(app):
    yield At.EARLIER
    app.mute()
    app.tell("Released")
    yield At.PENDING
    app.unmute()
    yield At.AT_ONCE
    assert app.subjects() == ["Released"]


@story(since="1171a27")
def quiet_hours(app):
    app.set_app_quiet_hours("11:00", "12:30")
    app.set_quiet_hours("bob", "11:00", "09:00")
    app.set_contact("cy", "email", app.address("cy"))
    app.set_quiet_hours("cy", "11:00", "09:00")
    yield At.EARLIER
    event = app.tell("Quiet", "ana", "bob", "cy")
    yield At.TEN_MINUTES_ON
    assert app.outcomes(event) == [("waiting", "quiet_hours")] * 3
    app.set_quiet_hours("cy")
    yield At.AN_HOUR_ON
    assert [app.subjects(name) for name in ("ana", "bob", "cy")] == [["Quiet"], [], ["Quiet"]]
    yield At.NEXT_MORNING
    assert app.subjects("bob") == ["Quiet"]


@story(since="1171a27")
def filters(app):
    app.hub.rows("""
        CREATE TABLE store.paid (title text);
        CREATE FUNCTION store.is_paid(e tidings.event) RETURNS text LANGUAGE sql STABLE
        RETURN (SELECT 'it is paid' FROM store.paid WHERE title = e.data ->> 'title')""")
    app.set_filter("paid", "store.is_paid")
    app.set_last_check("note", "store.is_paid")
    yield At.QUEUED
    queued = app.tell("Invoice 1")
    yield At.PENDING
    pending = app.tell("Invoice 2")
    app.tell("Invoice 3")
    app.hub.rows("INSERT INTO store.paid VALUES ('Invoice 1'), ('Invoice 2')")
    yield At.AT_ONCE
    assert app.outcomes(queued) == [("discarded", "no_longer_needed")]
    assert app.state_of(pending) == ("discarded", "filtered")
    assert app.subjects() == ["Invoice 3"]


@story(since="1171a27")
def hung_filter(app):
    app.hub.rows("""
        CREATE TABLE store.delay AS SELECT 60 AS seconds;
        CREATE FUNCTION store.slow(e tidings.event) RETURNS text LANGUAGE sql
        RETURN (SELECT nullif(pg_sleep(seconds)::text, '') FROM store.delay)""")
    app.set_filter("slow", "store.slow")
    yield At.LEASED
    event = app.tell("Hung")
    seconds = 0.2
    while app.state_of(event)[0] == "pending":
        with suppress(psycopg.errors.QueryCanceled), app.hub.connection.transaction():
            app.hub.limit_filter_time(seconds)
            app.hub.plan()
        seconds *= 2
    app.hub.rows("DELETE FROM store.delay")
    yield At.AT_ONCE
    assert app.state_of(event) == ("failed", "plan_error")
    app.replay_failed()
    yield At.A_MINUTE_ON
    assert app.subjects() == ["Hung"]
