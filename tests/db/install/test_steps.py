"""What the installer does with changing steps, on a schema of one table."""

import threading
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from tidings.admin.schema import migrate
from tidings.db.install.steps import Step

TABLE = Step("migrations/010_note.sql", "CREATE TABLE note (body text);")
COLUMN = Step("migrations/020_author.sql", "ALTER TABLE note ADD author text;")
INSERT = "INSERT INTO tidings_private.note (body) VALUES ('hello')"


def function(name, text):
    return Step(
        f"functions/{name}.sql",
        f"CREATE OR REPLACE FUNCTION {name}() RETURNS text RETURN '{text}';",
    )


@pytest.fixture
def url(empty_database_url):
    migrate(empty_database_url, steps=[TABLE, function("a", "old"), function("b", "old")])
    return empty_database_url


def value_of_b(url):
    with psycopg.connect(url) as connection:
        return connection.execute("SELECT tidings_private.b()").fetchone()[0]


def test_only_a_changed_definition_is_applied_and_its_text_is_kept(url):
    text = "é 100% {x} \\n $step$ $apply$ $$ :name"
    steps = [TABLE, function("a", "old"), function("b", text)]
    assert migrate(url, steps=steps) == ["functions/b.sql"]
    assert value_of_b(url) == text


def test_a_failure_changes_nothing_and_names_its_file_and_line(url):
    broken = Step("functions/c.sql", function("c", "new").sql + "\nSELECT oops;")
    with pytest.raises(psycopg.errors.UndefinedColumn) as failure:
        migrate(url, steps=[TABLE, function("b", "new"), broken])
    assert "functions/c.sql, line 2" in failure.value.__notes__[0]
    assert value_of_b(url) == "old"


def test_callers_carry_on_while_a_migration_waits_for_an_open_one(url):
    waiting = threading.Event()
    with ThreadPoolExecutor() as pool, psycopg.connect(url) as slow_caller:
        slow_caller.execute(INSERT)
        upgrade = pool.submit(migrate, url, steps=[TABLE, COLUMN], on_wait=lambda _: waiting.set())
        assert waiting.wait(30)
        with psycopg.connect(url, autocommit=True, options="-c lock_timeout=20s") as caller:
            for _ in range(20):
                caller.execute(INSERT)
        assert not upgrade.done()
        slow_caller.commit()
        assert upgrade.result() == [COLUMN.name]


def test_a_lock_that_is_never_released_ends_in_a_clear_error(url):
    with psycopg.connect(url) as caller:
        caller.execute(INSERT)
        with pytest.raises(psycopg.errors.LockNotAvailable, match=f"kept {COLUMN.name} from"):
            migrate(url, steps=[TABLE, COLUMN], patience=0)


def test_callers_that_always_meet_its_locks_in_the_other_order_do_not_starve_it(url):
    """Each holds the view, and then asks for the table that the migration changes before it."""
    view = Step("functions/notes.sql", "CREATE OR REPLACE VIEW tidings.notes AS TABLE note")
    slow = Step(COLUMN.name, COLUMN.sql + "SELECT pg_sleep(0.2)")
    migrate(url, steps=[TABLE, view])
    with ThreadPoolExecutor() as pool, psycopg.connect(url, autocommit=True) as reader:
        upgrade = pool.submit(migrate, url, steps=[TABLE, slow, view], patience=10)
        while not upgrade.done():
            reader.execute("SELECT FROM tidings.notes", prepare=False)
        assert upgrade.result() == [COLUMN.name, view.name]
