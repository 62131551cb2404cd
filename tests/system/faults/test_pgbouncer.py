"""The end-to-end tests again, and mixed traffic, with every connection pooled by transaction."""

import pytest

from tests.pipeline.send.test_end_to_end import *  # noqa: F403
from tests.support.hub import START, Hub
from tests.support.pgbouncer import needs_pgbouncer
from tests.system.faults.scenario import IS_FULL

pytestmark = needs_pgbouncer


class PooledHub(Hub):
    def connect(self, **options):
        return super().connect(prepare_threshold=None, **options)


@pytest.fixture
def hub(pooled, database_url):
    hub = PooledHub(pooled(database_url))
    hub.set_time(START)
    yield hub
    hub.close()


@pytest.fixture
def login(login, pooled):
    return lambda *roles: pooled(login(*roles))


@pytest.mark.skipif(not IS_FULL, reason="only in the full form")
def test_mixed_traffic_shares_three_server_connections(pooled, scenario):
    scenario.callers.url = pooled(scenario.hub.url)
    scenario.start_workers(2, scenario.callers.url)
    with scenario.callers.running(4):
        scenario.wait_for_more(5000)
    assert scenario.callers.errors == []
    scenario.finish()
    scenario.audit()
