"""Migrate leaves exactly what is declared, and never drops what is the user's."""

from dataclasses import replace

import psycopg
import pytest

from tests.db.install.conftest import run
from tidings.admin.schema import all_steps, migrate
from tidings.db.install.steps import Step

TABLES = Step(
    "migrations/010_note.sql",
    """CREATE TYPE mood AS ENUM ('calm');
       CREATE TABLE note (body text, author text);
       CREATE TABLE tidings.event (id integer) PARTITION BY RANGE (id);
       CREATE FUNCTION size(text) RETURNS integer IMMUTABLE RETURN length($1);
       CREATE INDEX ON note (size(body));""",
)
DEFINITIONS = {
    "functions": """
        CREATE OR REPLACE FUNCTION tidings.greet(name text) RETURNS text RETURN 'Hello ' || name;
        COMMENT ON FUNCTION tidings.greet IS 'Greets; kindly.';
        CREATE OR REPLACE FUNCTION may_read(author text) RETURNS boolean RETURN true;
        CREATE OR REPLACE FUNCTION keep() RETURNS trigger
        LANGUAGE plpgsql AS $$ BEGIN RETURN NEW; END $$;""",
    "triggers": """
        CREATE OR REPLACE TRIGGER keep BEFORE INSERT ON tidings.event
            FOR EACH ROW EXECUTE FUNCTION keep();
        DO $$ BEGIN
            CREATE OR REPLACE TRIGGER keep BEFORE INSERT ON note
                FOR EACH ROW EXECUTE FUNCTION keep();
        END $$;
        DROP POLICY IF EXISTS readers ON note;
        CREATE POLICY readers ON note USING (may_read(author));""",
    "view": "CREATE OR REPLACE VIEW tidings.notes AS SELECT body, tidings.greet(author) FROM note;",
    "reader": """CREATE OR REPLACE FUNCTION tidings.first_note() RETURNS tidings.notes
                 LANGUAGE sql AS 'TABLE tidings.notes';""",
}
OBJECTS = """
    SELECT pg_get_functiondef(oid) FROM pg_proc WHERE pronamespace::regnamespace::text ~ '^tidings'
    UNION ALL SELECT viewname || definition FROM pg_views WHERE schemaname ~ '^tidings'
    UNION ALL SELECT pg_get_triggerdef(oid) FROM pg_trigger WHERE NOT tgisinternal
    UNION ALL SELECT policyname || qual FROM pg_policies
    ORDER BY 1
"""


def release(*edits, without=(), migration=None):
    """The first release, with each (old, new) replaced in its definitions."""
    steps = [TABLES, *([Step("migrations/020_next.sql", migration)] if migration else [])]
    for name, sql in DEFINITIONS.items():
        for old, new in edits:
            sql = sql.replace(old, new)
        if name not in without:
            steps.append(Step(f"functions/{name}.sql", sql))
    return steps


GROWN = ("greet(name text)", "greet(name text, loud boolean DEFAULT false)")
RENAMED_COLUMN = ("SELECT body,", "SELECT body AS text,")
RELEASES = {
    "a parameter is added": release(GROWN),
    "a parameter is renamed": release(("may_read(author text)", "may_read(writer text)")),
    "a result changes": release(("RETURNS text RETURN", "RETURNS varchar RETURN")),
    "a trigger and its function are renamed": release(("keep", "hold")),
    "a policy is renamed": release(("readers", "viewers")),
    "a view's column is renamed": release(RENAMED_COLUMN),
    "files are removed": release(without=["triggers", "view", "reader"]),
    "a public function is renamed": release(("greet", "welcome")),
    "a column's type changes": release(migration="ALTER TABLE note ALTER author TYPE varchar"),
    "a column is dropped": release(
        ("(author)", "(body)"), migration="ALTER TABLE note DROP author"
    ),
    "a migration renames its function": release(migration="ALTER FUNCTION size RENAME TO bulk"),
}


@pytest.fixture
def url(empty_database_url):
    migrate(empty_database_url, steps=release())
    return empty_database_url


@pytest.mark.parametrize("change", RELEASES)
def test_an_upgrade_leaves_what_a_first_installation_does(url, change):
    before = run(url, OBJECTS)
    migrate(url, steps=RELEASES[change])
    upgraded = run(url, OBJECTS)
    assert migrate(url, steps=RELEASES[change]) == []
    run(url, "DROP SCHEMA tidings, tidings_private CASCADE")
    migrate(url, steps=RELEASES[change])
    assert upgraded == run(url, OBJECTS) != before


def test_a_type_that_only_a_removed_function_uses_can_be_dropped(url):
    uses = Step("functions/mood.sql", "CREATE FUNCTION feel(mood) RETURNS text RETURN 'fine'")
    before = run(url, OBJECTS)
    migrate(url, steps=[*release(), uses])
    migrate(url, steps=release(migration="DROP TYPE mood"))
    assert run(url, OBJECTS) == before


def test_changes_made_by_hand_are_undone_when_nothing_else_is_due(url, installer):
    before = run(url, OBJECTS)
    for change in [
        "CREATE FUNCTION tick_50_stray() RETURNS boolean RETURN true",
        "CREATE FUNCTION may_read(a integer) RETURNS boolean RETURN true",
        "CREATE VIEW stray AS SELECT 1",
        "CREATE TRIGGER stray BEFORE INSERT ON note FOR EACH ROW EXECUTE FUNCTION keep()",
        "DROP FUNCTION tidings.greet CASCADE",
        """CREATE FUNCTION other() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
           CREATE OR REPLACE TRIGGER keep BEFORE INSERT ON note EXECUTE FUNCTION other()""",
    ]:
        run(url, f"SET search_path = tidings_private; {change}")
        installer(url, steps=release())
        assert run(url, OBJECTS) == before, change


