"""Calls the stages that can run an app's filter or last check. Ends overdue calls and views."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from time import monotonic
from typing import Literal, LiteralString

import psycopg

from tidings.worker.database import Calls, Database, Row, describe

log = logging.getLogger(__name__)

# No call is overdue sooner than this after its statement began.
BRIEF_SECONDS = 0.15
LOOK_EVERY_SECONDS = 0.025
# Without a statement of its own to watch, a worker looks for the calls of one that died.
IDLE_SECONDS = 2.0
MOST_TRIES = 5

# The right to signal a backend is its login's, and not that of a role which the login has set.
_SIGNAL = (
    "SELECT set_config('role', 'none', true),"
    " CASE WHEN must_terminate THEN pg_terminate_backend(pid) ELSE pg_cancel_backend(pid) END"
    " FROM tidings.overdue_calls()"
)

_watchdog: ContextVar["Watchdog | None"] = ContextVar("watchdog", default=None)


class Watchdog:
    def __init__(self, database: Database) -> None:
        self.is_watching = False
        self._database = database
        self._needs: set[str] = set()
        self._long_statements = 0
        self._woken = asyncio.Event()
        self._problem: str | None = None

    def watch_this_task(self) -> None:
        """And the tasks that it starts from now on."""
        _watchdog.set(self)

    async def set_needed(self, what: Literal["functions", "views"], is_needed: bool) -> None:
        """It connects only once the hub has a function or a view, and looks only while it has."""
        if not is_needed:
            self._needs.discard(what)
        elif what not in self._needs:
            await self._database.open()
            self._needs.add(what)
            self._woken.set()
        self.is_watching &= "functions" in self._needs

    async def run_forever(self) -> None:
        while True:
            self._woken.clear()
            if self._needs:
                await self._look()
            hurried = LOOK_EVERY_SECONDS if self.is_watching else BRIEF_SECONDS
            with suppress(TimeoutError):
                async with asyncio.timeout(hurried if self._long_statements else IDLE_SECONDS):
                    await self._woken.wait()

    @contextmanager
    def watching(self, after: float) -> Iterator[None]:
        """Looks often, once the statement within has run for `after` seconds."""
        is_long = False

        def hurry() -> None:
            nonlocal is_long
            is_long = True
            self._long_statements += 1
            self._woken.set()

        timer = asyncio.get_running_loop().call_later(after, hurry)
        try:
            yield
        finally:
            timer.cancel()
            self._long_statements -= is_long

    async def _look(self) -> None:
        try:
            await self._database.call(_SIGNAL)
        except psycopg.Error as error:
            if describe(error) != self._problem:
                log.warning("could not look for filters that hang: %s", describe(error))
            self.is_watching, self._problem = False, describe(error)
        else:
            self.is_watching, self._problem = "functions" in self._needs, None


async def call_with_filters(database: Calls, query: LiteralString, *arguments: object) -> list[Row]:
    """Outside a worker, the stage waits for every function, as it does for any other caller."""
    watchdog = _watchdog.get()
    if not watchdog:
        return await database.call(query, *arguments)
    allowing = "SET LOCAL tidings.function_calls = %s; " + query
    for _ in range(MOST_TRIES):
        if not watchdog.is_watching:
            break
        began = monotonic()
        try:
            with watchdog.watching(after=BRIEF_SECONDS):
                return await database.call(allowing, "brief", *arguments)
        except (psycopg.errors.AdminShutdown, psycopg.errors.QueryCanceled):
            # If a watchdog did that, the app is now known to be slow, and the stage can go on.
            if monotonic() - began < BRIEF_SECONDS:
                raise
    return await database.call(allowing, "none", *arguments)
