"""Workers that are killed or frozen."""

import random
import signal

from tests.support.hub import eventually
from tests.system.faults.callers import PEOPLE
from tests.system.faults.scenario import IS_FULL, PATIENCE, SEED, sized
from tests.system.faults.sink import accept
from tidings.worker.settler import MOST_UNSETTLED


def test_killed_workers_lose_nothing(scenario):
    kills, events_between = sized((3, 400), (50, 2000))
    chance = random.Random(SEED)
    workers = scenario.start_workers(2)
    for _ in range(kills):
        goal = len(scenario.sink.log) + chance.randrange(events_between // 2)
        scenario.callers.send(events_between)
        eventually(lambda goal=goal: len(scenario.sink.log) > goal, PATIENCE)
        victim = workers.pop(chance.randrange(len(workers)))
        victim.kill()
        assert victim.wait() == -signal.SIGKILL
        workers += scenario.start_workers(1)
    scenario.finish(skipping=True)
    scenario.counts["kills"] = kills
    scenario.audit(most_repeats=kills * MOST_UNSETTLED)
    assert scenario.counts["unknown"], "no kill met work in progress"


def test_the_late_results_of_a_frozen_worker_change_nothing(scenario):
    hub, sink, held = scenario.hub, scenario.sink, []

    async def hold(arrival, writer):
        held.append((arrival, writer))

    async def say_gone(arrival, writer):
        writer.write(b"HTTP/1.1 410 Gone\r\nContent-Length: 0\r\n\r\n")

    def answer(calls, reply):
        for call in calls:
            sink.run(reply(*call))

    def records():
        tables = ("tidings.notification_log", "tidings.attempt_log", "tidings_private.contact")
        leases = "SELECT notification_id, token FROM tidings_private.lease ORDER BY 1"
        return [hub.rows(f"SELECT * FROM {t} ORDER BY id") for t in tables], hub.rows(leases)

    scenario.add_providers(webhook={"timeout": "5 minutes"})
    sink.answer["webhook"] = hold
    scenario.callers.commit([scenario.callers.event("news", person) for person in PEOPLE[:20]])
    [frozen] = scenario.start_workers(1)
    eventually(lambda: len(held) == 20)
    frozen.send_signal(signal.SIGSTOP)
    if not IS_FULL:
        scenario.skip(31)
    scenario.start_workers(1)
    eventually(lambda: len(held) == 40, PATIENCE)

    # Half have been sent by the other worker when the first wakes, and half are still in its hands.
    late, current = held[:20], held[20:]
    answer(current[:10], accept)
    eventually(lambda: len(hub.log(status="sent")) == 10)
    before = records()
    answer(late[::2], accept)
    answer(late[1::2], say_gone)
    frozen.send_signal(signal.SIGCONT)
    frozen.terminate()  # it exits only once it has reported
    assert frozen.wait(30) == 0
    assert scenario.log_of(frozen).count("bad_address") == 10
    assert "unrecorded" not in scenario.log_of(frozen)
    assert records() == before

    answer(current[10:], accept)
    scenario.finish()
    scenario.audit(most_repeats=20)
