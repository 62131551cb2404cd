"""Rules for what migrations say and do."""

import re

import pytest

from tests.db.install.conftest import run
from tests.support.paths import ROOT
from tidings.admin.schema import migrate
from tidings.db.install.statements import split
from tidings.db.install.steps import Step, file_steps, latest_migration

MIGRATIONS = [step for step in file_steps() if step.name.startswith("migrations/")]
FIRST_RELEASE = 34  # its migrations only ever run on empty tables

HISTORY = """{
    tidings.event, attachment, idempotency_key, notification, attempt, audit, inbox_entry,
    inbox_head, inbox_mark, stored_text, chain, chain_message, digest_item, callback_item,
    campaign_chunk, key_state, recipient, contact, member, preference, subscription
}"""
# A rewrite gives a table a new file. Building an index, checking a constraint and changing rows
# each count as a scan, even of an empty table.
FOOTPRINT = f"""
    SELECT c.oid, c.relname, c.relfilenode, (
        SELECT pg_stat_get_xact_numscans(c.oid)
            + coalesce(sum(pg_stat_get_xact_numscans(indexrelid)), 0)
        FROM pg_index WHERE indrelid = c.oid) AS scans
    FROM pg_class c WHERE coalesce(pg_partition_root(c.oid), c.oid) IN (
        SELECT to_regclass(unnest('{HISTORY}'::text[])))
"""
PLANTED = {
    "CREATE TABLE day PARTITION OF inbox_entry DEFAULT": None,
    "ALTER TABLE notification ADD planted text DEFAULT '', ADD CHECK (id > 0) NOT VALID": None,
    "CREATE INDEX ON notification (subject)": "notification",
    "ALTER TABLE attempt ADD planted float DEFAULT random()": "attempt",
    "ALTER TABLE tidings.event ALTER data SET NOT NULL": "event",
    "DELETE FROM audit WHERE id > 5": "audit",
    "ALTER TABLE inbox_entry ADD CHECK (seq > 0)": "day",
}


def watched(step):
    """The step, made to record which tables of the history it scans or rewrites."""
    if latest_migration([step.name]) <= FIRST_RELEASE:
        return step
    return Step(
        step.name,
        f"""CREATE TEMP TABLE earlier AS {FOOTPRINT};
            {step.sql};
            INSERT INTO public.touched
            SELECT '{step.name}', later.relname FROM ({FOOTPRINT}) later JOIN earlier USING (oid)
            WHERE (later.relfilenode, later.scans) <> (earlier.relfilenode, earlier.scans);
            DROP TABLE earlier;""",
    )


def test_no_migration_scans_or_rewrites_the_history_while_it_holds_locks(empty_database_url):
    """Such work belongs in a file named *.online.sql."""
    planted = [Step(f"migrations/{900 + n}_planted.sql", sql) for n, sql in enumerate(PLANTED)]
    run(empty_database_url, "CREATE TABLE touched (step text, relation text)")
    steps = [step for step in [*MIGRATIONS, *planted] if not step.is_online]
    migrate(empty_database_url, steps=list(map(watched, steps)))
    assert run(empty_database_url, "TABLE touched ORDER BY 1") == [
        (step.name, PLANTED[step.sql]) for step in planted if PLANTED[step.sql]
    ]
    run(empty_database_url, f"SET search_path = tidings_private; SELECT '{HISTORY}'::regclass[]")


def test_online_migrations_can_be_repeated_and_lock_out_no_caller():
    harmless = re.compile(
        r"create (unique )?index concurrently if not exists |drop index concurrently if exists "
        r"|alter table [\w. ]+ validate constraint \w+$|(do|update|insert|delete|analyze) "
    )
    planted = ["create index concurrently i on t ( a )", "alter table t add b text"]
    texts = [*(step.sql for step in MIGRATIONS if step.is_online), *planted]
    statements = [statement.words for text in texts for statement in split(text)]
    assert [words for words in statements if not harmless.match(words)] == planted


def test_no_step_drops_with_cascade():
    """It would take the user's objects too. Migrate clears our own out of the way."""
    cascade = re.compile(r"\bDROP\b[^;]*(?<!ON DELETE )(?<!ON UPDATE )\bCASCADE\b", re.I)
    steps = [*file_steps(), Step("planted", "DROP TYPE lane\nCASCADE;")]
    assert [step.name for step in steps if cascade.search(step.sql)] == ["planted"]


def test_no_statement_names_a_role_by_a_keyword():
    """With supautils before 3.2.3, that crashes the server. Use format('%I', current_user)."""
    keyword = re.compile(
        r"\b(TO|FROM|ROLE|USER|GROUP|ADMIN|BY|AUTHORIZATION|FOR)\s+([\w\"]+\s*,\s*)*"
        r"(?<!DISTINCT FROM )(CURRENT_USER|SESSION_USER|CURRENT_ROLE)\b",
        re.I,
    )
    planted = {
        "grant": "GRANT a TO b, current_user",
        "revoke": "REVOKE a FROM SESSION_USER",
        "owner": "ALTER TABLE t OWNER TO\nCURRENT_ROLE",
        "role": "ALTER ROLE CURRENT_USER SET jit = off",
    }
    paths = [*ROOT.glob("sql/**/*.sql"), *ROOT.glob("py/**/*.sql"), *ROOT.glob("py/**/*.py")]
    texts = {str(path): re.sub(r"--.*", "", path.read_text()) for path in paths} | planted
    assert [name for name, text in texts.items() if keyword.search(text)] == list(planted)


@pytest.mark.parametrize(
    "first",
    [
        "SELECT 'a;''b', \"c;\", E'\\';';",
        "-- it's; here\nSELECT /* a; /* b; */ c; */ 1;",
        "DO $a$ BEGIN PERFORM $$;$$; END $a$;",
        "SELECT a$b$, $1;",
        "CREATE RULE r AS ON INSERT TO t DO (SELECT 1; SELECT 2);",
        "CREATE FUNCTION f() RETURNS int BEGIN ATOMIC SELECT CASE WHEN true THEN 1 END; END;",
    ],
)
def test_a_file_is_split_only_between_statements(first):
    assert [statement.sql for statement in split(f"{first} TABLE t; -- End.")] == [
        first,
        " TABLE t;",
    ]
