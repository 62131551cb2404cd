"""A short-lived token that many sends share."""

import asyncio
from collections.abc import Awaitable, Callable
from time import monotonic

from tidings.providers.base import Outcome, Verdict
from tidings.providers.http import CallFailedError, Reply

_RENEW_EARLY = 120  # seconds


class AccessToken:
    """`fetch(deadline)` gives a reply with `access_token` and `expires_in`, or raises."""

    def __init__(self, fetch: Callable[[float], Awaitable[Reply]]) -> None:
        self.value: str | None = None
        self._fetch = fetch
        self._renew_at = 0.0
        self._fetching = asyncio.Lock()

    async def get(self, deadline: float) -> str:
        try:
            async with asyncio.timeout(deadline - monotonic()):
                await self._fetching.acquire()
        except TimeoutError:
            raise CallFailedError(Outcome(Verdict.TIMEOUT, "no access token in time")) from None
        try:
            if self.value is None or monotonic() >= self._renew_at:
                self.value, lifetime = _grant(await self._fetch(deadline))
                self._renew_at = monotonic() + lifetime - _RENEW_EARLY
            return self.value
        finally:
            self._fetching.release()

    def reject(self, token: str) -> None:
        """The provider turned this token down, so the next call fetches another."""
        if token == self.value:
            self._renew_at = 0.0


def _grant(reply: Reply) -> tuple[str, int]:
    match reply.json():
        case {"access_token": str(token), "expires_in": int(lifetime)} if token:
            return token, lifetime
    raise CallFailedError(Outcome(Verdict.REFUSED, "the reply held no access token"))
