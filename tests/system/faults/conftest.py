from contextlib import closing

import pytest

from tidings.admin.schema import migrate
from tidings.dev.cluster import Cluster

pytest.register_assert_rewrite("tests.system.faults.scenario")

from tests.system.faults.scenario import IS_FULL, Scenario  # noqa: E402


@pytest.fixture
def scenario(database_url, tmp_path, record_property):
    yield from _scenario(database_url, tmp_path, record_property)


@pytest.fixture
def own_server():
    """A server that no other test uses, with an empty database."""
    with Cluster.temporary({} if IS_FULL else {"fsync": "off"}) as server:
        yield server


@pytest.fixture
def own_scenario(own_server, tmp_path, record_property):
    migrate(own_server.url())
    yield from _scenario(own_server.url(), tmp_path, record_property)


def _scenario(url, folder, record_property):
    with closing(Scenario(url, folder)) as scenario:
        yield scenario
        record_property("counts", scenario.counts)


def pytest_terminal_summary(terminalreporter):
    if not IS_FULL:
        return
    terminalreporter.section("counts")
    for report in sorted(terminalreporter.getreports(""), key=lambda report: report.nodeid):
        if counts := dict(report.user_properties).get("counts"):
            figures = ", ".join(f"{name} {count:,}" for name, count in counts.items())
            terminalreporter.line(f"{report.nodeid.partition('::')[2]}\n    {figures}")
