"""Reads the views of watches and campaigns in a loop of its own, so a slow one holds up no tick."""

from tidings.worker.database import Database
from tidings.worker.poller import Poller

AUDIENCE_TIMEOUT = "10s"


def watcher(database: Database) -> Poller:
    async def turn() -> bool:
        return await read_audience(database) | await scan_next(database)

    return Poller("read a view", turn, 0.01, 3.0)


async def read_audience(database: Database) -> bool:
    [(found,)] = await database.call(
        "SET LOCAL statement_timeout = %s; SELECT tidings.read_campaign_views()", AUDIENCE_TIMEOUT
    )
    return bool(found)


async def scan_next(database: Database) -> bool:
    claimed = await database.call("SELECT * FROM tidings.claim_watch()")
    for watch, timeout_ms in claimed:
        await database.call(
            "SET LOCAL statement_timeout = %s; SELECT tidings.scan_watch(%s)", timeout_ms, watch
        )
    return bool(claimed)
