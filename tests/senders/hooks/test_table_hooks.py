from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import psycopg
import pytest
from click.testing import CliRunner

from tests.support.hub import eventually
from tidings.cli import main
from tidings.db import catalogue

SHIPPED = {"attribute": "status", "eq": "shipped"}


@pytest.fixture
def attach(dba):
    dba.execute("""
        CREATE TYPE stage AS ENUM ('new', 'shipped');
        CREATE TABLE orders (
            id serial PRIMARY KEY, order_id bigint, customer text, status stage DEFAULT 'new',
            total numeric, "The note" text, due date, tags text[]);
        GRANT ALL ON orders, orders_id_seq TO PUBLIC""")
    usual = {
        "app": "shop",
        "hook": "shipped",
        "relation": "orders",
        "type": "order_shipped",
        "recipient_column": "customer",
        "data_columns": ["order_id"],
    }
    return lambda **options: catalogue.call(dba, "attach_hook", usual | options)


def events(hub):
    rows = hub.rows("SELECT recipients, data FROM tidings.event ORDER BY id")
    return [(*row.recipients, row.data["order_id"]) for row in rows]


def test_a_writer_with_no_rights_on_the_hub_sends_by_committing(shop, attach, login):
    attach(data_columns=["order_id", "The note", "status", "total"])
    insert = """INSERT INTO orders (order_id, customer, total, "The note")
                VALUES (7, 'alice', 19.90, 'x')"""
    with psycopg.connect(login()) as writer:
        writer.execute(insert)
        writer.rollback()
        writer.execute(insert)
    [event] = catalogue.call(shop.connection, "events", {"app": "shop"})
    assert event["data"] == {
        "order_id": 7,
        "The note": "x",
        "status": "new",
        "total": Decimal("19.90"),
    }
    assert [job.recipient for job in shop.pretend()] == ["alice"]


def test_an_update_sends_when_a_row_comes_to_match_or_what_it_passes_changes(shop, dba, attach):
    attach(operations=["update"], condition=SHIPPED)
    dba.execute("INSERT INTO orders (order_id, customer) VALUES (1, 'alice'), (2, 'bob')")
    dba.execute("UPDATE orders SET status = 'shipped' WHERE order_id = 1")
    dba.execute("UPDATE orders SET total = 5")
    dba.execute("UPDATE orders SET status = 'shipped'")
    dba.execute("UPDATE orders SET order_id = 3 WHERE order_id = 1")
    assert events(shop) == [("alice", 1), ("bob", 2), ("alice", 3)]


def test_a_bad_row_is_recorded_and_costs_neither_the_write_nor_the_other_rows(shop, dba, attach):
    attach()
    dba.execute(
        "INSERT INTO orders (order_id, customer) VALUES (1, 'a'), (NULL, 'b'), (3, NULL), (4, 'd')"
    )
    assert dba.execute("SELECT count(*) FROM orders").fetchone() == (4,)
    assert events(shop) == [("a", 1), ("d", 4)]
    assert [(fault.key, fault.error) for fault in shop.hook_faults("shop")] == [
        ({"id": 3}, "the event names no recipients"),
        ({"id": 2}, 'data lacks the required key "order_id"'),
    ]


def test_a_renamed_column_is_a_recorded_fault(shop, dba, attach):
    attach()
    dba.execute("ALTER TABLE orders RENAME customer TO client")
    assert dba.execute("INSERT INTO orders (order_id) VALUES (1)").rowcount == 1
    [fault] = shop.hook_faults("shop")
    assert (fault.key, fault.error) == (None, 'public.orders has no column "customer"')


def test_an_id_that_looks_like_a_group_stays_an_id(shop, dba, attach):
    attach(recipient_column="tags")
    attach(hook="teams", recipient_kind="group")
    dba.execute(
        "INSERT INTO orders (order_id, customer, tags) VALUES (1, 'staff', '{group:staff,bob}')"
    )
    assert sorted(events(shop)) == [("group:staff", 1), ("user:group:staff", "bob", 1)]


