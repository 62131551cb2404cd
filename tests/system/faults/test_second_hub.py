"""Two owners follow the install page on one server."""

import re
from contextlib import closing

import psycopg
import pytest

from tests.db.install.conftest import run
from tests.support.hub import Hub
from tests.support.paths import ROOT
from tidings.admin.schema import migrate

LOGINS, FENCE, SHARING, *_ = re.findall(
    r"```sql\n(.*?)```", (ROOT / "docs/start/install.md").read_text(), re.S
)


def follow(block, url, name):
    """With this hub's own names for its database and logins."""
    run(url, block.replace("hub_", f"{name}_").replace("DATABASE shop", f"DATABASE {name}"))


def test_a_second_owner_gets_a_whole_hub_and_no_way_into_the_first(own_server):
    def url(database, role):
        return own_server.url(database, role, "change me")

    with own_server.connect() as connection:
        version = connection.info.server_version
        for name in ("first", "second"):
            connection.execute(f"CREATE ROLE {name}_owner LOGIN CREATEROLE PASSWORD 'change me'")
            connection.execute(f"CREATE DATABASE {name} OWNER {name}_owner")
    first, second = url("first", "first_owner"), url("second", "second_owner")
    migrate(first)
    follow(LOGINS, first, "first")

    if version >= 160000:
        with pytest.raises(psycopg.errors.InsufficientPrivilege) as refusal:
            migrate(second)
        assert "anyone may connect to: first, second." in refusal.value.diag.message_detail
        cure = refusal.value.diag.message_hint.partition("run: ")[2]
        assert cure.split() == SHARING.split()
        run(first, cure)
    migrate(second)
    follow(LOGINS, second, "second")
    with closing(Hub(url("second", "second_admin"))) as hub:
        hub.set_app("shop")
        run(second, "CREATE VIEW low AS SELECT 'alice' AS recipient")
        run(second, "GRANT SELECT ON low TO tidings_watcher")
        hub.set_audience("shop", "low", "low")

    for name, owner in (("first", first), ("second", second)):
        follow(FENCE, owner, name)
        assert run(url(name, f"{name}_worker"), "SELECT tidings.plan()")
    for database, role in (
        ("first", "second_admin"),
        ("first", "second_owner"),
        ("second", "first_admin"),
    ):
        with pytest.raises(psycopg.OperationalError, match="permission denied for database"):
            psycopg.connect(url(database, role))
