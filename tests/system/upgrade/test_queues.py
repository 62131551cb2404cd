"""Version 0.1.0 kept its queues in the schema pgmq, which is the database's to use."""

import pytest

from tests.db.install.conftest import run
from tidings.admin.schema import migrate

pytestmark = pytest.mark.parametrize("release", ["1171a27"])


@pytest.mark.parametrize("pgmq", ["ours", "shared", "dropped"])
def test_queued_work_moves_and_pgmq_stays_only_if_something_else_uses_it(old_hub, pgmq):
    hub = old_hub
    hub.set_app("shop")
    hub.set_category("shop", "news", "operational", ["email", "inbox"])
    hub.set_event_type("shop", "update", "news")
    hub.set_contact("shop", "ana", "email", "ana@example.com")
    hub.add_provider("mail", "smtp", {"host": "127.0.0.1", "port": 1, "from": "a@example.com"})
    planned = hub.send("shop", "update", ["ana"])
    hub.plan()
    pending = hub.send("shop", "update", ["ana"])
    if pgmq == "shared":
        hub.rows("SELECT pgmq.create('theirs'); SELECT pgmq.send('theirs', '1')")
    elif pgmq == "dropped":  # as DROP EXTENSION leaves it
        functions = hub.value(
            "SELECT string_agg(oid::regprocedure::text, ', ') FROM pg_proc"
            " WHERE pronamespace = 'pgmq'::regnamespace"
        )
        hub.rows(f"DROP FUNCTION {functions}; DROP TABLE pgmq.meta CASCADE")

    migrate(hub.url)
    assert hub.check_books() == []
    assert [job.event_id for job in hub.pretend()] == [planned, pending]
    assert sorted(text.job["event_id"] for text in hub.claim_texts()) == [planned, pending]
    if pgmq == "shared":
        query = "SELECT queue_name, message FROM pgmq.meta, pgmq.read('theirs', 0, 9)"
        assert run(hub.url, query) == [("theirs", 1)]
    elif pgmq == "dropped":
        assert hub.rows("SELECT FROM pg_tables WHERE tablename ~ '^[qa]_tidings_'") == []
    else:
        assert hub.value("SELECT to_regnamespace('pgmq')") is None
