"""A logical replica of a hub, made as the manual says."""

import subprocess

import psycopg

from tests.support.hub import eventually
from tidings.dev.binaries import postgres_bin

# The launcher of replication workers pauses for this long between two.
LOGICAL = {"fsync": "off", "wal_level": "logical", "wal_retrieve_retry_interval": "10ms"}
OWNER = ("hub_owner", "no superuser")


class Replica:
    """A new database of the server, subscribed to the publication `p` of its database `shop`."""

    def __init__(self, server, name):
        self.name, self.url = name, server.url(name, *OWNER)
        self._original, self._superuser_url = server.url("shop"), server.url(name)
        with server.connect() as connection:
            connection.execute(f"CREATE DATABASE {name} OWNER {OWNER[0]}")
        dump = [postgres_bin() / "pg_dump", "--schema-only", "--no-publications", self._original]
        restore = [postgres_bin() / "psql", "-qX", "-v", "ON_ERROR_STOP=1", self._superuser_url]
        schema = subprocess.run(dump, check=True, capture_output=True).stdout
        subprocess.run(restore, input=schema, check=True, stdout=subprocess.DEVNULL)
        # Within one server, CREATE SUBSCRIPTION would wait for itself while it made the slot.
        _run(self._original, f"SELECT pg_create_logical_replication_slot('{name}', 'pgoutput')")
        self.run(
            f"CREATE SUBSCRIPTION {name} CONNECTION '{self._original}' PUBLICATION p"
            " WITH (create_slot = false)"
        )

    def run(self, statement):
        """As a superuser."""
        return _run(self._superuser_url, statement)

    def catch_up(self):
        copying = "SELECT 1 FROM pg_subscription_rel WHERE srsubstate NOT IN ('s', 'r')"
        eventually(lambda: not self.run(copying + " LIMIT 1"), 120)
        _run(self._original, "INSERT INTO beacon VALUES (DEFAULT)")
        sent = _run(self._original, "SELECT count(*) FROM beacon")
        eventually(lambda: self.run("SELECT count(*) FROM beacon") == sent, 120)

    def take_over(self):
        self.catch_up()
        self.run(f"DROP SUBSCRIPTION {self.name}")


def _run(url, statement):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else []
