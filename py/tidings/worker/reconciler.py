"""Asks Telegram and WeChat about the contacts that the database hands out, and reports back."""

import logging

from tidings.errors import UserError
from tidings.providers.adapters.telegram import Telegram
from tidings.providers.adapters.wechat import WeChat
from tidings.providers.base import Verdict
from tidings.worker.accounts import Accounts
from tidings.worker.database import Database

log = logging.getLogger(__name__)


class Reconciler:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._accounts = Accounts(database)

    async def turn(self) -> bool:
        """One probe at a time, to leave the providers' rate limits to real messages."""
        probes = await self._database.call("SELECT * FROM tidings.claim_contact_probes()")
        for contact_id, address, provider_id, revision, claimed_at in probes:
            verdict = await self._probe(provider_id, revision, address)
            await self._database.call(
                "SELECT tidings.report_contact_probe(%s, %s, %s)",
                contact_id,
                claimed_at,
                verdict.value,
            )
        return bool(probes)

    async def close(self) -> None:
        await self._accounts.close()

    async def _probe(self, provider_id: int, revision: int, address: str) -> Verdict:
        try:
            adapter = await self._accounts.adapter(provider_id, revision)
        except UserError as error:
            log.warning("could not probe a contact: %s", error)
            return Verdict.CONFIGURATION
        assert isinstance(adapter, Telegram | WeChat)
        return (await adapter.check_contact(address)).verdict
