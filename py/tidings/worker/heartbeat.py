"""Tells the database that this worker is alive, and which providers it can serve."""

import logging
import secrets
import socket
from contextlib import suppress

import psycopg
from psycopg.types.json import Jsonb

from tidings.providers.accounts import UnequippedError, open_account
from tidings.signing import credentials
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
        self._judged: dict[tuple[int, int], str | None] = {}  # by provider and revision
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
        channels, lacks, judged = {}, {}, {}
        for provider_id, revision, name, channel in await self._database.call(
            "SELECT id, revision, name, channel FROM tidings.provider_account()"
        ):
            key = provider_id, revision
            judged[key] = self._judged[key] if key in self._judged else await self._lack(key[0])
            if lack := judged[key]:
                lacks[name] = lack
            else:
                channels[name] = channel
        self._judged = judged
        return channels, lacks

    async def _lack(self, provider_id: int) -> str | None:
        """A process keeps its keys, variables and adapters, so this holds until the next edit."""
        for provider_type, settings in await self._database.call(
            "SELECT type, settings FROM tidings.provider_account(%s)", provider_id
        ):
            try:
                open_account(provider_type, settings)
            except UnequippedError as error:
                return str(error)
        return None
