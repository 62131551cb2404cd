import subprocess

import psycopg
import pytest

from tidings.admin.schema import migrate
from tidings.db.install.script import build_script
from tidings.dev.binaries import postgres_bin


def run(url, statement):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


def psql(url, script):
    command = [postgres_bin() / "psql", "--no-psqlrc", "--quiet", url]
    return subprocess.run(command, input=script, capture_output=True, encoding="utf-8")


def migrate_with_psql(url, steps, patience=60):
    result = psql(url, build_script(steps, patience).for_psql())
    if result.returncode:
        raise psycopg.Error(result.stderr)
    return [line.split()[-1] for line in result.stderr.splitlines() if "INFO:  applying" in line]


@pytest.fixture(params=[migrate, migrate_with_psql])
def installer(request):
    return request.param
