"""A publication of all tables must not make PostgreSQL refuse any of the hub's writes."""

import psycopg

from tests.support.inbox import post

# The whole row cannot serve if it has a generated column, which PostgreSQL 18 wants published, or a
# column that a subscriber cannot compare. An unlogged table would reach no replica.
UNFIT_FOR_A_PUBLICATION = """
    SELECT c.relname::text FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE starts_with(n.nspname, 'tidings') AND c.relkind IN ('r', 'p')
      AND NOT (c.relpersistence = 'p' AND CASE c.relreplident
          WHEN 'f' THEN NOT EXISTS (
              SELECT FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped
              AND (attgenerated <> '' OR atttypid = ANY ('{json,json[],xml,jsonpath}'::regtype[])))
          ELSE EXISTS (
              SELECT FROM pg_index i WHERE indrelid = c.oid AND indimmediate
              AND CASE c.relreplident WHEN 'd' THEN indisprimary ELSE indisreplident END
              AND NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid
                              AND attnum = ANY (i.indkey) AND attgenerated <> '')) END)
    ORDER BY 1
"""
PLANTED = """
    CREATE TABLE tidings_private.a_keyless (x integer UNIQUE);
    CREATE TABLE tidings_private.b_deferred (x integer PRIMARY KEY DEFERRABLE);
    CREATE TABLE tidings_private.c_generated (x integer, y integer GENERATED ALWAYS AS (x) STORED);
    ALTER TABLE tidings_private.c_generated REPLICA IDENTITY FULL;
    CREATE TABLE tidings_private.d_incomparable (x json);
    ALTER TABLE tidings_private.d_incomparable REPLICA IDENTITY FULL;
    CREATE UNLOGGED TABLE tidings_private.e_unlogged (x integer PRIMARY KEY);
    CREATE SCHEMA tidings_more;
    CREATE TABLE tidings_more.f_partition PARTITION OF tidings_private.inbox_entry DEFAULT
"""


def test_every_table_has_a_replica_identity_even_those_made_at_run_time(inboxes, superuser_url):
    post(inboxes, "Today")
    inboxes.advance(days=3)
    post(inboxes, "Later")
    assert (
        inboxes.value("SELECT count(*) FROM pg_partition_tree('tidings_private.inbox_entry')") > 2
    )
    with psycopg.connect(superuser_url) as catalogue:
        assert catalogue.execute(UNFIT_FOR_A_PUBLICATION).fetchall() == []
        catalogue.execute(PLANTED)
        unfit = catalogue.execute(UNFIT_FOR_A_PUBLICATION).fetchall()
    assert [name[0] for (name,) in unfit] == list("abcdef")
