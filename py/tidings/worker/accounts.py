"""One adapter for each provider, made from its stored settings."""

import asyncio

from tidings.errors import UserError
from tidings.providers.accounts import make_adapter
from tidings.providers.base import Adapter
from tidings.worker.database import Database

# Longer than any call that may still be using a replaced adapter.
RETIREMENT_SECONDS = 900


class Accounts:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._current: dict[int, tuple[int, Adapter]] = {}
        self._retiring: set[asyncio.Task[None]] = set()
        self._loading = asyncio.Lock()

    async def adapter(self, provider_id: int, revision: int) -> Adapter:
        if self._is_stale(provider_id, revision):
            async with self._loading:
                if self._is_stale(provider_id, revision):
                    await self._load(provider_id, revision)
        return self._current[provider_id][1]

    async def close(self) -> None:
        for task in self._retiring:
            task.cancel()
        closing = [adapter.close() for _, adapter in self._current.values()]
        await asyncio.gather(*closing, *self._retiring, return_exceptions=True)

    def _is_stale(self, provider_id: int, revision: int) -> bool:
        return provider_id not in self._current or self._current[provider_id][0] < revision

    async def _load(self, provider_id: int, revision: int) -> None:
        rows = await self._database.call(
            "SELECT type, settings FROM tidings.provider_account(%s)", provider_id
        )
        if not rows:
            raise UserError("the provider has been deleted")
        adapter = make_adapter(*rows[0])
        if replaced := self._current.get(provider_id):
            task = asyncio.create_task(_retire(replaced[1]))
            self._retiring.add(task)
            task.add_done_callback(self._retiring.discard)
        self._current[provider_id] = (revision, adapter)


async def _retire(adapter: Adapter) -> None:
    try:
        await asyncio.sleep(RETIREMENT_SECONDS)
    finally:
        await adapter.close()
