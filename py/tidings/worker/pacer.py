"""Keeps messages that wait for a provider's rate moving between ticks."""

from tidings.worker.database import Database
from tidings.worker.poller import Poller


def pacer(database: Database) -> Poller:
    async def turn() -> bool:
        [(is_busy,)] = await database.call("SELECT tidings.pace()")
        return bool(is_busy)

    return Poller("pace the providers' rates", turn, 0.05, 1.0)
