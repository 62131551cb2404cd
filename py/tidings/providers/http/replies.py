"""Reading a provider's reply, whatever shape it turns out to have."""

from collections.abc import Awaitable, Iterable, Mapping
from typing import Any

from tidings.providers.base import Outcome, Verdict
from tidings.providers.http import CallFailedError, HttpAdapter, Reply
from tidings.providers.text import safe_detail


class ErrorCodes:
    """A provider's documented codes. For any other, the HTTP status decides."""

    def __init__(self, codes: Mapping[Verdict, Iterable[str | int]]) -> None:
        self._verdicts = {str(code): verdict for verdict in codes for code in codes[verdict]}

    def failure(self, reply: Reply, code: object, text: object = None) -> Outcome:
        if not isinstance(code, str | int):
            return reply.failure()
        family = str(code).partition(".")[0] + ".*"
        verdict = self._verdicts.get(str(code)) or self._verdicts.get(family)
        return reply.failure(verdict, f"{code}: {text}" if text else str(code))


def dig(value: Any, *path: str | int) -> Any:
    """What lies at `path` in parsed JSON, or None."""
    try:
        for step in path:
            value = value[step]
    except (LookupError, TypeError):
        return None
    return value


def accepted(message_id: object = None) -> Outcome:
    known = isinstance(message_id, str | int)
    return Outcome(Verdict.OK, provider_message_id=str(message_id) if known else None)


async def outcome_of(adapter: HttpAdapter, call: Awaitable[Outcome]) -> Outcome:
    """Finishes a call other than a send or a probe as they are: no exception, no credential."""
    try:
        outcome = await call
    except CallFailedError as failed:
        outcome = failed.outcome
    outcome.detail = outcome.detail and safe_detail(outcome.detail, adapter.secrets())
    return outcome
