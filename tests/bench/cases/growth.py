"""Costs at one and at ten times the size. None may grow faster than what it has to show or do."""

import time
from contextlib import closing

from tests.bench.rig import Figure
from tests.support import growth
from tests.support.hub import START
from tidings.web.app import create_app

CODES, OLD_ROWS, CHAINS, APPS = 1000, 20_000, 500, 200
MAIL = {"host": "127.0.0.1", "port": 1, "from": "shop@example.com"}


def timed(work, *arguments):
    began = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - began


def planning_seconds(rig, old_rows):
    with rig.shop() as hub:
        hub.add_provider("mail", "smtp", MAIL)
        growth.add_codes(hub)
        growth.add_old_codes(hub, old_rows)
        hub.rows("VACUUM ANALYZE")
        hub.plan_all()
        growth.send_codes(hub, CODES)
        seconds = timed(hub.plan_all)
        assert hub.value(growth.UNSETTLED) == CODES
        return seconds


def climbs_a_second(rig, chains):
    with rig.shop() as hub:
        hub.set_time(START)
        growth.start_escalations(hub, chains)
        seconds = timed(growth.climb, hub)
        assert hub.value("SELECT count(*) FROM tidings.escalation_log WHERE step = 2") == chains
        return chains / seconds


def page_seconds(rig, hub, client):
    def show(page):
        assert client.get(f"/console{page}").status_code == 200, page

    hub.rows("VACUUM ANALYZE")
    pages = growth.CONSOLE_PAGES
    return rig.medians(*(lambda page=page: timed(show, page) for page in pages))


def codes(rig):
    few, many = rig.medians(
        lambda: planning_seconds(rig, OLD_ROWS), lambda: planning_seconds(rig, 10 * OLD_ROWS)
    )
    yield Figure(
        f"Planning {CODES:,} codes beside {10 * OLD_ROWS:,} rows of one mask, against {OLD_ROWS:,}",
        f"{many:.2f} and {few:.2f} s",
        many / few,
        at_most=2,
    )


def escalations(rig):
    few, many = rig.medians(
        lambda: climbs_a_second(rig, CHAINS), lambda: climbs_a_second(rig, 10 * CHAINS)
    )
    yield Figure(
        f"Climbing with {10 * CHAINS:,} escalations due, against {CHAINS:,}",
        f"{many:,.0f} and {few:,.0f} a second",
        many / few,
        at_least=0.5,
    )


def console(rig):
    with rig.shop() as hub:
        hub.add_provider("mail", "smtp", MAIL)
        app = create_app(hub.url)
        with closing(app.extensions["pool"]):
            client = growth.signed_in(hub, app)
            growth.add_apps(hub, 1, APPS)
            few = page_seconds(rig, hub, client)
            for first in range(APPS, 10 * APPS, APPS):
                growth.add_apps(hub, first + 1, first + APPS)
            many = page_seconds(rig, hub, client)
    for page, small, large in zip(growth.CONSOLE_PAGES, few, many, strict=True):
        yield Figure(
            f"Console page {page} with {10 * APPS:,} apps, against {APPS}",
            f"{large * 1000:,.0f} and {small * 1000:,.0f} ms",
            large / small,
            at_most=15,
        )


def measure(rig):
    for part in (codes, escalations, console):
        yield from part(rig)
