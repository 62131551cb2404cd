"""Reads the views of watches and campaigns, so that a slow one holds up only its own app's."""

from tidings.worker.app_turns import AppTurns
from tidings.worker.database import Database
from tidings.worker.filter_time import Watchdog

AUDIENCE_TIMEOUT = "10s"

_WATCHED = "SET LOCAL tidings.function_calls = 'view'; SET LOCAL statement_timeout = %s; "


def watcher(database: Database, side: Database, watchdog: Watchdog) -> AppTurns:
    async def find() -> list[str]:
        [(apps,)] = await database.call("SELECT tidings.apps_with_views()")
        await watchdog.set_needed("views", apps is not None)
        return list(apps or ())

    async def read(app: str) -> bool:
        return await read_audience(side, app) | await scan_next(side, app)

    return AppTurns("read views", find, read, 0.5, 1.5)


async def read_audience(database: Database, app: str | None = None) -> bool:
    [(found,)] = await database.call(
        _WATCHED + "SELECT tidings.read_campaign_views(%s)", AUDIENCE_TIMEOUT, app
    )
    return bool(found)


async def scan_next(database: Database, app: str | None = None) -> bool:
    claimed = await database.call("SELECT * FROM tidings.claim_watch(%s)", app)
    for watch, timeout_ms in claimed:
        await database.call(_WATCHED + "SELECT tidings.scan_watch(%s)", timeout_ms, watch)
    return bool(claimed)