def test_a_cast_of_the_tables_owner_is_not_run_with_the_hubs_rights(shop, dba, attach):
    attach(data_columns=["order_id", "status"], condition={"attribute": "status", "eq": "new"})
    dba.execute("""
        CREATE FUNCTION as_json(stage) RETURNS json RETURN to_json(current_user::text);
        CREATE FUNCTION as_text(stage) RETURNS text RETURN current_user::text;
        CREATE CAST (stage AS json) WITH FUNCTION as_json;
        CREATE CAST (stage AS text) WITH FUNCTION as_text;
        INSERT INTO orders (order_id, customer) VALUES (1, 'alice')""")
    assert shop.value("SELECT data ->> 'status' FROM tidings.event") == "new"


def test_a_hook_that_could_never_send_is_refused_and_leaves_the_old_one(shop, dba, attach):
    attach()
    shop.rows("CREATE TABLE public.theirs (order_id int, customer text)")
    for options, cause in [
        ({"recipient_column": "client"}, 'has no column "client"'),
        ({"recipient_column": None}, "no column names the recipient"),
        ({"data_columns": ["total"]}, 'requires "order_id"'),
        ({"condition": {"attribute": "total", "gt": "a lot"}}, "must be a number"),
        ({"condition": {"group": ["staff"]}}, "unknown key"),
        ({"operations": ["delete"]}, "unknown operation"),
        ({"relation": "theirs"}, "permission denied"),
    ]:
        with pytest.raises(psycopg.Error, match=cause):
            attach(**options)
    assert [hook.relation for hook in shop.hooks("shop")] == ["public.orders"]


def test_the_command_compiles_sql_text_and_detaches(shop, dba, attach):
    def run(*arguments):
        environment = {"TIDINGS_DATABASE_URL": dba.url}
        result = CliRunner().invoke(main, ["hook", *arguments, "--app", "shop"], env=environment)
        assert result.exit_code == 0, result.output

    where = "total > 100 AND due >= '2027-01-01' AND 'gift' = ANY (tags)"
    options = ["--table", "orders", "--type", "order_shipped", "--recipient", "customer"]
    for _ in range(2):
        run("attach", "big", *options, "--data", "order_id,total", "--where", where)
    insert = """INSERT INTO orders (order_id, customer, total, due, tags)
                SELECT n, 'alice', 99 + n, '2027-01-01', '{gift}' FROM generate_series(1, 2) n"""
    dba.execute(insert)
    run("detach", "big")
    dba.execute(insert)
    assert events(shop) == [("alice", 2)]
    assert shop.value("SELECT count(*) FROM pg_trigger WHERE tgrelid = 'orders'::regclass") == 0


def test_a_writers_lock_timeout_does_not_cost_an_event_during_an_upgrade(shop):
    shop.rows("CREATE TABLE public.parcels (order_id integer PRIMARY KEY, who text)")
    shop.attach_hook(
        "shop",
        "sent",
        "public.parcels",
        "order_shipped",
        recipient_column="who",
        data_columns=["order_id"],
    )
    has_waited = """SELECT EXISTS (SELECT FROM pg_locks WHERE relation = 'tidings.event'::regclass
                                   AND waitstart < clock_timestamp() - interval '50 ms')"""
    with (
        ThreadPoolExecutor() as pool,
        shop.connect(autocommit=True, options="-c lock_timeout=1ms") as writer,
        shop.connect() as upgrade,
    ):
        upgrade.execute("LOCK tidings.event")
        write = pool.submit(writer.execute, "INSERT INTO public.parcels VALUES (7, 'alice')")
        eventually(lambda: write.done() or shop.value(has_waited))
        upgrade.commit()
        write.result()
    assert (shop.hook_faults("shop"), len(shop.events("shop"))) == ([], 1)
