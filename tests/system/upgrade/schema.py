"""What an installation consists of, in a form in which two can be compared."""

import difflib
import re
import subprocess

from psycopg import sql

from tidings.dev.binaries import postgres_bin

USERS_SCHEMA = "store"  # where stories keep their own tables, views and functions

_HEADING = re.compile(r"^--\n-- (Name: .*)\n--$", re.M)
# What pg_dump writes before whichever table comes first, and at its end.
_NOISE = re.compile(r"^SET default_table.*$|-- PostgreSQL database dump complete[\s\S]*", re.M)
_MADE_AT_RUN_TIME = re.compile(r"\binbox_entry_\d")  # the inbox gets a partition each day
# Columns that say when a row was written, or by which release's text.
_HISTORY = {
    "installed_step": ["applied_at", "version", "checksum", "objects"],
    "template": ["created_at"],
}


def definitions(hub):
    """Each object as pg_dump writes it, which covers its comment, options and privileges."""
    command = [postgres_bin() / "pg_dump", "--schema-only", "-N", USERS_SCHEMA, hub.url]
    dump = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    _, *parts = _HEADING.split(_NOISE.sub("", dump))
    return {
        heading: text.strip("-\n")
        for heading, text in zip(parts[::2], parts[1::2], strict=True)
        if not _MADE_AT_RUN_TIME.search(heading)
    }


def tables(hub):
    """The hub's own tables, as (schema, name)."""
    return hub.rows(
        "SELECT relnamespace::regnamespace::text AS schema, relname::text FROM pg_class"
        " WHERE relnamespace::regnamespace::text IN ('tidings', 'tidings_private')"
        " AND relkind IN ('r', 'p') AND NOT relispartition"
    )


def seeded_rows(hub):
    """All rows of a hub that nobody has used."""
    query = sql.SQL("SELECT (to_jsonb(t) - %s::text[])::text FROM {} t")
    return {
        f"a row of {name}: {row}": "present"
        for schema, name in tables(hub)
        for (row,) in hub.rows(query.format(sql.Identifier(schema, name)), _HISTORY.get(name, []))
    }


def empty_tables(hub):
    query = sql.SQL("SELECT EXISTS (TABLE {})")
    return {t.relname for t in tables(hub) if not hub.value(query.format(sql.Identifier(*t)))}


def differences(upgraded, fresh):
    """For each name, the lines that only the upgraded hub has (+), or only the fresh one (-)."""
    found = {}
    for name in upgraded.keys() | fresh.keys():
        if upgraded.get(name) != fresh.get(name):
            texts = (side.get(name, "").splitlines() for side in (fresh, upgraded))
            found[name] = [line for line in difflib.ndiff(*texts) if line[0] in "+-"]
    return found
