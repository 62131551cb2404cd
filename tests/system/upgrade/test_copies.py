"""A schema-only dump of a release is repaired and upgraded in one run."""

from contextlib import closing

from tests.support.hub import Hub
from tests.system.upgrade.copies import AS_RAILS_DOES, contents, copy_schema
from tests.system.upgrade.schema import differences
from tidings.admin.schema import migrate


def test_a_copy_of_a_releases_schema_becomes_a_fresh_hub(old_hub, database_url):
    old_hub.add_provider("mail", "smtp", {"host": "127.0.0.1", "port": 1, "from": "a@example.com"})
    with closing(Hub(database_url)) as hub:
        fresh = contents(hub)
        hub.rows("DROP SCHEMA tidings, tidings_private, tidings_pgmq CASCADE")
        copy_schema(old_hub.url, database_url, *AS_RAILS_DOES)
        migrate(database_url)
        # Without its privileges, nothing shows that the release installed this pgmq, so it stays.
        assert hub.rows("SELECT FROM pg_tables WHERE tablename ~ '^[qa]_tidings_'") == []
        hub.rows("DROP SCHEMA IF EXISTS pgmq CASCADE")
        assert differences(contents(hub), fresh) == {}
    assert migrate(database_url) == []
