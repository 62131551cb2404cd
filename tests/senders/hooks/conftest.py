import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict


@pytest.fixture
def dba(shop, login):
    """An administrator who owns what they make in the schema public, and is not the hub's owner."""
    url = login("tidings_admin")
    shop.rows(f"GRANT CREATE ON SCHEMA public TO {conninfo_to_dict(url)['user']}")
    with psycopg.connect(url, autocommit=True) as connection:
        connection.url = url
        yield connection
