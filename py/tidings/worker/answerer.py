"""Asks slow filters and last checks outside the stages, one call at a time for each app."""

import asyncio
import logging
from collections.abc import Callable

import psycopg

from tidings.worker.database import Database, describe
from tidings.worker.filter_time import Watchdog
from tidings.worker.poller import Poller

log = logging.getLogger(__name__)

AT_ONCE = 3
FULL_SECONDS = 4.0


class Answerer:
    def __init__(
        self, database: Database, side: Database, watchdog: Watchdog, on_answer: Callable[[], None]
    ) -> None:
        self._database = database
        self._side = side
        self._watchdog = watchdog
        self._on_answer = on_answer
        self._turns = asyncio.Semaphore(AT_ONCE)  # first come, first served, so apps take turns
        self._apps: set[str] = set()
        self._tasks = asyncio.TaskGroup()
        self._poller = Poller("look for slow filters", self._find_apps, 0.05, 1.0)

    def wake(self) -> None:
        self._poller.wake()

    async def run_forever(self) -> None:
        async with self._tasks:
            await self._poller.run_forever()

    async def _find_apps(self) -> bool:
        [(apps,)] = await self._database.call("SELECT tidings.apps_with_questions()")
        await self._watchdog.set_needed(apps is not None)
        for app in set(apps or ()) - self._apps:
            self._apps.add(app)
            self._tasks.create_task(self._answer_all(app))
        return bool(apps)

    async def _answer_all(self, app: str) -> None:
        try:
            while await self._answer(app):
                self._on_answer()
        except psycopg.Error as error:
            log.warning("could not ask the functions of app %s: %s", app, describe(error))
            # After the watchdog's doing, the next try only has to record the hang.
            await asyncio.sleep(0 if isinstance(error, psycopg.errors.AdminShutdown) else 1)
        finally:
            self._apps.remove(app)

    async def _answer(self, app: str) -> bool:
        async with self._turns:
            with self._watchdog.watching(after=FULL_SECONDS):
                [(has_answered,)] = await self._side.call(
                    "SET LOCAL statement_timeout = %s; SELECT tidings.answer_question(%s)",
                    round(FULL_SECONDS * 1000),
                    app,
                )
        return bool(has_answered)