def test_the_users_objects_and_partitions_survive_what_is_replaced_in_place(url):
    run(
        url,
        """CREATE VIEW mine AS SELECT tidings.greet(body) FROM tidings.notes;
           CREATE FUNCTION tidings.mine() RETURNS trigger
               LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
           CREATE TRIGGER mine BEFORE INSERT ON tidings.event EXECUTE FUNCTION tidings.mine();
           CREATE TRIGGER mine BEFORE INSERT ON tidings_private.note
               EXECUTE FUNCTION tidings.mine();
           CREATE POLICY mine ON tidings.event USING (tidings.greet('') <> '');
           CREATE TABLE tidings_private.day PARTITION OF tidings.event DEFAULT;
           INSERT INTO tidings_private.note VALUES ('Ana')""",
    )
    before = run(url, OBJECTS)
    migrate(url, steps=release(("Hello", "Hi"), migration="SELECT"))
    assert run(url, "TABLE mine") == [("Hi Ana",)]
    assert [(text.replace("Hi", "Hello"),) for (text,) in run(url, OBJECTS)] == before


@pytest.mark.parametrize(
    ("theirs", "named", "steps"),
    [
        ("CREATE VIEW mine AS SELECT tidings.greet('')", "view public.mine", release(GROWN)),
        ("CREATE VIEW mine AS TABLE tidings.notes", "view public.mine", release(GROWN)),
        ("CREATE TABLE mine (copy tidings.notes[])", "table public.mine", release(RENAMED_COLUMN)),
        (
            "CREATE FUNCTION mine() RETURNS text RETURN tidings.greet('')",
            r"function public.mine\(\)",
            release(("greet", "welcome")),
        ),
        (
            "CREATE POLICY mine ON tidings.event USING (tidings.greet('') <> '')",
            "policy mine on tidings.event",
            release(GROWN),
        ),
        (
            "CREATE RULE mine AS ON INSERT TO tidings.notes DO INSTEAD NOTHING",
            "rule mine on tidings.notes",
            release(RENAMED_COLUMN),
        ),
        (
            """CREATE TABLE orders ();
               CREATE TRIGGER mine AFTER INSERT ON orders
                   EXECUTE FUNCTION tidings_private.keep()""",
            "trigger mine on public.orders",
            release(("keep", "hold")),
        ),
        (
            "CREATE VIEW mine AS TABLE tidings.notes",
            "view public.mine",
            RELEASES["a column's type changes"],
        ),
    ],
)
def test_a_users_object_in_the_way_is_named_and_nothing_changes(url, theirs, named, steps):
    run(url, theirs)
    before = run(url, OBJECTS)
    with pytest.raises(psycopg.Error, match=f"used by .*{named}"):
        migrate(url, steps=steps)
    assert run(url, OBJECTS) == before


def test_grants_outlast_a_replacement(url, installer):
    run(
        url,
        """GRANT EXECUTE ON FUNCTION tidings.greet TO pg_monitor WITH GRANT OPTION;
           GRANT SELECT ON tidings.notes TO pg_monitor;
           GRANT SELECT (body, greet) ON tidings.notes TO pg_signal_backend""",
    )
    installer(url, steps=release(GROWN, RENAMED_COLUMN))
    assert run(
        url,
        """SELECT has_function_privilege('pg_monitor', 'tidings.greet(text, boolean)',
                                         'EXECUTE WITH GRANT OPTION'),
               has_table_privilege('pg_monitor', 'tidings.notes', 'SELECT'),
               has_column_privilege('pg_signal_backend', 'tidings.notes', 'greet', 'SELECT'),
               has_table_privilege('pg_signal_backend', 'tidings.notes', 'SELECT'),
               has_function_privilege('public', 'tidings.greet(text, boolean)', 'EXECUTE')""",
    ) == [(True, True, True, False, False)]


def test_a_real_hub_takes_a_renamed_tick_step_and_a_longer_send(shop):
    def edited(step):
        sql = step.sql.replace("tick_80_inbox_partitions", "tick_81_partitions")
        if "FUNCTION tidings.send(" in sql:
            sql = sql.replace(") RETURNS bigint", ", tone text DEFAULT NULL) RETURNS bigint", 1)
        return replace(step, sql=sql)

    shop.rows("CREATE TABLE orders (id integer, customer text)")
    shop.attach_hook("shop", "new_order", "orders", type="update", recipient_column="customer")
    dropped = []
    migrate(shop.url, steps=list(map(edited, all_steps())), on_drop=dropped.append)
    assert dropped == ["function tidings_private.tick_80_inbox_partitions"]
    assert "tick_81_partitions" in shop.value("SELECT tidings_private.steps('tick')")
    shop.rows("SELECT tidings.send('shop', 'update', '{alice}', tone => 'warm')")
    shop.rows("INSERT INTO orders VALUES (1, 'bob')")
    shop.pretend()
    assert sorted(shop.log("recipient", "status")) == [("alice", "sent"), ("bob", "sent")]


def test_the_users_functions_in_the_public_schema_keep_their_privileges(
    database_url, superuser_url
):
    run(database_url, "CREATE FUNCTION tidings.for_all() RETURNS integer RETURN 1")
    run(superuser_url, "CREATE FUNCTION tidings.for_none() RETURNS integer RETURN 1")
    run(superuser_url, "REVOKE ALL ON FUNCTION tidings.for_none FROM PUBLIC")
    migrate(database_url, steps=[Step("migrations/999_later.sql", "SELECT"), *all_steps()])
    assert run(
        database_url,
        """SELECT proname FROM pg_proc WHERE pronamespace = 'tidings'::regnamespace
               AND has_function_privilege('public', oid, 'EXECUTE')""",
    ) == [("for_all",)]
