"""A logical replica of a hub, made as the manual says."""

import subprocess

import psycopg

from tests.support.hub import eventually
from tidings.dev.binaries import postgres_bin

# The launcher of replication workers pauses for this long between two.
LOGICAL = {"fsync": "off", "wal_level": "logical", "wal_retrieve_retry_interval": "10ms"}


class Replica:
    """The database `name` of the server that has `source`, subscribed to the publication `p`."""

    def __init__(self, server, source, name):
        self.source, self.url = source, server.url(name)
        with server.connect() as connection:
            connection.execute(f"CREATE DATABASE {name}")
        dump = [postgres_bin() / "pg_dump", "--schema-only", source.url]
        restore = [postgres_bin() / "psql", "-qX", "-v", "ON_ERROR_STOP=1", self.url]
        schema = subprocess.run(dump, check=True, capture_output=True).stdout
        subprocess.run(restore, input=schema, check=True, stdout=subprocess.DEVNULL)
        # Within one server, CREATE SUBSCRIPTION would wait for itself while it made the slot.
        source.rows("SELECT pg_create_logical_replication_slot(%s, 'pgoutput')", name)
        self.name = name
        self.run(
            f"CREATE SUBSCRIPTION {name} CONNECTION '{source.url}' PUBLICATION p"
            " WITH (create_slot = false)"
        )

    def run(self, statement):
        with psycopg.connect(self.url, autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else []

    def catch_up(self):
        copying = "SELECT 1 FROM pg_subscription_rel WHERE srsubstate NOT IN ('s', 'r')"
        eventually(lambda: not self.run(copying + " LIMIT 1"), 120)
        self.source.rows("INSERT INTO beacon VALUES (DEFAULT)")
        sent = self.source.rows("SELECT count(*) FROM beacon")
        eventually(lambda: self.run("SELECT count(*) FROM beacon") == sent, 120)

    def take_over(self):
        self.catch_up()
        self.run(f"DROP SUBSCRIPTION {self.name}")
