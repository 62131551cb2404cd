"""Rules that hold for every object of the installed schema."""

import os
from difflib import unified_diff

import psycopg
import pytest

from scripts.sql_reference import PAGE, render

OURS = "ANY ('{tidings,tidings_private}'::regnamespace[])"
OURS_AND_PGMQ = "ANY ('{tidings,tidings_private,tidings_pgmq}'::regnamespace[])"

UNPINNED_DEFINERS = f"""
    SELECT oid::regprocedure::text FROM pg_proc
    WHERE pronamespace = {OURS} AND prosecdef AND NOT EXISTS (
        SELECT FROM unnest(proconfig) AS setting
        WHERE setting ~ '^search_path=((tidings_private|tidings|pg_catalog), )*pg_temp$')
"""

# But for the bodies that begin by checking their caller.
OPEN_TO_PUBLIC = f"""
    SELECT name FROM (
        SELECT nspname::text, nspacl FROM pg_namespace WHERE oid = {OURS_AND_PGMQ}
        UNION ALL
        SELECT oid::regprocedure::text, coalesce(proacl, acldefault('f', proowner))
        FROM pg_proc WHERE pronamespace = {OURS_AND_PGMQ}
            AND prosrc !~ '^(\\s*#.*?\\n)*(SELECT|BEGIN PERFORM) require_allowed_call\\(called_by,'
        UNION ALL
        SELECT oid::regclass::text, relacl FROM pg_class WHERE relnamespace = {OURS_AND_PGMQ}
        UNION ALL
        SELECT attrelid::regclass || '.' || attname, attacl
        FROM pg_attribute JOIN pg_class ON oid = attrelid WHERE relnamespace = {OURS_AND_PGMQ}
    ) AS object (name, acl), aclexplode(acl) WHERE grantee = 0
"""

UNCOMMENTED = """
    SELECT oid::regprocedure::text FROM pg_proc
    WHERE pronamespace = 'tidings'::regnamespace AND obj_description(oid, 'pg_proc') IS NULL
    UNION ALL
    SELECT oid::regclass::text FROM pg_class
    WHERE relnamespace = 'tidings'::regnamespace AND relkind IN ('r', 'p', 'v', 'm')
        AND obj_description(oid, 'pg_class') IS NULL
    UNION ALL
    SELECT pg_type.oid::regtype::text FROM pg_type LEFT JOIN pg_class ON pg_class.oid = typrelid
    WHERE typnamespace = 'tidings'::regnamespace AND (typtype IN ('e', 'd') OR relkind = 'c')
        AND obj_description(pg_type.oid, 'pg_type') IS NULL
    UNION ALL
    SELECT 'tidings.event.' || attname FROM pg_attribute
    WHERE attrelid = 'tidings.event'::regclass AND attnum > 0 AND NOT attisdropped
        AND col_description(attrelid, attnum) IS NULL
"""

# See inbox/store/head.sql. On Citus, an inlined function would find these tables empty.
UNFIT_FOR_NODES = f"""
    SELECT oid::regprocedure::text FROM pg_proc
    WHERE pronamespace = {OURS} AND (
        prosrc ~ '(FROM|JOIN|INTO|UPDATE) (tidings_private.)?inbox_(head|entry)\\M'
            AND 'function tidings_private.' || proname NOT IN (
                SELECT unnest(objects) FROM installed_step WHERE name ^@ 'functions/inbox/store/'
                AND prolang = (SELECT oid FROM pg_language WHERE lanname = 'plpgsql'))
        OR (prorettype || proargtypes::oid[])::regtype[]::text ~ '[{{,]inbox_(head|entry)\\M')
"""

# A trigger function is checked once for each trigger, with that trigger's transition tables.
PLPGSQL_FINDINGS = f"""
    SELECT DISTINCT format('%s line %s: %s', pg_proc.oid::regproc, lineno,
        concat_ws(': ', level, message, detail))
    FROM pg_proc
    JOIN pg_language ON pg_language.oid = prolang AND lanname = 'plpgsql'
    LEFT JOIN pg_trigger ON tgfoid = pg_proc.oid AND tgparentid = 0
    CROSS JOIN LATERAL public.plpgsql_check_function_tb(
        pg_proc.oid::regprocedure, coalesce(tgrelid, 0)::regclass, fatal_errors => false,
        oldtable => tgoldtable, newtable => tgnewtable)
    WHERE pronamespace = {OURS} AND (prorettype <> 'trigger'::regtype OR tgrelid IS NOT NULL)
        -- The numbered steps of a stage share one signature, whatever each of them needs.
        AND NOT (message LIKE 'unused parameter%' AND proname ~ '_[0-9]+_')
        -- It is the product's word, and the functions quote it.
        AND message <> 'name of parameter "group" is reserved keyword'
        -- Stable so that they cannot write. They time an app's function and roll its call back.
        AND NOT (message = 'routine is marked as STABLE, but expression is VOLATILE'
                 AND proname IN ('event_gate_40_in_turn', 'ask_filters', 'ask_last_check',
                                 'send_check_60_last_check'))
        -- These name what only Citus has, so `make citus-test` checks them.
        AND (has_citus() OR 'function ' || pronamespace::regnamespace || '.' || proname NOT IN (
            SELECT unnest(objects) FROM installed_step WHERE name ^@ 'functions/inbox/nodes/'))
"""

