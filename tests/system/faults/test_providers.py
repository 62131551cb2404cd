"""A provider that misbehaves, and messages that can never be sent, among good ones."""

import time

import psutil
import pytest

from tests.support.hub import eventually
from tests.system.faults import sink
from tests.system.faults.callers import PEOPLE
from tests.system.faults.scenario import IS_FULL, PATIENCE, sized

FAULTS = {
    fault.__name__: fault
    for fault in (
        sink.hang,
        sink.reset,
        sink.garbage,
        sink.endless_reply,
        sink.endless_line,
        sink.trickle,
    )
}
TYPES = {"email": "receipt", "webhook": "alert"}


@pytest.mark.parametrize("faults", sized([list(FAULTS)], [[f] for f in FAULTS]), ids="-".join)
@pytest.mark.parametrize(("bad", "good"), [("webhook", "email"), ("email", "webhook")])
def test_a_bad_provider_holds_up_no_other_channel(scenario, bad, good, faults):
    hub, count = scenario.hub, sized(100, 2000)

    def send(channel, count):
        people = (PEOPLE[n % len(PEOPLE)] for n in range(count))
        scenario.callers.commit(
            [scenario.callers.event(TYPES[channel], person) for person in people]
        )

    def good_rate():
        began, goal = time.monotonic(), arrived(good) + count
        send(good, count)
        eventually(lambda: arrived(good) == goal, PATIENCE)
        return round(count / (time.monotonic() - began))

    def arrived(channel):
        return sum(arrival.channel == channel for arrival in scenario.sink.log)

    def ended_calls():
        return hub.value("SELECT count(*) FROM tidings.attempt_log WHERE channel = %s", bad)

    # The breaker would soon spare the worker, so it is kept out of the way.
    scenario.add_providers(**{bad: {"timeout": sized("1 s", "5 s"), "breaker_failures": 1000}})
    [worker] = scenario.start_workers(1)
    scenario.counts["rate before"] = good_rate()
    memory = psutil.Process(worker.pid).memory_info().rss

    scenario.sink.answer[bad] = sink.in_turn(*(FAULTS[name] for name in faults))
    send(bad, sized(24, 200))
    eventually(lambda: arrived(bad) >= 8)
    scenario.counts["rate during"] = good_rate()
    eventually(lambda: ended_calls() >= sized(24, 8), PATIENCE)
    assert psutil.Process(worker.pid).memory_info().rss < memory + 100e6

    scenario.sink.answer[bad] = sink.accept
    spoilt = arrived(bad)
    scenario.finish(skipping=True)
    scenario.audit(most_repeats=2 * spoilt)
    assert arrived(good) == 2 * count
    if IS_FULL:
        assert scenario.counts["rate during"] > scenario.counts["rate before"] / 3


def test_poison_fails_alone(scenario):
    hub, callers, rounds = scenario.hub, scenario.callers, sized(2, 20)
    templates = {
        "raises": "{{ order / 0 }}",
        "floods": "{% for a in range(9999) %}{{ 'x' * 9999 }}{% endfor %}",
        "spins": "{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}",
        "unplannable": "Hello.",
    }
    for name, body in templates.items():
        hub.set_event_type("shop", name, "news")
        hub.set_template("shop", name, {"subject": "Order {{ order }}", "body": body})
    # What is accepted can be planned, so the fault has to be put in the planner's way.
    hub.rows(
        "ALTER TABLE tidings_private.notification"
        " ADD CHECK (type <> 'unplannable' OR status <> 'queued')"
    )
    for _ in range(rounds):
        callers.send(sized(50, 250))
        callers.commit([callers.event(name, "u1") for name in templates])
    callers.send(50)
    scenario.start_workers(sized(1, 2))
    scenario.finish()
    scenario.counts["poison"] = rounds * len(templates)
    scenario.audit(failures={"plan_error": rounds, "template_error": 3 * rounds})
