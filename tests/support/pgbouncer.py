"""PgBouncer in front of the tests' server, pooling by transaction."""

import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
from psycopg.conninfo import make_conninfo

from tests.support.hub import eventually
from tidings.dev.ports import free_port

PGBOUNCER = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
SETTINGS = """
[databases]
* = host=127.0.0.1 port={server_port} auth_user=postgres
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
pool_mode = transaction
auth_type = scram-sha-256
auth_file = {folder}/users
default_pool_size = 3
; What a process leaves in its session is gone at once, as it would be only now and then.
server_reset_query_always = 1
"""

needs_pgbouncer = pytest.mark.skipif(
    not PGBOUNCER and not os.environ.get("CI"), reason="pgbouncer is not installed"
)


@pytest.fixture
def pooled(cluster, database_url):
    """Turns a URL of the server into one of PgBouncer."""
    port, account = free_port(), cluster.data.owner()
    with tempfile.TemporaryDirectory(dir=cluster.directory.parent) as name:
        folder = Path(name)
        shutil.chown(folder, account)
        (folder / "users").write_text(f'"postgres" "{cluster.password}"\n')
        settings = folder / "pgbouncer.ini"
        settings.write_text(SETTINGS.format(server_port=cluster.port, port=port, folder=folder))
        with subprocess.Popen([PGBOUNCER, "--quiet", settings], user=account) as pooler:
            try:
                eventually(lambda: is_listening(port))
                yield lambda url: make_conninfo(url, port=port)
            finally:
                pooler.kill()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
