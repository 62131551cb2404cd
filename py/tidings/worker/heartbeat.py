"""Tells the database that this worker is alive, and which providers it can serve."""

import logging
import secrets
import socket
from contextlib import suppress

import psycopg
from psycopg.types.json import Jsonb

from tidings import credentials
from tidings.accounts import UnequippedError, open_account
from tidings.version import VERSION
from tidings.worker.database import Database
from tidings.worker.ticker import Ticker

log = logging.getLogger(__name__)

EVERY_SECONDS = 5.0


class Heartbeat:
    def __init__(self, database: Database, ticker: Ticker) -> None:
        # Not the process id, which is the same in every container.
        self.name = f"{socket.gethostname()}-{secrets.token_hex(3)}"
        self._ticker = ticker
        self._database = database
        self._announced: tuple[dict[str, str], dict[str, str]] | None = None

    async def beat(self) -> bool:
        channels, lacks = await self._survey()
        if (channels, lacks) != self._announced:
            self._announced = channels, lacks
            served = [f"{channel} ({provider})" for provider, channel in channels.items()]
            log.info("serving %s", ", ".join([*served, "inbox", "rss"]))
            for provider, why in lacks.items():
                log.error("cannot serve provider %s: %s", provider, why)
        await self._database.call(
            "SELECT tidings.heartbeat(%s, %s, %s, %s, %s, %s)",
            self.name,
            VERSION,
            credentials.key_ids(),
            list(channels),
            Jsonb(lacks),
            sorted(self._ticker.failing_steps),
        )
        return False

    async def sign_off(self) -> None:
        with suppress(psycopg.Error):
            await self._database.call("SELECT tidings.sign_off(%s)", self.name)

    async def _survey(self) -> tuple[dict[str, str], dict[str, str]]:
        """The channel of each provider that it can serve, and why it cannot serve the rest."""
        channels, lacks = {}, {}
        for name, channel, provider_type, settings in await self._database.call(
            "SELECT * FROM tidings.provider_accounts()"
        ):
            try:
                open_account(provider_type, settings)
            except UnequippedError as error:
                lacks[name] = str(error)
            else:
                channels[name] = channel
        return channels, lacks
