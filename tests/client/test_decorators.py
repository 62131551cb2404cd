import asyncio
import inspect

import psycopg
import pytest

from tidings.client import Client, Reporter, alarm_on_error, notify_when


def test_the_alarm_survives_the_rollback_of_the_work_that_failed(producer_url, shop, stored):
    reporter = Reporter(Client("shop", database_url=producer_url), exit_timeout=30)

    @alarm_on_error(reporter, "failure", data=lambda conn, order: {"order": order})
    def ship(conn, order):
        conn.execute("INSERT INTO public.orders VALUES (%s)", [order])
        conn.execute("SELECT 1 / 0")

    with reporter, pytest.raises(psycopg.DataError), psycopg.connect(producer_url) as conn:
        ship(conn, order=7)
    assert shop.rows("SELECT * FROM public.orders") == []
    [data] = stored("data")
    assert (data["exception"], data["order"]) == ("DivisionByZero", 7)
    assert data["function"].endswith("ship") and "SELECT 1 / 0" in data["traceback"]


def outcome(value):
    if isinstance(value, BaseException):
        raise value
    return value


async def async_outcome(value):
    return outcome(value)


def generated_outcome(value):
    yield
    return outcome(value)


def finish(started):
    if inspect.iscoroutine(started):
        return asyncio.run(started)
    while inspect.isgenerator(started):
        try:
            next(started)
        except StopIteration as stop:
            return stop.value
    return started


@pytest.mark.parametrize("function", [outcome, async_outcome, generated_outcome])
def test_results_and_exceptions_pass_through_untouched(function, reporter, reported):
    watch = notify_when(reporter, "low", len, "bob", error_type="failure", ignore=KeyError)
    watched = watch(function)
    assert inspect.signature(watched) == inspect.signature(function)
    assert inspect.iscoroutinefunction(watched) == inspect.iscoroutinefunction(function)

    for result in [[], ["milk"], 5]:  # the condition itself fails on 5
        assert finish(watched(result)) is result
    for error in [ValueError("bad"), KeyError(), SystemExit()]:
        with pytest.raises(type(error)) as raised:
            finish(watched(error))
        assert raised.value is error and error.__context__ is None

    low, failure = reported()
    assert (low["type"], low["recipients"], low["data"]["result"]) == ("low", ["bob"], ["milk"])
    assert (failure["type"], failure["data"]["message"]) == ("failure", "bad")
    assert reporter.counts.refused == 1


def test_a_fault_in_data_still_alarms(reporter, reported):
    with pytest.raises(ValueError):
        alarm_on_error(reporter, "failure", data=lambda value: value.id)(outcome)(ValueError())
    assert reported()[0]["data"]["exception"] == "ValueError"


def test_what_could_never_alarm_is_refused_when_decorated(reporter):
    async def stream():
        yield

    with pytest.raises(TypeError, match="async generator"):
        alarm_on_error(reporter, "failure")(stream)
    with pytest.raises(TypeError, match="urgancy"):
        alarm_on_error(reporter, "failure", urgancy="urgent")(outcome)
