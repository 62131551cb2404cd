"""Version 0.1.0 kept its queues in the schema pgmq, which is the database's to use."""

import pytest

from tests.db.install.conftest import run
from tidings.admin.schema import migrate

pytestmark = pytest.mark.parametrize("release", ["1171a27"])


@pytest.mark.parametrize("is_shared", [False, True])
def test_queued_work_moves_and_pgmq_stays_only_if_something_else_uses_it(old_hub, is_shared):
    hub = old_hub
    hub.set_app("shop")
    hub.set_category("shop", "news", "operational", ["email", "inbox"])
    hub.set_event_type("shop", "update", "news")
    hub.set_contact("shop", "ana", "email", "ana@example.com")
    hub.add_provider("mail", "smtp", {"host": "127.0.0.1", "port": 1, "from": "a@example.com"})
    planned = hub.send("shop", "update", ["ana"])
    hub.plan()
    pending = hub.send("shop", "update", ["ana"])
    if is_shared:
        hub.rows("SELECT pgmq.create('theirs'); SELECT pgmq.send('theirs', '1')")

    migrate(hub.url)
    assert hub.check_books() == []
    assert [job.event_id for job in hub.pretend()] == [planned, pending]
    assert sorted(text.job["event_id"] for text in hub.claim_texts()) == [planned, pending]
    if is_shared:
        query = "SELECT queue_name, message FROM pgmq.meta, pgmq.read('theirs', 0, 9)"
        assert run(hub.url, query) == [("theirs", 1)]
    else:
        assert hub.value("SELECT to_regnamespace('pgmq')") is None
