"""What the installer does with changing steps, on a schema of one table."""

import threading
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from click.testing import CliRunner

from tests.db.install.conftest import run
from tests.support.hub import eventually
from tidings.admin.schema import migrate
from tidings.cli import main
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


def test_short_transactions_that_always_overlap_do_not_starve_it(url):
    is_over = threading.Event()

    def call(seconds):
        with psycopg.connect(url) as caller:
            while not is_over.is_set():
                caller.execute(INSERT)
                is_over.wait(seconds)
                caller.commit()

    with ThreadPoolExecutor(16) as pool:
        callers = [pool.submit(call, 0.25 + n / 100) for n in range(16)]
        try:
            eventually(lambda: run(url, "SELECT count(*) >= 48 FROM tidings_private.note")[0][0])
            assert migrate(url, steps=[TABLE, COLUMN], patience=20) == [COLUMN.name]
        finally:
            is_over.set()
        assert [caller.result() for caller in callers] == [None] * 16


def test_an_interruption_says_whether_the_release_was_installed(url, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("tidings.db.install.run_online", interrupt)
    monkeypatch.setattr("tidings.admin.schema.all_steps", lambda: [TABLE, COLUMN])
    result = CliRunner().invoke(main, ["migrate"], env={"TIDINGS_DATABASE_URL": url})
    assert result.exit_code == 1
    assert "The new release is installed" in result.stderr
