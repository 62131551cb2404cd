import importlib
from pathlib import Path

import pytest

from tests.support.hub import Hub
from tests.support.paths import ROOT
from tests.support.releases import RELEASES, release_tree
from tests.system.upgrade.installation import Installation

for path in sorted(Path(__file__).parent.glob("stories/*.py")):
    module = f"tests.system.upgrade.stories.{path.stem}"
    pytest.register_assert_rewrite(module)
    importlib.import_module(module)


@pytest.fixture(params=RELEASES)
def release(request):
    return request.param


@pytest.fixture
def old(release, empty_database_url):
    """The release's code. It asks for the database so that its processes end before that goes."""
    with Installation(release_tree(release)) as installation:
        yield installation


@pytest.fixture
def today(empty_database_url):
    with Installation(ROOT) as installation:
        yield installation


@pytest.fixture
def old_hub(old, empty_database_url):
    """An empty hub that the release installed, as its owner."""
    old.command(empty_database_url, "migrate")
    hub = Hub(empty_database_url)
    yield hub
    hub.close()


@pytest.fixture
def old_login(login, old_hub):
    """`old_login(role)` is the URL of `old_hub` for a new login in that role."""
    database = old_hub.value("SELECT current_database()")
    return lambda role: f"{login(role).rpartition('/')[0]}/{database}"
