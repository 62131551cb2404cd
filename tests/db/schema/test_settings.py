"""What the SQL interface stores, answers and refuses does not depend on the caller's settings."""

import re
from contextlib import closing

import psycopg
import pytest

from tests.support.hub import START, Hub
from tests.support.odd_settings import ODD, carry
from tidings.db.session import LANGUAGE

OURS = "starts_with(pronamespace::regnamespace::text, 'tidings')"
SETTINGS = "SELECT current_setting(name) FROM unnest(%s::text[]) name"

# Shows a row the same way in any session.
PREPARATION = """
    CREATE FUNCTION public.shown(anyelement) RETURNS text LANGUAGE sql SET TimeZone = 'UTC'
    SET IntervalStyle = postgres SET DateStyle = ISO SET bytea_output = hex
    SET extra_float_digits = 1 AS $$ SELECT convert_to(to_jsonb($1)::text, 'UTF8')::text $$;
    CREATE TABLE public.orders (customer text, order_id integer, at timestamptz, due date,
                                took interval, photo bytea, weight float8, period tstzrange);
    CREATE VIEW public.late AS SELECT 'x' AS key, 'alice' AS recipient;
    GRANT SELECT ON public.late TO tidings_watcher;
    CREATE FUNCTION public.ask(e tidings.event) RETURNS text LANGUAGE sql SECURITY DEFINER
    AS $$ SELECT 'at ' || e.created_at WHERE e.data ->> 'code' ~ '^\\d+$' $$
"""
STORY = r"""
    SELECT tidings.set_recipient('shop', 'alice', time_zone => 'Asia/Kolkata')
    SELECT tidings.set_contact('shop', 'cy', 'email', 'Cy.d@Example.com')
    SELECT tidings.set_contact('shop', 'cy', 'sms', '+447400123456')
    SELECT tidings.set_contact('shop', 'cy', 'webhook', 'https://user@example.com/secret')
    SELECT tidings.set_contact('shop', 'cy', 'email', E'cy\\d@example.com')
    SELECT tidings.set_attribute('shop', 'tags', 'list')
    SELECT * FROM tidings.import_recipients('shop', '[{"recipient": "di"}, {"recipient": null}]')
    SELECT tidings.set_quiet_hours('shop', 'alice', '17:00', '19:00')
    SELECT tidings.set_preference('shop', 'bob', 'news', NULL, 'daily')
    SELECT tidings.set_throttle('shop', 'news', '1 day 2 hours')
    SELECT tidings.set_folding('shop', 'news', '90 minutes')
    SELECT tidings.set_retention('shop', '1 month 2 days')
    SELECT tidings.set_app_rate_limit('shop', 100, '1 day')
    SELECT tidings.set_inbox_origins('shop', '{https://shop.example:443}')
    SELECT tidings.set_allow_list('{*@example.com,example.com}')
    SELECT tidings.set_escalation('shop', 'news', '[{"channel": "email", "wait": "1 day"}]')
    SELECT tidings.set_filter('shop', 'codes', 'public.ask')
    SELECT tidings.set_watch('shop', 'late', 'public.late', 'update')
    SELECT tidings.mute('shop', 'order_shipped', '2027-01-04T12:00:01Z')
    SELECT tidings.mute('shop', until => '2020-02-03T00:00Z')
    SELECT tidings.attach_hook('shop', 'new', 'public.orders', 'order_shipped', 'who', '{what}')
    SELECT tidings.attach_hook('shop', 'new', 'public.orders', 'order_shipped', 'customer',
        '{order_id,at,due,took,photo,weight,period}')
    INSERT INTO public.orders VALUES ('cy', 1, '2027-02-03T04:05Z', '2027-02-03', 'P1DT2H',
        E'\\x00ff', 0.123456789012, '[2027-02-03T00:00Z,)') RETURNING 1
    SELECT tidings.send('shop', 'update', '{alice,bob}', '{"ratio": 0.123456789012}')
    SELECT tidings.send('shop', 'update', '{cy}', '{"code": "123"}', idempotency_key => 'k')
    SELECT tidings.send('shop', 'update', '{cy}', send_at => '2027-02-03T04:05Z')
    SELECT tidings.send('shop', 'update', '{cy}', link => ' javascript:x')
    SELECT tidings.send('shop', 'update', '{cy}', link => 'sjavascript:x', dedup_key => 'k')
    SELECT tidings.send('shop', 'update', ARRAY['cy', NULL])
    INSERT INTO tidings.event (app, type, recipients, data) VALUES ('shop', 'order_shipped',
        '{email:ed@Example.com,sms:+447400123456}', '{"order_id": 2}') RETURNING recipients
    SELECT tidings.send('shop', 'order_shipped', ARRAY[E'email:e\u00add@example.com'],
        '{"order_id": 2}')
    SELECT * FROM tidings.explain('shop', 'update', '{alice,cy}', '{"code": "7"}')
    WORK
    SELECT * FROM tidings.why(2, 'alice')
    SELECT * FROM tidings.search_notifications('k')
    SELECT * FROM tidings.search_events('k')
    SELECT * FROM tidings.hooks('shop')
    SELECT tidings.export_recipient('shop', 'cy')
    SELECT tidings.mask_address('webhook', 'https://user@example.com/secret')
    SELECT tidings.erase_recipient('shop', 'bob')
    WORK
"""
READABLE = """
    SELECT format('%I.%I', n.nspname, relname), relkind = 'v'
    FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace
    WHERE relkind = 'v' AND n.nspname = 'tidings' AND relname <> 'health'
       OR relkind = 'r' AND n.nspname IN ('tidings', 'tidings_private') AND relname IN (
          'event', 'notification', 'audit', 'recipient', 'contact', 'throttle_key', 'open_fold',
          'hook', 'watch', 'event_filter', 'escalation_policy', 'allow_list', 'inbox_origin')
"""


