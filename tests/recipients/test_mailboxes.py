"""The limit on confirmations to one mailbox, whoever asks and however it is spelled."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from tests.support.hub import Hub


@pytest.fixture
def starts(shop):
    """Whether a binding starts, each time for a new recipient."""
    shop.set_public_url("https://hub.example")
    serial = itertools.count()

    def start(address, app="shop", channel="email", hub=shop):
        try:
            hub.start_binding(app, f"new{next(serial)}", channel, address)
        except psycopg.Error as error:
            assert error.sqlstate == "TD040" and "confirmations" in str(error)
            return False
        return True

    return start


def test_the_spellings_of_a_mailbox_share_five_confirmations_an_hour(shop, starts):
    for address in ("a.nn@gmail.com", "Ann+1@gmail.com", "ann+2+3@GMail.com", "ann@googlemail.com"):
        assert starts(address)
    shop.advance(minutes=30)
    assert [starts("ann@gmail.com"), starts("A.N.N+x@gmail.com")] == [True, False]
    assert starts("anna@gmail.com") and starts("ann@example.com")
    assert shop.value("SELECT count(*) FROM tidings.event") == 7
    shop.advance(minutes=30)
    shop.tick()
    assert [starts("ann@gmail.com") for _ in range(5)] == [True] * 4 + [False]

    assert [starts(f"b.o+{n}@example.com") for n in range(6)] == [True] * 5 + [False]
    assert starts("bo@example.com")  # elsewhere a dot makes another mailbox
    assert [starts("+447700900123", channel="sms") for _ in range(6)] == [True] * 5 + [False]
    shop.advance(hours=-2)  # the clock had been fast
    assert starts("b.o@example.com")


def test_each_app_has_its_own_five_within_the_hubs_twenty(shop, starts):
    started = []
    for app in ("a", "b", "c", "d", "e"):
        shop.set_app(app)
        started.append(sum(starts("ann@example.com", app) for _ in range(6)))
    assert started == [5, 5, 5, 5, 0]


def test_racing_bindings_are_all_counted(shop, starts):
    assert starts("ann@example.com")
    hubs = [Hub(shop.url) for _ in range(8)]
    with ThreadPoolExecutor(len(hubs)) as pool:
        assert sum(pool.map(lambda hub: starts("ann@example.com", hub=hub), hubs)) == 4
    for hub in hubs:
        hub.close()
