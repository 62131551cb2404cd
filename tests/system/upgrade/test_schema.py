"""An upgraded hub cannot be told from a fresh install."""

from contextlib import closing

from tests.support.hub import Hub
from tests.system.upgrade.schema import definitions, differences, seeded_rows
from tidings.admin.schema import migrate

# Each change, with a word from the name under which the comparison must report it.
PLANTED = {
    "ALTER TABLE tidings_private.app ADD planted text": "Name: app;",
    "CREATE FUNCTION tidings_private.left_over() RETURNS int RETURN 1": "left_over",
    "ALTER FUNCTION tidings.reasons SET work_mem = '1MB'": "Name: reasons()",
    "COMMENT ON VIEW tidings.event_log IS 'Planted.'": "VIEW event_log; Type: COMMENT",
    "GRANT SELECT ON tidings.audit_log TO tidings_inbox": "TABLE audit_log; Type: ACL",
    "ALTER TABLE tidings.event DISABLE TRIGGER USER": "Type: TRIGGER",
    "CREATE INDEX planted_index ON tidings_pgmq.q_plan (vt)": "planted_index",
    "UPDATE tidings_private.reason SET meaning = 'Planted.' WHERE name = 'muted'": "row of reason",
}


def contents(hub):
    return definitions(hub) | seeded_rows(hub)


def test_an_upgraded_hub_equals_a_fresh_one_until_a_difference_is_planted(old_hub, database_url):
    with closing(Hub(database_url)) as fresh_hub:
        fresh = contents(fresh_hub)
    migrate(old_hub.url)
    assert differences(contents(old_hub), fresh) == {}
    assert migrate(old_hub.url) == []

    for change in PLANTED:
        old_hub.rows(change)
    found = differences(contents(old_hub), fresh)
    assert [word for word in PLANTED.values() if not any(word in name for name in found)] == []
