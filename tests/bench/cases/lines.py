"""What a turn of the waiting lines costs beside many apps or URLs that cannot move."""

import time

from tests.bench.rig import Figure
from tests.support.lines import add_apps, wait_on_quota, wait_on_urls

FEW, MANY = 200, 2000


def turn_seconds(hub):
    hub.rows("VACUUM ANALYZE")
    times = []
    for _ in range(30):
        began = time.perf_counter()
        hub.tick("tick_15_advance_lines")
        times.append(time.perf_counter() - began)
    return min(times)


def measure(rig):
    for who, make_wait in [("apps on a quota", wait_on_quota), ("paused URLs", wait_on_urls)]:
        with rig.shop() as hub:
            add_apps(hub, 1)
            make_wait(hub, FEW)
            few = turn_seconds(hub)
            make_wait(hub, MANY)
            many = turn_seconds(hub)
        yield Figure(
            f"A turn of the lines beside {MANY:,} {who} against {FEW}",
            f"{many * 1000:.2f} ms and {few * 1000:.2f} ms",
            many / few,
            at_most=2,
        )
