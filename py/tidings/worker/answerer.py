"""Asks slow filters and last checks outside the stages."""

from collections.abc import Callable

from tidings.worker.app_turns import AppTurns
from tidings.worker.database import Database
from tidings.worker.filter_time import Watchdog

FULL_SECONDS = 4.0


def answerer(
    database: Database, side: Database, watchdog: Watchdog, on_answer: Callable[[], None]
) -> AppTurns:
    async def find() -> list[str]:
        [(apps,)] = await database.call("SELECT tidings.apps_with_questions()")
        await watchdog.set_needed("functions", apps is not None)
        turns.longest = 5.0 if apps is None else 1.0  # most hubs have no function
        return list(apps or ())

    async def answer(app: str) -> bool:
        with watchdog.watching(after=FULL_SECONDS):
            [(has_answered,)] = await side.call(
                "SET LOCAL statement_timeout = %s; SELECT tidings.answer_question(%s)",
                round(FULL_SECONDS * 1000),
                app,
            )
        if has_answered:
            on_answer()
        return bool(has_answered)

    turns = AppTurns("ask slow functions", find, answer, 0.05, 1.0)
    return turns
