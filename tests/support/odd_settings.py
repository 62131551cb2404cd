"""Every setting that can change syntax, output, encoding or meaning, all changed at once."""

import psycopg
from psycopg import sql

ODD = {
    "array_nulls": "off",
    "backslash_quote": "off",
    "bytea_output": "escape",
    "check_function_bodies": "off",
    "client_encoding": "LATIN1",
    "client_min_messages": "log",
    "DateStyle": "SQL, DMY",
    "default_text_search_config": "pg_catalog.german",
    "default_transaction_deferrable": "on",
    "default_transaction_isolation": "serializable",
    "extra_float_digits": "-12",
    "gin_fuzzy_search_limit": "1",
    "IntervalStyle": "sql_standard",
    "lc_monetary": "POSIX",
    "lc_numeric": "POSIX",
    "lc_time": "POSIX",
    "plpgsql.extra_errors": "all",
    "plpgsql.variable_conflict": "use_column",
    "quote_all_identifiers": "on",
    "row_security": "off",
    "search_path": "nowhere",
    "standard_conforming_strings": "off",
    "synchronous_commit": "off",
    "TimeZone": "Pacific/Chatham",
    "timezone_abbreviations": "Australia",
    "transform_null_equals": "on",
    "xmlbinary": "hex",
    "xmloption": "document",
}
# These would end or fail a test's own session too.
IMPATIENT = {
    "exit_on_error": "on",
    "idle_in_transaction_session_timeout": "3s",
    "idle_session_timeout": "3s",
    "lock_timeout": "1ms",
    "statement_timeout": "3s",
}


def carry(superuser_url, settings, role=None):
    """Gives the settings to new sessions of the database, or to those of one role in it."""
    with psycopg.connect(superuser_url, autocommit=True) as connection:
        holder = f"ROLE {role} IN " * bool(role) + f"DATABASE {connection.info.dbname}"
        for name, value in settings.items():
            connection.execute(sql.SQL(f"ALTER {holder} SET {name} = {{}}").format(value))
