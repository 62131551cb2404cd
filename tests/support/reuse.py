"""A database and a session that serve one test after another.

Most of a short test's work is to copy a database and to compile the hub's functions in a new
session. So the rows are put back instead, and whatever else a test changed ends the reuse.
"""

import time
from contextlib import ExitStack

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import TransactionStatus

from tests.support.hub import Hub

# Replacing the function at each move of the clock would discard every plan that reads it.
_STOP_THE_CLOCK = """
    CREATE SCHEMA stopped_clock;
    CREATE SEQUENCE stopped_clock.microseconds MINVALUE -9223372036854775808;
    GRANT USAGE ON SCHEMA stopped_clock TO PUBLIC;
    GRANT SELECT ON stopped_clock.microseconds TO PUBLIC;
    CREATE FUNCTION stopped_clock.now() RETURNS timestamptz LANGUAGE plpgsql STABLE AS $$ BEGIN
        RETURN timestamptz 'epoch'
            + (pg_sequence_last_value('stopped_clock.microseconds') || ' microseconds')::interval;
    END $$;
    CREATE OR REPLACE FUNCTION tidings_private.clock() RETURNS timestamptz LANGUAGE sql STABLE
    AS 'SELECT stopped_clock.now()'"""

# DISCARD ALL, but for the plans. The hub would discard those if it lost its note about them.
_CLEAR_SESSION = """
    DO $$ DECLARE planned_sizes text := current_setting('tidings.planned_sizes', true); BEGIN
        RESET ALL;
        PERFORM set_config('tidings.planned_sizes', planned_sizes, false);
    END $$;
    CLOSE ALL; RESET ROLE; UNLISTEN *; DISCARD SEQUENCES;
    SELECT pg_advisory_unlock_all(), pg_stat_force_next_flush()"""

_TABLES = """
    SELECT c.oid, c.oid::regclass::text, string_agg(quote_ident(a.attname), ', ')
    FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid
    WHERE c.relkind = 'r' AND c.relnamespace::regnamespace::text LIKE 'tidings%'
      AND a.attnum > 0 AND NOT a.attisdropped AND a.attgenerated = '' GROUP BY 1"""

# The catalogues count too, so this shows any change of the schema. The planner takes a table that
# was never vacuumed to have ten pages or more, so up to that size it plans as for a new hub.
_TOUCHED = """
    SELECT id, pg_stat_get_vacuum_count(id) + pg_stat_get_autovacuum_count(id) = 0
               AND pg_relation_size(id) <= 10 * 8192
    FROM unnest(%s::oid[]) id
    WHERE pg_stat_get_tuples_inserted(id) + pg_stat_get_tuples_updated(id)
          + pg_stat_get_tuples_deleted(id)
          + pg_stat_get_vacuum_count(id) + pg_stat_get_autovacuum_count(id) > 0"""

_SETTINGS = """
    SELECT d::text, ARRAY(SELECT s::text FROM pg_db_role_setting s WHERE setdatabase = d.oid)
    FROM pg_database d WHERE datname = current_database()"""

_SESSIONS = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()"


class ReusedDatabase:
    """Lends copies of one template. `new_copy()` is a context manager that gives a copy's URL."""

    def __init__(self, cluster, new_copy):
        self._cluster, self._new_copy = cluster, new_copy
        self._stack = ExitStack()
        self._restore_table = None
        self.url = self.connection = None

    def take(self):
        if not self.url:
            self._open()
        return self.url

    def give_back(self):
        is_restored = False
        try:
            is_restored = self._restore()
        except psycopg.OperationalError:
            pass  # the test ended one of the two sessions
        finally:
            if not is_restored:
                self.close()

    def close(self):
        self.url = self.connection = None
        self._stack.close()

    def _open(self):
        keep = self._stack.enter_context
        url = keep(self._new_copy())
        self.connection = Hub(url).connection
        self._stack.callback(self.connection.close)
        self.connection.prepare_threshold = None
        self.connection.execute(f"{_STOP_THE_CLOCK}; {_CLEAR_SESSION}")
        self._superuser = keep(self._cluster.connect(conninfo_to_dict(url)["dbname"]))
        self._superuser.execute("SET session_replication_role = replica; SELECT pg_stat_reset()")
        self._settings = self._rows(_SETTINGS)
        if not self._restore_table:
            self._read_template()
        self.url = url

    def _read_template(self):
        """Every copy has the same ids and rows, so the first speaks for all."""
        self._restore_table = {}
        for oid, table, columns in self._rows(_TABLES):
            [(rows,)] = self._rows(f"SELECT quote_literal(array_agg(t.*)) FROM {table} t")
            self._restore_table[oid] = f"DELETE FROM {table};"
            if rows:
                self._restore_table[oid] += (
                    f"INSERT INTO {table} ({columns}) OVERRIDING SYSTEM VALUE"
                    f" SELECT {columns} FROM unnest({rows}::{table}[]);"
                )
        [(self._restore_sequences,)] = self._rows(
            "SELECT 'SELECT ' || string_agg(format('setval(%L, %s, %L)', schemaname || '.'"
            " || sequencename, coalesce(last_value, start_value), last_value IS NOT NULL), ', ')"
            " FROM pg_sequences"
        )
        [(self._watched,)] = self._rows(
            "SELECT array_agg(oid)::text FROM pg_class WHERE relkind = 'r' AND NOT relisshared"
        )

    def _restore(self):
        if self.connection.info.transaction_status != TransactionStatus.IDLE:
            return False
        self.connection.execute(_CLEAR_SESSION)
        if not self._others_have_left() or self._rows(_SETTINGS) != self._settings:
            return False
        touched = self._rows(_TOUCHED, self._watched)
        if not all(oid in self._restore_table and is_as_new for oid, is_as_new in touched):
            return False
        tables = "".join(self._restore_table[oid] for oid, _ in touched)
        self._superuser.execute(f"{tables} {self._restore_sequences}, pg_stat_force_next_flush()")
        self._superuser.execute("SELECT pg_stat_reset()")
        return True

    def _others_have_left(self):
        """A session reports what it wrote as it ends, which is a moment after its client has."""
        for _ in range(25):
            if self._rows(_SESSIONS) == [(2,)]:
                return True
            time.sleep(0.002)
        return False

    def _rows(self, query, *arguments):
        return self._superuser.execute(query, arguments or None).fetchall()
