"""A Citus coordinator with two nodes, on which `make citus-test` runs the tests.

CITUS names the folder of the programs of a PostgreSQL that has the extension.
"""

import os
from contextlib import contextmanager
from pathlib import Path

import psycopg
from psycopg.conninfo import conninfo_to_dict

from tidings.admin.schema import migrate
from tidings.dev.cluster import SUPERUSER, Cluster

PROGRAMS = os.environ.get("CITUS")
SETTINGS = {
    "shared_preload_libraries": "citus",
    "citus.enable_statistics_collection": "off",
    "citus.node_conninfo": "sslmode=disable",
    "ssl_ciphers": "HIGH",  # or the extension makes itself a certificate
    "wal_level": "logical",
    "output_plugin_libraries": "pgoutput, citus",
}


class Node(Cluster):
    def _programs(self):
        return Path(PROGRAMS)

    def execute(self, database, statement, *arguments):
        with self.connect(database) as connection:
            connection.execute(statement, arguments or None)

    def keep_passwords(self, database, logins):
        for name, password in logins.items():
            insert = "INSERT INTO pg_dist_authinfo VALUES (0, %s, %s)"
            self.execute(database, insert, name, f"password={password}")

    def close(self, database):
        """Citus keeps a session of its own in each database, which would prevent a copy."""
        self.execute("postgres", f"ALTER DATABASE {database} ALLOW_CONNECTIONS false")
        end = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = %s"
        self.execute("postgres", end, database)

    def drop(self, database):
        """Citus's own session can start just after the others were ended."""
        drop = f"DROP DATABASE IF EXISTS {database} WITH (FORCE)"
        try:
            self.execute("postgres", drop)
        except psycopg.errors.ObjectInUse:
            self.execute("postgres", drop)

    def drop_orphans(self, database):
        """Citus notes these for cleaning only after making them, so a cancel can orphan them."""
        with self.connect(database) as connection:
            for (name,) in connection.execute("SELECT subname FROM pg_subscription").fetchall():
                connection.execute(f"ALTER SUBSCRIPTION {name} SET (slot_name = NONE)")
                connection.execute(f"DROP SUBSCRIPTION {name}")
            connection.execute("SET citus.enable_ddl_propagation = off")
            roles = "SELECT rolname FROM pg_roles WHERE starts_with(rolname, 'citus_shard_split_')"
            for (name,) in connection.execute(roles).fetchall():
                connection.execute(f"DROP ROLE {name}")


class Coordinator(Node):
    @classmethod
    @contextmanager
    def temporary(cls, settings, *, parent=None):
        with (
            super().temporary(settings | SETTINGS, parent=parent) as self,
            self.new_node() as first,
            self.new_node() as second,
        ):
            self.nodes = [first, second]
            self.logins = {SUPERUSER: self.password}
            yield self

    @contextmanager
    def new_node(self):
        with Node.temporary(self.settings, parent=self.directory.parent) as node:
            node.execute("postgres", f"ALTER ROLE {SUPERUSER} PASSWORD '{self.password}'")
            node.password = self.password
            yield node

    def install_distributed(self, url, shards=4):
        self.join_nodes(conninfo_to_dict(url)["dbname"])
        migrate(url)
        with psycopg.connect(url, autocommit=True) as connection:
            connection.execute("CALL tidings.distribute(%s)", [shards])

    def join_nodes(self, database):
        """Makes a cluster of a database that so far is only the coordinator's."""
        self.execute(database, "CREATE EXTENSION citus")
        self.keep_passwords(database, self.logins)
        self.execute(database, "SELECT citus_set_coordinator_host(%s, %s)", self.host, self.port)
        for node in self.nodes:
            self.add_node(database, node)

    def add_node(self, database, node):
        node.execute("postgres", f"CREATE DATABASE {database}")
        node.execute(database, "CREATE EXTENSION citus")
        self.execute(database, "SELECT citus_add_node(%s, %s)", node.host, node.port)
        node.keep_passwords(database, self.logins)  # now that Citus has copied the roles

    @contextmanager
    def copy(self, template, database, owner):
        """A copy on every server, or of an empty database on the coordinator alone."""
        servers = [self, *self.nodes]
        options = f"TEMPLATE {template} OWNER {owner} STRATEGY FILE_COPY"
        try:
            for server in [self] if template == "template1" else servers:
                server.close(template)
                server.execute("postgres", f"CREATE DATABASE {database} {options}")
            yield
        finally:
            for server in servers:
                server.drop(database)
