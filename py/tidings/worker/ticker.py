"""Runs the database's tick, and remembers which of its steps keep failing."""

import logging

from tidings.worker.database import Database

log = logging.getLogger(__name__)


class Ticker:
    def __init__(self, database: Database) -> None:
        self.failing_steps: set[str] = set()  # those that failed in the same way twice running
        self._database = database
        self._problems: dict[str, str] = {}

    async def tick(self) -> bool:
        """One round of all steps. True if more is due."""
        has_more, problems, step = False, {}, ""
        while stopped := await self._database.call(
            "SET LOCAL statement_timeout = '30s'; SELECT * FROM tidings.tick_after(%s)", step
        ):
            [(step, step_has_more, problem)] = stopped
            has_more |= step_has_more
            if problem:
                problems[step] = problem

        self.failing_steps = {step for step, _ in problems.items() & self._problems.items()}
        for step in problems.keys() - self.failing_steps:
            log.warning("%s failed: %s", step, problems[step])
        self._problems = problems
        return has_more
