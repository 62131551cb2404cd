import psycopg
import pytest


@pytest.fixture
def dba(ops, login, superuser_url):
    """An administrator with a schema of their own. `dba.define(body)` writes the function."""
    with psycopg.connect(login("tidings_admin"), autocommit=True) as connection:
        name = connection.info.user
        with psycopg.connect(superuser_url, autocommit=True) as root:
            root.execute(f"CREATE SCHEMA billing AUTHORIZATION {name}")
        connection.execute("GRANT USAGE ON SCHEMA billing TO PUBLIC")
        connection.execute("CREATE TABLE billing.paid (host text)")
        yield Dba(connection)


class Dba:
    def __init__(self, connection):
        self.run = connection.execute

    def define(self, body, security="DEFINER"):
        self.run(
            "CREATE OR REPLACE FUNCTION billing.ask(e tidings.event) RETURNS text"
            f" LANGUAGE plpgsql SECURITY {security} AS $$ BEGIN {body}; RETURN NULL; END $$"
        )

    def add_filter(self, body):
        self.define(body)
        self.run("SELECT tidings.set_filter('shop', 'billing', 'billing.ask')")


IS_PAID = "RETURN (SELECT 'it is paid' FROM paid WHERE host = e.data ->> 'host')"


def test_a_filter_stops_an_event_with_its_reason(ops, dba):
    dba.add_filter(IS_PAID)
    dba.run("INSERT INTO billing.paid VALUES ('db1')")
    ops.alert()
    ops.alert(data={"host": "db2"})
    assert ops.log("reason", "detail") == [("filtered", "billing: it is paid"), (None, None)]


def test_a_filtered_event_uses_up_no_key_state_or_capacity(ops, dba):
    dba.add_filter("RETURN e.data ->> 'stop'")
    ops.set_folding("shop", "alerts", "5m")
    ops.set_app_rate_limit("shop", 2, "1m")
    for options in ({"dedup_key": "a"}, {"dedup_key": "b", "state": "down"}):
        for data in ({"stop": "test"}, {"host": "db1"}):
            ops.alert(data=data, plan=False, **options)
    ops.plan_all()
    assert ops.outcomes() == ["filtered", "queued"] * 2


@pytest.mark.parametrize(
    ("statement", "error"),
    [
        ("PERFORM 1 / 0", "division by zero"),
        ("ASSERT false", "assertion failed"),
        ("RAISE serialization_failure", "serialization_failure"),
        ("INSERT INTO paid VALUES ('db1')", "read-only transaction"),
        ("PERFORM FROM tidings_private.event_secret", "permission denied"),
    ],
)
def test_a_filter_that_raises_sets_aside_only_its_own_event(ops, dba, statement, error):
    dba.add_filter(f"IF e.data ? 'bad' THEN {statement}; END IF")
    for data in ({"host": "a"}, {"bad": 1}, {"host": "b"}):
        ops.alert(data=data, plan=False)
    ops.pretend()
    assert ops.outcomes() == ["sent", "plan_error", "sent"]
    assert error in ops.log("detail", status="failed")[0]
    dba.define("NULL")
    ops.replay_failed("shop")
    assert len(ops.pretend()) == 1


def test_a_broken_filter_does_not_silence_a_critical_event(ops, dba):
    dba.add_filter("RAISE 'broken'")
    ops.alert(urgency="critical")
    assert len(ops.pretend()) == 1


def test_a_filter_that_meets_a_lock_holds_only_its_event_and_only_meanwhile(ops, dba):
    dba.add_filter(f"IF e.type = 'alert' THEN {IS_PAID}; END IF")
    dba.run("BEGIN; LOCK billing.paid")
    ops.alert()
    ops.alert(type="update")
    assert [job.type for job in ops.pretend()] == ["update"]
    dba.run("COMMIT")
    ops.advance(seconds=5)
    assert [job.type for job in ops.pretend()] == ["alert"]


def test_a_function_never_runs_with_the_hubs_rights(ops, dba):
    dba.add_filter("NULL")
    dba.define("RETURN current_user", security="INVOKER")
    ops.alert()
    [(reason, detail)] = ops.log("reason", "detail")
    assert reason == "plan_error" and "must be SECURITY DEFINER" in detail
    with pytest.raises(psycopg.Error, match="must be SECURITY DEFINER"):
        dba.run("SELECT tidings.set_last_check('shop', 'alert', 'billing.ask')")


def test_nobody_registers_a_function_that_they_may_not_call(ops, dba, login):
    dba.define("NULL")
    dba.run("REVOKE ALL ON FUNCTION billing.ask FROM PUBLIC")
    dba.run(f"GRANT EXECUTE ON FUNCTION billing.ask TO {ops.connection.info.user}")
    with (
        psycopg.connect(login("tidings_admin")) as other,
        pytest.raises(psycopg.Error, match="may not register it"),
    ):
        other.execute("SELECT tidings.set_filter('shop', 'billing', 'billing.ask')")


@pytest.mark.parametrize("name", ["billing.missing", "a.b.c", "now", "billing.ask(); --"])
def test_a_name_that_is_no_filter_is_refused(ops, name):
    with pytest.raises(psycopg.Error, match=r"there is no function|not a valid identifier"):
        ops.set_filter("shop", "billing", name)


def test_a_waiting_reminder_stops_once_the_invoice_is_paid(ops, dba):
    dba.define(f"ASSERT e.data ->> 'host' <> 'bad'; {IS_PAID}")
    dba.run("SELECT tidings.set_last_check('shop', 'alert', 'billing.ask')")
    ops.set_app_quiet_hours("shop", "11:00", "13:00")
    for host in ("db1", "bad", "db2"):
        ops.alert(data={"host": host})
    dba.run("INSERT INTO billing.paid VALUES ('db1')")
    ops.advance(hours=1)
    ops.pretend()
    assert ops.outcomes() == ["no_longer_needed", "check_error", "sent"]
    [row] = ops.explain("shop", "alert", ["alice"], {"host": "db1"})
    assert (row.reason, row.detail) == ("no_longer_needed", "it is paid")


def test_the_last_check_is_asked_about_each_item_of_a_digest(ops, dba):
    dba.define(f"ASSERT e.data ->> 'host' <> 'bad'; {IS_PAID}")
    dba.run("SELECT tidings.set_last_check('shop', 'alert', 'billing.ask')")
    ops.set_digest("shop", "alerts", window="5m")
    for host in ("db1", "bad", "db2"):
        ops.alert(data={"host": host})
    dba.run("INSERT INTO billing.paid VALUES ('db1')")
    ops.advance(minutes=5)
    ops.pretend()
    assert ops.outcomes() == ["no_longer_needed", "check_error", "digest", "sent"]
    dba.define("NULL")
    assert ops.replay_failed("shop") == len(ops.pretend()) == 1
    assert ops.check_books() == []


def test_a_slow_filter_gives_way_to_transactional_events_and_keeps_the_order(ops, dba):
    dba.add_filter("PERFORM pg_sleep(0.21) WHERE e.data ? 'slow'")
    for state in ("down", "ok", "ok", "down"):
        ops.alert(data={"slow": 1}, dedup_key="db1", state=state, plan=False)
    ops.plan()
    ops.alert(data={"order_id": 1}, type="order_shipped", plan=False)
    ops.plan()
    assert ops.log("type") == ["alert", "order_shipped", "alert"]
    assert ops.check_books() == []
    ops.pretend()
    assert ops.outcomes(type="alert") == ["sent", "sent", "state_unchanged", "sent"]
