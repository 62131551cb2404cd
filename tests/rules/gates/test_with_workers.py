from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.hub import eventually


@pytest.fixture
def hooked(ops, webhook_receiver):
    ops.add_provider("hook", "webhook", webhook_receiver.config)
    ops.set_category("shop", "alerts", "operational", ["webhook"])
    ops.set_contact("shop", "alice", "webhook", webhook_receiver.url)
    return ops


def test_the_summary_shows_the_count(hooked, webhook_receiver):
    hooked.set_folding("shop", "alerts", "5m")
    for _ in range(10):
        hooked.alert(plan=False)
    hooked.deliver()
    hooked.advance(minutes=5)
    hooked.deliver()
    first, summary = webhook_receiver.payloads(2)
    assert first["subject"] == "Trouble on db1"
    assert summary["subject"] == "Trouble on db1 (\N{MULTIPLICATION SIGN}10)"
    assert summary["data"] == {"host": "db1", "repeat_count": 10}


def test_states_arrive_in_order_from_two_workers(hooked, webhook_receiver):
    for step in range(8):
        for host in "abcde":
            data, state = {"host": host, "step": step}, ("down", "ok")[step % 2]
            hooked.alert(data=data, dedup_key=host, state=state, plan=False)
    hooked.start_worker()
    hooked.start_worker()

    def has_ended():
        hooked.advance(seconds=0.05)  # a hold that raced its release waits for the clock
        return hooked.outcomes() == ["sent"] * 40

    eventually(has_ended)
    arrivals = [payload["data"] for payload in webhook_receiver.payloads(40)]
    for host in "abcde":
        assert [data["step"] for data in arrivals if data["host"] == host] == list(range(8))
    assert hooked.check_books() == []


def test_keys_and_limits_are_exact_with_racing_callers_and_planners(ops):
    ops.set_folding("shop", "alerts", "5m")
    ops.set_throttle("shop", "news", "30m")
    ops.set_type_rate_limit("shop", "order_shipped", 7, "1m")

    def race(_):
        with ops.connect(autocommit=True) as connection:
            for _ in range(10):
                for event_type in ("alert", "update", "order_shipped"):
                    connection.execute(
                        "SELECT tidings.send('shop', %s, '{alice}', '{\"order_id\": 1}')",
                        [event_type],
                    )
                connection.execute("SELECT tidings.tick()")
                connection.execute("SELECT tidings.plan()")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(race, range(4)))
    assert sorted(job.type for job in ops.pretend()) == ["alert", *["order_shipped"] * 7, "update"]
    assert ops.check_books() == []