def told(hub, session):
    """The story's answers, and all that is then in the views and the tables."""

    def answer(connection, query):
        try:
            rows = connection.execute(f"WITH r AS ({query}) SELECT public.shown(r) FROM r")
        except psycopg.Error as error:
            return [error.sqlstate, error.diag.message_primary, error.diag.message_hint]
        return sorted(bytes.fromhex(text[2:]).decode() for (text,) in rows)

    hub.rows(PREPARATION)
    answers = {}
    for query in re.split(r"\n    (?=\w)", STORY.rstrip())[1:]:
        if query == "WORK":
            hub.advance(minutes=1)
            hub.pretend()
        else:
            answers[query] = answer(session, query)
    for name, is_view in hub.rows(READABLE):
        answers[name] = answer(session if is_view else hub.connection, f"TABLE {name}")
    return answers


def test_a_session_with_odd_settings_gets_and_stores_the_same(shop, cluster, superuser_url):
    original = shop.connection.info.dbname
    shop.connection.close()
    with cluster.connect() as connection:
        connection.execute(f"CREATE DATABASE usual TEMPLATE {original} OWNER hub_owner")
    answers = []
    for url in (shop.url.replace(original, "usual"), shop.url):
        with closing(Hub(url)) as hub:
            hub.now = START
            if url == shop.url:
                carry(superuser_url, ODD)
            with psycopg.connect(url, autocommit=True) as session:
                before = session.execute(SETTINGS, [[*LANGUAGE]]).fetchall()
                answers.append(told(hub, session))
                assert session.execute(SETTINGS, [[*LANGUAGE]]).fetchall() == before
    with cluster.connect() as connection:
        connection.execute("DROP DATABASE usual WITH (FORCE)")
    usual, odd = answers
    for query, found in usual.items():
        assert odd[query] == found, query
    assert [found[0] for found in usual.values() if found and len(found[0]) == 5] == ["TD001"] * 6


def unguarded(hub):
    """The functions that can run under a caller's own settings, with their text."""
    functions = hub.rows(
        f"""SELECT pronamespace::regnamespace || '.' || proname AS name, prosrc,
                   coalesce(proconfig::text ~ ALL (%s), false) AS is_guarded,
                   pronamespace = 'tidings'::regnamespace OR proname = 'accept_event' OR EXISTS (
                       SELECT FROM pg_depend WHERE refobjid = p.oid
                       AND classid <> 'pg_trigger'::regclass) AS is_door
            FROM pg_proc p WHERE {OURS}""",
        [f"{name}=" for name in LANGUAGE],
    )
    bare = {f.name: re.sub(r"--.*", "", f.prosrc) for f in functions if not f.is_guarded}
    found, ahead = {}, [f.name for f in functions if f.is_door]
    while ahead:
        if (name := ahead.pop()) in bare and name not in found:
            found[name] = bare[name]
            called = re.findall(r"([\w.]+)\(", bare[name])
            ahead += called + [f"tidings_private.{callee}" for callee in called]
    return found


def test_what_runs_under_the_callers_settings_has_no_backslash_in_a_plain_string(hub):
    hub.rows(r"""
        CREATE FUNCTION tidings_private.digits() RETURNS text LANGUAGE sql AS $$ SELECT '\d' $$;
        CREATE FUNCTION tidings.careless() RETURNS text LANGUAGE sql
        AS $$ SELECT tidings_private.digits() $$""")
    string = re.compile(r"(E?)('[^']*'(?:\s*'[^']*')*)")
    assert [
        name
        for name, text in unguarded(hub).items()
        if any("\\" in body and not escaped for escaped, body in string.findall(text))
    ] == ["tidings_private.digits"]


def test_a_session_without_triggers_can_send_and_is_refused_any_other_change(shop, superuser_url):
    with psycopg.connect(superuser_url, autocommit=True) as session:
        session.execute("SET session_replication_role = replica")
        session.execute("SELECT tidings.send('shop', 'update', '{alice}')")
        with pytest.raises(psycopg.Error, match="session_replication_role is replica"):
            session.execute("SELECT tidings.erase_recipient('shop', 'alice')")
    assert [job.recipient for job in shop.pretend()] == ["alice"]
