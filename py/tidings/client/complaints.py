"""How the background helpers tell of their own trouble: a warning, and never an exception."""

import logging
import time
from contextlib import suppress

LOGGER = "tidings.client"
QUIET_SECONDS = 60


class Complaints:
    """Each kind is logged at most once a minute, so that trouble does not flood the log."""

    def __init__(self) -> None:
        self._quiet_until: dict[str, float] = {}

    def log(self, kind: str, detail: object) -> None:
        if time.monotonic() >= self._quiet_until.get(kind, 0):
            self._quiet_until[kind] = time.monotonic() + QUIET_SECONDS
            with suppress(Exception):  # the application's filters and handlers can raise
                logging.getLogger(LOGGER).warning("%s: %s", kind, detail)
