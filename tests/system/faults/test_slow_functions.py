"""An app's filter or last check hangs in a real worker. Another app, with sound ones, goes on."""

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

from tests.support.hub import eventually
from tests.support.pgbouncer import needs_pgbouncer
from tests.system.faults.scenario import IS_FULL, PATIENCE, sized

FUNCTIONS = """
    CREATE FUNCTION public.sound(e tidings.event) RETURNS text RETURN e.data ->> 'stop';
    CREATE FUNCTION public.hangs(e tidings.event) RETURNS text RETURN pg_sleep(3600)::text;
    CREATE FUNCTION public.never_ends(e tidings.event) RETURNS text LANGUAGE plpgsql AS $$
    BEGIN
        LOOP
            BEGIN PERFORM pg_sleep(3600); EXCEPTION WHEN query_canceled THEN NULL; END;
        END LOOP;
    END $$;
    CREATE FUNCTION public.takes_a_second(e tidings.event) RETURNS text LANGUAGE plpgsql AS $$
    BEGIN
        PERFORM pg_sleep(1);
        RETURN e.data ->> 'stop';
    EXCEPTION WHEN query_canceled THEN
        RETURN 'cut short';
    END $$"""
IN_FULL = pytest.mark.skipif(not IS_FULL, reason="only in the full form")


@pytest.fixture
def hub(scenario):
    hub = scenario.hub
    hub.rows(FUNCTIONS)
    for app in ("slow", "blog"):
        hub.set_app(app)
        hub.set_contact(app, "ann", "email", "ann@example.com")
        for channel in ("email", "inbox"):
            hub.set_category(app, channel, "transactional", [channel])
            hub.set_event_type(app, channel, channel)
            hub.set_template(app, channel, {"subject": "Order 1", "body": "Hello."})
            hub.set_last_check(app, channel, "sound")
        hub.set_filter(app, "ask", "sound")
    return hub


def register(hub, kind, channel, function):
    if kind == "filter":
        hub.set_filter("slow", "ask", function)
    else:
        hub.set_last_check("slow", channel, function)


def wait_for_message(hub, channel):
    event = hub.send("blog", channel, ["ann"], {})
    eventually(lambda: hub.log("status", event_id=event) == ["sent"], PATIENCE)


def calls(hub):
    """The events that calls are being made for, outside the stages."""
    query = (
        "SELECT split_part(application_name, ' ', 3)::bigint FROM pg_stat_activity"
        " WHERE datname = current_database() AND starts_with(application_name, %s)"
    )
    return [event for (event,) in hub.rows(query, "tidings full ")]


@pytest.mark.parametrize(
    ("kind", "channel", "function", "is_pooled"),
    [
        pytest.param("filter", "email", "never_ends", True, marks=needs_pgbouncer),
        ("last_check", "email", "hangs", False),
        pytest.param("filter", "email", "hangs", False, marks=IN_FULL),
        pytest.param("filter", "email", "never_ends", False, marks=IN_FULL),
        pytest.param("last_check", "email", "never_ends", False, marks=IN_FULL),
        pytest.param("last_check", "inbox", "never_ends", False, marks=IN_FULL),
    ],
)
def test_another_app_is_served_during_a_hang(
    request, scenario, hub, login, kind, channel, function, is_pooled
):
    register(hub, kind, channel, function)
    url = login("tidings_worker")
    if is_pooled:
        url = request.getfixturevalue("pooled")(url)
    [worker] = scenario.start_workers(1, url)
    wait_for_message(hub, channel)
    hub.rows(
        "SELECT tidings.send('slow', %s, '{ann}') FROM generate_series(1, %s)",
        channel,
        sized(100, 500),
    )
    eventually(lambda: calls(hub), PATIENCE)
    assert hub.rows("TABLE tidings_private.slow_call"), "the first call was not made in a stage"

    def is_served_within_one_call():
        hanging = eventually(lambda: calls(hub), PATIENCE)
        wait_for_message(hub, channel)
        return bool(set(calls(hub)) & set(hanging))

    eventually(is_served_within_one_call, PATIENCE)
    failed = eventually(lambda: hub.log("reason", "detail", status="failed"), PATIENCE)
    assert failed[0].reason == {"filter": "plan_error", "last_check": "check_error"}[kind]
    assert "statement timeout" in failed[0].detail
    assert worker.poll() is None and "Traceback" not in scenario.log_of(worker)
    assert hub.check_books() == []


def test_a_function_that_takes_a_second_gets_its_time(scenario, hub, login):
    register(hub, "filter", "email", "takes_a_second")
    # The right to cancel belongs to the login, whatever role it works as.
    url = make_conninfo(login("tidings_worker"), options="-c role=tidings_worker")
    [worker] = scenario.start_workers(1, url)
    wait_for_message(hub, "email")
    for data in ({}, {"stop": "paid"}):
        hub.send("slow", "email", ["ann"], data)
    expected = [("sent", None), ("discarded", "ask: paid")]
    eventually(lambda: hub.log("status", "detail", app="slow") == expected, PATIENCE)
    assert "could not" not in scenario.log_of(worker)


@IN_FULL
def test_a_worker_ends_the_call_that_a_dead_one_left_holding_the_planner(scenario, hub):
    register(hub, "filter", "email", "never_ends")
    hub.send("slow", "email", ["ann"], {})
    with hub.connect(autocommit=True) as dead:
        dead.pgconn.send_query(b"SET LOCAL tidings.function_calls = brief; SELECT tidings.plan()")
        eventually(hub.overdue_calls)
        dead.close()
    assert hub.plan() is None
    scenario.start_workers(1)
    wait_for_message(hub, "email")


@IN_FULL
def test_a_worker_that_may_not_signal_asks_every_app_separately(
    scenario, hub, login, superuser_url
):
    with psycopg.connect(superuser_url) as root:
        root.execute("REVOKE ALL ON FUNCTION pg_terminate_backend FROM PUBLIC")
    register(hub, "filter", "email", "hangs")
    hub.send("slow", "email", ["ann"], {})
    [worker] = scenario.start_workers(1, login("tidings_worker"))
    wait_for_message(hub, "email")
    eventually(lambda: hub.log("reason", app="slow") == ["plan_error"], PATIENCE)
    assert "permission denied for function pg_terminate_backend" in scenario.log_of(worker)
