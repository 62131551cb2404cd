"""An app's function that hangs costs its own event, and a bounded time."""

import asyncio

import pytest

from tests.support.hub import eventually
from tidings.worker import filter_time
from tidings.worker.database import Database

HANG = {"hang": 1}


@pytest.fixture
def hub_with_ask(ops):
    ops.rows(
        "CREATE FUNCTION public.ask(e tidings.event) RETURNS text LANGUAGE sql AS $$"
        " SELECT NULL FROM pg_sleep(CASE WHEN e.data ? 'hang' THEN 3600"
        " ELSE coalesce((e.data -> 'sleep')::float, 0) END) $$"
    )
    return ops


@pytest.fixture
def filtered(hub_with_ask):
    hub_with_ask.set_filter("shop", "slow", "ask")
    return hub_with_ask


@pytest.fixture
def checked(hub_with_ask):
    hub_with_ask.set_last_check("shop", "alert", "ask")
    return hub_with_ask


@pytest.fixture
def call(ops, monkeypatch):
    """Calls a stage as a worker does, with a shorter limit."""
    monkeypatch.setattr(filter_time, "SECONDS", (0.6, 5))

    async def run(query):
        database = Database(ops.url, 1)
        await database.open()
        try:
            return await filter_time.call_with_filters(database, query)
        finally:
            await database.close()

    return lambda query: asyncio.run(run(query))


def plan(hub, call):
    hub.tick()
    for _ in range(20):
        if call("SELECT tidings.plan()") == [(0,)]:
            return
    pytest.fail("planning makes no progress")


CLAIM = "SELECT event_id FROM tidings.claim('email', 'standard', 100)"


def test_a_worker_plans_past_a_filter_that_hangs(filtered):
    filtered.alert(data=HANG, plan=False)
    filtered.alert(plan=False)
    filtered.start_worker()
    eventually(lambda: len(filtered.log()) == 2)
    assert filtered.log("reason")[0] == "plan_error" != filtered.log("reason")[1]
    assert "statement timeout" in filtered.log("detail")[0]


def test_each_hang_is_ended_whatever_its_lane_and_a_critical_event_goes_on(filtered, call):
    filtered.set_filter("shop", "second", "ask")
    filtered.alert(data=HANG, urgency="critical", plan=False)
    for data in (HANG, None):
        filtered.alert(data=data, plan=False)
    plan(filtered, call)
    assert filtered.outcomes() == ["queued", "plan_error", "queued"]
    assert filtered.check_books() == []


def test_a_hang_and_an_error_in_one_batch_are_both_set_aside(filtered, call):
    filtered.rows("ALTER TABLE tidings_private.notification ADD CHECK (address NOT LIKE 'bob%')")
    filtered.alert(["bob"], plan=False)
    filtered.alert(data=HANG, plan=False)
    filtered.alert(plan=False)
    plan(filtered, call)
    assert filtered.outcomes() == ["plan_error", "plan_error", "queued"]


def test_a_filter_that_keeps_hanging_is_rested_and_other_types_go_on(filtered, call):
    for data in (HANG, HANG, HANG, HANG, None):
        filtered.alert(data=data, plan=False)
    filtered.alert(type="update", plan=False)
    plan(filtered, call)
    reasons = [
        reason for (reason,) in filtered.rows("SELECT reason FROM tidings.event ORDER BY id")
    ]
    assert reasons == ["plan_error"] * 3 + ["filter_blocked"] * 2 + [None]
    filtered.rows("CREATE OR REPLACE FUNCTION public.ask(e tidings.event) RETURNS text RETURN NULL")
    filtered.advance(minutes=1)
    plan(filtered, call)
    assert filtered.replay_failed("shop") == 3
    plan(filtered, call)
    assert filtered.outcomes() == ["queued"] * 6


def test_the_hubs_own_slow_work_gets_more_time(filtered, call):
    assert call("SELECT 1 FROM pg_sleep(0.7)") == [(1,)]


def test_a_hub_without_functions_gets_no_timeout(ops, call):
    assert call("SHOW statement_timeout") == [("0",)]


@pytest.mark.parametrize("window", [None, "5m"], ids=["alone", "in a digest"])
def test_a_last_check_that_hangs_fails_only_its_own_message(checked, call, window):
    checked.set_digest("shop", "alerts", window=window)
    for data in (HANG, HANG, None):
        checked.alert(data=data)
    claimed = []
    for _ in range(3):
        checked.advance(minutes=5 if not claimed else 0)
        checked.plan_all()
        claimed += call(CLAIM)
    assert checked.outcomes(type="alert")[:2] == ["check_error"] * 2
    assert len(claimed) == 1


def test_slow_last_checks_are_not_taken_for_one_that_hangs(checked, call):
    events = [checked.alert(data={"sleep": 0.05}) for _ in range(14)]
    assert call(CLAIM) == [(event,) for event in events]
