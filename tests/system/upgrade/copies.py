"""Copies of a database's schema, as frameworks make them for their tests."""

import re
import subprocess

from tests.system.upgrade.schema import definitions, seeded_rows
from tidings.dev.binaries import postgres_bin

AS_RAILS_DOES = ("--no-owner", "--no-privileges")


def copy_schema(source_url, target_url, *options):
    dump = [postgres_bin() / "pg_dump", "--schema-only", *options, source_url]
    load = [postgres_bin() / "psql", "-Xq", "--set=ON_ERROR_STOP=1", target_url]
    subprocess.run(load, input=subprocess.check_output(dump), stdout=subprocess.DEVNULL, check=True)


def contents(hub):
    """Without the brackets of checks, since loading a dump flattens their nested ANDs."""
    return seeded_rows(hub) | {
        name: re.sub(r"CHECK .*", lambda check: re.sub("[()]", "", check[0]), text)
        for name, text in definitions(hub).items()
    }
