"""When an outbox next tries the hub."""

import random
import time

FIRST_PAUSE = 0.5
LONGEST_PAUSE = 30.0
AT_ONCE = 0.0


class Backoff:
    def __init__(self) -> None:
        self.hub_is_away = False
        self._pause = FIRST_PAUSE
        self._next_try = self._next_retry = AT_ONCE
        self._was_inconclusive = self._has_new_event = False

    def due_at(self, has_stuck_events: bool) -> float:
        if self._was_inconclusive and self._has_new_event:
            return AT_ONCE  # it can tell whose fault the failure was
        return min(self._next_try, self._next_retry) if has_stuck_events else self._next_try

    def note_new_event(self) -> None:
        self._has_new_event = True

    def try_at_once(self) -> None:
        self._next_try, self._pause = AT_ONCE, FIRST_PAUSE

    def retry_stuck_at_once(self) -> None:
        self._next_retry = AT_ONCE

    def begin_try(self) -> bool:
        """Returns whether stuck events have their turn in this one."""
        self._was_inconclusive = self._has_new_event = False
        if is_their_turn := time.monotonic() >= self._next_retry:
            self._next_retry = time.monotonic() + LONGEST_PAUSE
        return is_their_turn

    def succeeded(self) -> None:
        """The next try is for what another process may leave in the spool."""
        self.hub_is_away, self._pause = False, FIRST_PAUSE
        self._next_try = time.monotonic() + LONGEST_PAUSE

    def failed(self, inconclusive: bool) -> None:
        self.hub_is_away, self._was_inconclusive = True, inconclusive
        self._next_try = time.monotonic() + self._pause * random.uniform(0.5, 1)
        self._pause = min(self._pause * 2, LONGEST_PAUSE)
