import psycopg
import pytest

from tidings.dev.cluster import Cluster
from tidings.errors import UserError


def test_a_cluster_is_private_durable_and_leaves_nothing_behind():
    with Cluster.temporary() as cluster:
        url = cluster.url()
        with pytest.raises(psycopg.OperationalError, match="password authentication failed"):
            psycopg.connect(cluster.url(password="wrong"))
        assert (cluster.directory / "password").stat().st_mode & 0o077 == 0
        with cluster.connect() as connection:
            assert connection.execute(
                "SELECT current_setting('listen_addresses'), current_setting('fsync'),"
                " current_setting('unix_socket_directories')"
            ).fetchone() == ("127.0.0.1", "on", "")
            connection.execute("CREATE TABLE kept AS SELECT lower('É') AS letter")

        cluster.restart("immediate")
        with psycopg.connect(url) as connection:
            assert connection.execute("TABLE kept").fetchall() == [("é",)]
    assert not cluster.directory.exists()


def test_a_data_folder_is_opened_only_by_the_version_that_made_it(tmp_path, monkeypatch):
    """Version 99 is a stand-in whose pg_ctl says that it was called."""
    programs, data = tmp_path / "99" / "bin", tmp_path / "dev" / "data"
    programs.mkdir(parents=True)
    data.mkdir(parents=True)
    for name, script in {"postgres": "echo 99.1", "pg_ctl": "echo I am 99 >&2; exit 1"}.items():
        (programs / name).write_text(f"#!/bin/sh\n{script}\n")
        (programs / name).chmod(0o755)
    monkeypatch.setattr("tidings.dev.binaries._PACKAGED", [f"{tmp_path.relative_to('/')}/*/bin"])
    monkeypatch.setattr("tidings.dev.cluster._server_account", lambda: None)

    (data / "PG_VERSION").write_text("99\n")
    with pytest.raises(UserError, match="I am 99"):
        Cluster(data.parent).start()

    (data / "PG_VERSION").write_text("98\n")
    with pytest.raises(UserError, match="from PostgreSQL 98, which is not installed"):
        Cluster(data.parent).start()
