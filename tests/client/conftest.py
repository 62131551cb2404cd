import pytest
from psycopg.conninfo import conninfo_to_dict

from tests.support.http_server import LocalServer, Response
from tidings.client import Client, Reporter, backoff, http


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(http, "FIRST_PAUSE", 0)
    monkeypatch.setattr(backoff, "FIRST_PAUSE", 0.01)


@pytest.fixture
def shop(shop):
    shop.set_event_type("shop", "failure", "news", recipients=["bob"])
    return shop


@pytest.fixture
def token(shop, api):
    scopes = ["trigger", "query", "config", "contacts"]
    return api.sql("create_token", app="shop", scopes=scopes)["token"]


@pytest.fixture
def client(live_server, token):
    return Client("shop", live_server, token)


@pytest.fixture
def producer_url(shop, login):
    """A login that may send for the shop and write its orders, and nothing else."""
    url = login("tidings_producer")
    shop.grant_producer("shop", conninfo_to_dict(url)["user"])
    shop.rows("CREATE TABLE public.orders (id int); GRANT ALL ON public.orders TO PUBLIC")
    return url


@pytest.fixture
def stored(shop):
    """`stored(column)` of every event so far."""
    return lambda column: [
        value for (value,) in shop.rows(f"SELECT {column} FROM tidings.event ORDER BY id")
    ]


class Door(LocalServer):
    """Takes batches as the hub does, for tests that are about the sender alone."""

    def __init__(self):
        super().__init__(self._answer)
        self.events = []
        self.is_open = True
        self.client = Client("shop", self.url, "token")

    @property
    def data(self):
        return [event.get("data") for event in self.events]

    def _answer(self, request):
        if not self.is_open:
            return Response(503)
        batch = request.json()["events"]
        self.events += batch
        return Response(202, {"items": [{"id": 1}] * len(batch)})


@pytest.fixture
def door():
    with Door() as door:
        yield door


@pytest.fixture
def reporter(door):
    with Reporter(door.client) as reporter:
        yield reporter


@pytest.fixture
def reported(reporter, door):
    """`reported()` gives the events that `reporter` has sent, once it has sent all."""

    def events():
        assert reporter.flush(30)
        return door.events

    return events
