"""An app's function that hangs or is slow costs its own event, and no stage waits for it."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psycopg
import pytest

from tests.support.hub import eventually

HANG = {"hang": 1}
ASK = (
    "CREATE OR REPLACE FUNCTION public.ask(e tidings.event) RETURNS text LANGUAGE sql AS $$"
    " SELECT e.data ->> 'stop' FROM pg_sleep(CASE WHEN e.data ? 'hang' THEN 3600"
    " ELSE coalesce((e.data -> 'sleep')::float, 0) END) $$"
)
CLAIM = "SELECT event_id FROM tidings.claim('email', 'standard', 100)"
PLAN = "SELECT tidings.plan()"


@pytest.fixture
def filtered(ops):
    ops.rows(ASK)
    ops.set_filter("shop", "slow", "ask")
    return ops


@pytest.fixture
def checked(ops):
    ops.rows(ASK)
    ops.set_last_check("shop", "alert", "ask")
    return ops


def stage(hub, query, *arguments, calls="none"):
    """Calls a stage as a worker does. By default, as one that takes every function for slow."""
    with hub.connection.transaction():
        hub.rows("SELECT set_config('tidings.function_calls', %s, true)", calls)
        return hub.rows(query, *arguments)


def answer(hub, timeout="200ms"):
    with hub.connection.transaction():
        hub.rows("SELECT set_config('statement_timeout', %s, true)", timeout)
        return hub.answer_question("shop")


def plan_and_answer(hub):
    """Returns how many questions that took."""
    hub.tick()
    for questions in range(30):
        while stage(hub, PLAN) != [(0,)]:
            pass
        if not answer(hub):
            return questions
    pytest.fail("planning makes no progress")


def plan_with_timeout(hub):
    for _ in range(20):
        with suppress(psycopg.errors.QueryCanceled), hub.connection.transaction():
            hub.limit_filter_time(0.4)
            if hub.plan() == 0:
                return
    pytest.fail("planning makes no progress")


def reasons(hub):
    return [reason for (reason,) in hub.rows("SELECT reason FROM tidings.event ORDER BY id")]


@pytest.mark.parametrize("plan", [plan_and_answer, plan_with_timeout])
def test_a_hang_fails_its_event_unless_that_is_critical(filtered, plan):
    filtered.set_filter("shop", "second", "ask")
    filtered.alert(data=HANG, urgency="critical", plan=False)
    for data in (HANG, None):
        filtered.alert(data=data, plan=False)
    plan(filtered)
    filtered.advance(seconds=5)
    filtered.tick()
    plan(filtered)
    assert filtered.outcomes() == ["queued", "plan_error", "queued"]
    assert "statement timeout" in filtered.log("detail", status="failed")[0]
    assert filtered.check_books() == []


def test_a_hang_and_an_error_in_one_batch_are_both_set_aside(filtered):
    filtered.rows("ALTER TABLE tidings_private.notification ADD CHECK (address NOT LIKE 'bob%')")
    filtered.alert(["bob"], plan=False)
    filtered.alert(data=HANG, plan=False)
    filtered.alert(plan=False)
    plan_and_answer(filtered)
    assert filtered.outcomes() == ["plan_error", "plan_error", "queued"]


def test_a_filter_that_keeps_hanging_is_rested_and_other_types_go_on(filtered):
    for data in (HANG, HANG, HANG, HANG, None):
        filtered.alert(data=data, plan=False)
    filtered.alert(type="update", plan=False)
    plan_and_answer(filtered)
    assert reasons(filtered) == ["plan_error"] * 3 + ["filter_blocked"] * 2 + [None]
    filtered.rows("CREATE OR REPLACE FUNCTION public.ask(e tidings.event) RETURNS text RETURN NULL")
    filtered.advance(minutes=1)
    assert filtered.replay_failed("shop") == 3
    plan_and_answer(filtered)
    assert filtered.outcomes() == ["queued"] * 6


def test_a_slow_call_sends_its_app_out_of_the_stages_for_a_while(filtered):
    filtered.alert(data={"sleep": 0.11}, plan=False)
    stage(filtered, PLAN, calls="brief")
    filtered.alert(data={"stop": "no"}, plan=False)
    stage(filtered, PLAN, calls="brief")
    assert reasons(filtered)[1] == "filter_slow"
    plan_and_answer(filtered)
    filtered.advance(minutes=10)
    filtered.alert(data={"stop": "no"}, plan=False)
    stage(filtered, PLAN, calls="brief")
    assert reasons(filtered) == [None, "filtered", "filtered"]


def add_filtered_app(hub, app):
    hub.set_app(app)
    hub.set_category(app, "posts", "operational", ["inbox"])
    hub.set_event_type(app, "post", "posts")
    hub.set_filter(app, "sound", "ask")


def test_only_the_app_that_used_up_the_time_stays_pending(filtered):
    add_filtered_app(filtered, "blog")
    for _ in range(2):
        filtered.alert(data={"sleep": 0.11}, plan=False)
    filtered.send("blog", "post", ["ann"], {})
    filtered.plan()
    statuses = filtered.rows("SELECT status FROM tidings.event ORDER BY id")
    assert statuses == [("planned",), ("pending",), ("planned",)]


def test_an_error_in_the_batch_leaves_no_other_app_pending(filtered):
    filtered.rows(
        "ALTER TABLE tidings_private.notification"
        " ADD CHECK (recipient <> 'bad' OR status = 'failed')"
    )
    add_filtered_app(filtered, "blog")
    for _ in range(2):
        filtered.alert(data={"sleep": 0.11}, plan=False)
    filtered.alert(plan=False)
    filtered.send("blog", "post", ["ann"], {})
    filtered.send("blog", "post", ["bad"], {})
    filtered.plan()
    statuses = filtered.value("SELECT array_agg(status ORDER BY id) FROM tidings.event")
    assert statuses == ["planned", "pending", "pending", "planned", "failed"]


def test_a_stage_does_not_wait_for_many_filters_that_are_nearly_slow(filtered):
    apps = [f"app{number}" for number in range(7)]
    for app in apps:
        add_filtered_app(filtered, app)
        filtered.send(app, "post", ["ann"], {"sleep": 0.07})
    stage(filtered, PLAN, calls="brief")
    assert reasons(filtered)[0] is None and reasons(filtered)[5:] == ["filter_slow"] * 2
    assert filtered.answer_question(apps[-1])
    stage(filtered, PLAN, calls="brief")
    assert reasons(filtered)[-1] is None


def test_a_key_keeps_its_order_and_its_repeats_are_not_asked_about(filtered):
    filtered.set_filter("shop", "slow", "ask", type="alert")
    for state in ("down", "down", "down"):
        filtered.alert(dedup_key="db1", state=state, plan=False)
    stage(filtered, PLAN)
    filtered.alert(type="update", dedup_key="db1", state="ok", urgency="critical", plan=False)
    assert plan_and_answer(filtered) == 1
    assert reasons(filtered) == [None, "state_unchanged", "state_unchanged", None]


def test_a_critical_event_is_asked_about_first(filtered):
    for urgency in ("normal", "urgent", "critical"):
        filtered.alert(urgency=urgency, plan=False)
    stage(filtered, PLAN)
    answer(filtered)
    stage(filtered, PLAN)
    assert reasons(filtered) == ["filter_slow", "filter_slow", None]


def test_a_slow_filter_lets_a_rate_limits_backlog_drain(filtered):
    filtered.set_app_rate_limit("shop", 1, "1m")
    for host in "abc":
        filtered.alert(data={"host": host}, plan=False)
    for sent in (1, 2, 3):
        plan_and_answer(filtered)
        assert filtered.outcomes(type="alert") == ["queued"] * sent
        filtered.advance(minutes=2)


def test_a_cancelled_event_is_not_asked_about_and_holds_up_no_other(filtered):
    first, _ = (filtered.alert(data=data, dedup_key="a", plan=False) for data in (HANG, None))
    stage(filtered, PLAN)
    filtered.cancel_event("shop", first)
    plan_and_answer(filtered)
    assert reasons(filtered) == ["cancelled", None]


def test_a_plain_planner_takes_over_what_a_worker_left_unanswered(filtered):
    filtered.alert(data={"stop": "no"}, plan=False)
    stage(filtered, PLAN)
    filtered.advance(minutes=1)
    filtered.plan_all()
    assert reasons(filtered) == ["filtered"]
    assert filtered.apps_with_questions() == []


def test_a_worker_that_stops_during_a_call_does_not_fail_the_event(filtered):
    filtered.alert(data=HANG, plan=False)
    stage(filtered, PLAN)
    with filtered.connect(autocommit=True) as worker, ThreadPoolExecutor() as threads:
        worker.execute("SET statement_timeout = '1min'")
        call = threads.submit(worker.execute, "SELECT tidings.answer_question('shop')")
        eventually(lambda: activity(filtered, worker).wait_event == "PgSleep")
        worker.cancel()
        assert isinstance(call.exception(), psycopg.errors.QueryCanceled)
    assert filtered.apps_with_questions() == ["shop"]


def activity(hub, connection):
    query = "SELECT wait_event FROM pg_stat_activity WHERE pid = %s"
    return hub.rows(query, connection.info.backend_pid)[0]


def test_an_overdue_call_cannot_return_until_the_watchdog_has_done(filtered):
    """Behind a pooler, the backend's next work could be anyone's."""
    filtered.alert(data=HANG, plan=False)
    with (
        ThreadPoolExecutor() as threads,
        filtered.connect(autocommit=True) as worker,
        filtered.connect() as watchdog,
    ):
        call = threads.submit(worker.execute, f"SET LOCAL tidings.function_calls = brief; {PLAN}")
        overdue = "SELECT pid FROM tidings.overdue_calls()"
        found = eventually(lambda: watchdog.execute(overdue).fetchall())
        assert found == [(worker.info.backend_pid,)]
        worker.cancel()
        eventually(lambda: activity(filtered, worker).wait_event == "advisory")
        worker.cancel()
        watchdog.commit()
        call.result()
        assert watchdog.execute(overdue).fetchall() == []
    assert reasons(filtered) == ["filter_slow"]


@pytest.mark.parametrize("window", [None, "5m"], ids=["alone", "in a digest"])
def test_a_last_check_that_hangs_fails_only_its_own_message(checked, window):
    checked.set_digest("shop", "alerts", window=window)
    for data in (HANG, {"stop": "paid"}, None):
        checked.alert(data=data)
    checked.advance(minutes=5)
    checked.plan_all()
    assert stage(checked, CLAIM) == []
    while answer(checked):
        checked.advance(seconds=20 if window else 0)  # a digest's answers keep until its last
    assert len(stage(checked, CLAIM)) == 1
    assert checked.outcomes(type="alert")[:2] == ["check_error", "no_longer_needed"]
    assert checked.check_books() == []


def test_an_answer_that_has_waited_long_is_asked_for_again(checked):
    checked.alert()
    stage(checked, CLAIM)
    answer(checked)
    checked.rows(
        "CREATE OR REPLACE FUNCTION public.ask(e tidings.event) RETURNS text RETURN 'paid'"
    )
    checked.advance(seconds=31)
    for _ in range(2):
        assert stage(checked, CLAIM) == []
        answer(checked)
    assert checked.outcomes() == ["no_longer_needed"]


def test_a_claim_leaves_the_checks_that_it_has_no_time_for(checked):
    events = [checked.alert(data={"sleep": 0.04}) for _ in range(5)]
    claimed = stage(checked, CLAIM, calls="brief")
    assert len(claimed) <= 3
    while answer(checked, "5s"):
        pass
    assert sorted(claimed + stage(checked, CLAIM)) == [(event,) for event in events]


def test_a_message_with_a_slow_last_check_is_asked_about_again_and_fails_over(checked):
    spare = {"host": "127.0.0.1", "port": 2, "from": "shop@example.com"}
    checked.add_provider("spare", "smtp", spare, priority=200)
    checked.alert()
    providers = []
    stage(checked, CLAIM)
    for _ in range(2):
        assert answer(checked)
        [job] = stage(checked, "SELECT * FROM tidings.claim('email', 'standard', 1)")
        providers.append(job.provider_id)
        report = json.dumps([{"id": job.id, "lease": job.lease, "verdict": "network"}])
        assert stage(checked, "SELECT * FROM tidings.settle(%s::jsonb)", report) == []
    assert len(set(providers)) == 2