# What a session reaches on its own search path: from a view, a trigger or a public function,
# through functions that pin none.
LOST_WITHOUT_A_PATH = """
    WITH RECURSIVE unpinned AS MATERIALIZED (
        SELECT p.*, ARRAY(SELECT (regexp_matches(prosrc, '(\\w+)[(]', 'g'))[1]) AS calls
        FROM pg_proc p
        WHERE pronamespace IN ('tidings'::regnamespace, 'tidings_private'::regnamespace)
            AND coalesce(proconfig::text, '') !~ 'search_path'),
    reached AS (
        SELECT oid, calls FROM unpinned
        WHERE pronamespace = 'tidings'::regnamespace OR oid IN (
            SELECT refobjid FROM pg_depend WHERE classid <> 'pg_proc'::regclass)
        UNION
        SELECT u.oid, u.calls FROM reached r JOIN unpinned u ON u.proname = ANY (r.calls))
    SELECT DISTINCT p.proname::text FROM reached JOIN unpinned p USING (oid)
    LEFT JOIN pg_trigger ON tgfoid = p.oid,
    public.plpgsql_check_function_tb(p.oid::regprocedure, coalesce(tgrelid, 0)::regclass,
                                     oldtable => tgoldtable, newtable => tgnewtable)
    WHERE prolang = (SELECT oid FROM pg_language WHERE lanname = 'plpgsql') AND level = 'error'
        AND message !~ 'create_distributed_table'  -- Citus's
"""


@pytest.fixture
def catalogue(superuser_url):
    with psycopg.connect(superuser_url, autocommit=True) as connection:
        connection.execute("SET search_path = tidings_private, pg_temp")
        yield connection


def found(connection, query):
    return [name for (name,) in connection.execute(query)]


def plant_careless_function(connection):
    """Each check must find this function, and nothing else."""
    connection.execute("""
        CREATE FUNCTION tidings.careless() RETURNS void LANGUAGE plpgsql SECURITY DEFINER
        AS 'BEGIN DELETE FROM nowhere; END'
    """)


@pytest.mark.parametrize(
    "query",
    [
        pytest.param(UNPINNED_DEFINERS, id="every definer function pins its search path"),
        pytest.param(OPEN_TO_PUBLIC, id="PUBLIC has nothing"),
        pytest.param(UNCOMMENTED, id="everything at the front door has a comment"),
    ],
)
def test_catalogue_rule(catalogue, query):
    plant_careless_function(catalogue)
    assert found(catalogue, query) == ["tidings.careless()"]


def test_only_the_store_touches_the_tables_that_citus_distributes(catalogue):
    catalogue.execute("""
        CREATE FUNCTION inlined() RETURNS bigint LANGUAGE sql AS 'SELECT count(*) FROM inbox_entry';
        CREATE FUNCTION typed(inbox_head) RETURNS void LANGUAGE sql AS ''
    """)
    assert sorted(found(catalogue, UNFIT_FOR_NODES)) == ["inlined()", "typed(inbox_head)"]


@pytest.fixture
def checker(catalogue):
    offered = found(catalogue, "SELECT name FROM pg_available_extensions")
    if "plpgsql_check" not in offered and not os.environ.get("CI"):
        pytest.skip("plpgsql_check is not installed")
    catalogue.execute("CREATE EXTENSION plpgsql_check SCHEMA public")


def test_no_session_reaches_a_function_that_needs_a_search_path_without_one(catalogue, checker):
    catalogue.execute("""
        CREATE FUNCTION passing_on() RETURNS boolean LANGUAGE sql
            AS 'SELECT tenants_may_be_quiet()';
        CREATE VIEW tidings.careless AS SELECT passing_on();
        RESET search_path
    """)
    assert found(catalogue, LOST_WITHOUT_A_PATH) == ["tenants_may_be_quiet"]


def test_plpgsql_check_finds_nothing(catalogue, checker):
    findings = found(catalogue, PLPGSQL_FINDINGS)
    assert not findings, "\n".join(findings)
    plant_careless_function(catalogue)
    assert found(catalogue, PLPGSQL_FINDINGS) == [
        'tidings.careless line 1: error: relation "nowhere" does not exist'
    ]


def test_every_sql_function_body_is_valid(catalogue):
    """Migrate leaves bodies unchecked, so that files need no order."""
    catalogue.execute("SET check_function_bodies = off")
    catalogue.execute("CREATE FUNCTION careless() RETURNS void LANGUAGE sql AS 'TABLE nowhere'")
    catalogue.execute("RESET check_function_bodies")
    errors = []
    for name, oid in catalogue.execute(f"""
        SELECT pg_proc.oid::regproc::text, pg_proc.oid
        FROM pg_proc JOIN pg_language ON pg_language.oid = prolang
        WHERE pronamespace = {OURS} AND lanname = 'sql'
    """).fetchall():
        try:
            catalogue.execute("SELECT fmgr_sql_validator(%s)", [oid])
        except psycopg.Error as error:
            errors.append(f"{name}: {error.diag.message_primary}")
    assert errors == ['careless: relation "nowhere" does not exist']


def test_the_sql_reference_matches_the_catalogue(catalogue):
    page = PAGE.read_text(encoding="utf-8")
    drift = list(unified_diff(page.splitlines(), render(catalogue).splitlines(), n=0))
    assert not drift, "Run `make docs`:\n" + "\n".join(drift[:20])
