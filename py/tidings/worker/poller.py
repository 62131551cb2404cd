"""A loop that polls quickly after work and slowly when idle, and that can be woken."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress

import psycopg

from tidings.worker.database import describe

log = logging.getLogger(__name__)


class Poller:
    """`turn` returns true if it found work."""

    def __init__(
        self, name: str, turn: Callable[[], Awaitable[bool]], shortest: float, longest: float
    ) -> None:
        self._name = name
        self._turn = turn
        self._shortest = shortest
        self.longest = longest
        self._woken = asyncio.Event()
        self._awaiting_turn: list[asyncio.Event] = []
        self.busy_turns = 0
        self.has_failed = False
        self._is_stopped = False

    async def take_turn(self) -> None:
        """Returns after a turn that began after this call."""
        self._awaiting_turn.append(is_over := asyncio.Event())
        self.wake()
        await is_over.wait()

    def wake(self) -> None:
        self._woken.set()

    def stop(self) -> None:
        """After the turn in progress."""
        self._is_stopped = True
        self.wake()

    def wake_soon(self) -> None:
        """After the work at hand has had the cores and the connections to itself."""
        asyncio.get_running_loop().call_later(0.02, self._woken.set)

    async def run_forever(self) -> None:
        pause = self._shortest
        last_problem = None
        while not self._is_stopped:
            self._woken.clear()
            awaiting, self._awaiting_turn = self._awaiting_turn, []
            try:
                found_work = await self._turn()
            except psycopg.Error as error:
                if describe(error) != last_problem:
                    log.warning("could not %s, and will try again: %s", self._name, describe(error))
                self.has_failed = True
                found_work, last_problem = False, describe(error)
            else:
                last_problem = None
            self.busy_turns += found_work
            for is_over in awaiting:
                is_over.set()
            pause = self._shortest if found_work else min(pause * 2, self.longest)
            with suppress(TimeoutError):
                async with asyncio.timeout(pause):
                    await self._woken.wait()
