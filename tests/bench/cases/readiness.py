"""The public probes in a hub with many apps and providers, and with ten times as many."""

import statistics
import time
from contextlib import contextmanager

from tests.bench.rig import Figure
from tests.support.routing import add_mail
from tidings.signing import credentials
from tidings.web.app import create_app

APPS, PROVIDERS = 200, 50


@contextmanager
def server(rig, scale):
    """Each provider serves apps of its own, which is the costliest way to share them."""
    with rig.shop() as hub:
        apps = [f"app{n}" for n in range(APPS * scale)]
        with hub.connection.transaction():
            for app in apps:
                hub.set_app(app)
                hub.set_category(app, "orders", "transactional", ["email"])
            for n in range(PROVIDERS * scale):
                add_mail(hub, f"mail{n}", apps=apps[n :: PROVIDERS * scale])
        hub.rows("VACUUM ANALYZE")
        web = create_app(hub.url)
        with web.extensions["pool"]:
            yield hub, web.test_client()


def milliseconds(hub, client, path):
    hub.heartbeat("bench", "1.0.0", credentials.key_ids())
    hub.tick()
    times = []
    for _ in range(15):
        began = time.perf_counter()
        reply = client.get(path)
        times.append(time.perf_counter() - began)
        assert reply.json == {"status": "up", "causes": []}, reply.json
    return statistics.median(times) * 1000


def measure(rig):
    with server(rig, 1) as small, server(rig, 10) as large:
        for path, most in (("/readyz", 1.5), ("/healthz", 10)):
            before, after = rig.medians(
                lambda path=path: milliseconds(*small, path),
                lambda path=path: milliseconds(*large, path),
            )
            yield Figure(
                f"{path} with ten times {APPS} apps and {PROVIDERS} providers",
                f"{after:.1f} ms and {before:.1f} ms",
                after / before,
                at_most=most,
            )
