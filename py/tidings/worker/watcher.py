"""Scans watches, in a loop of its own, so that a slow view holds up no tick."""

from tidings.worker.database import Database
from tidings.worker.pacing import Poller


def watcher(database: Database) -> Poller:
    return Poller("scan a watch", lambda: scan_next(database), 0.01, 1.0)


async def scan_next(database: Database) -> bool:
    claimed = await database.call("SELECT * FROM tidings.claim_watch()")
    for watch, timeout_ms in claimed:
        await database.call(
            "SET LOCAL statement_timeout = %s; SELECT tidings.scan_watch(%s)", timeout_ms, watch
        )
    return bool(claimed)
