import psycopg
import pytest

from tidings.dev.cluster import Cluster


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
