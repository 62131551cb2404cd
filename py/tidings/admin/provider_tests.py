"""Test sends and probes. They run in the calling process, and use no quota and no breaker."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from datetime import UTC, datetime, timedelta
from secrets import token_hex
from time import monotonic
from typing import Any

from tidings.admin.addresses import normalised
from tidings.errors import UserError
from tidings.providers.accounts import guarded, make_adapter
from tidings.providers.base import Adapter, Message, Outcome, Verdict
from tidings.rendering.values import storable

# Runs a SQL function in a transaction of its own, so that none is open during the call.
Call = Callable[[str, Mapping[str, Any]], Any]
Use = Callable[[Adapter], Awaitable[Outcome | None]]

# A person is waiting, so even SMTP does not get its ten minutes.
LONGEST_SECONDS = 25.0
STAND_IN = "123456"


def send_test(
    call: Call,
    provider: str,
    address: str | None = None,
    event_type: str | None = None,
    data: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    if isinstance(address, str) and (listed := call("providers", {"provider": provider})):
        address = normalised(listed[0]["channel"], address)
    plan = call("begin_test_send", {"provider": provider, "address": address, "type": event_type})
    if "reason" in plan:
        return {"result": "discarded", "reason": plan["reason"]}
    return _try(
        call,
        provider,
        lambda adapter: adapter.send(_test_message(adapter, provider, plan, data or {})),
        plan["address"],
    )


def probe(call: Call, provider: str) -> dict[str, Any]:
    return _try(call, provider, lambda adapter: adapter.probe(), None)


def _try(call: Call, provider: str, use: Use, address: str | None) -> dict[str, Any]:
    account = call("sealed_account", {"provider": provider})
    started = monotonic()
    outcome = asyncio.run(_with_adapter(account, use))
    if outcome is None:
        detail = f"{account['type']} has no check that sends nothing; make a test send"
        return {"result": "unsupported", "detail": detail}
    measured = {
        "outcome_unknown": outcome.unknown,
        "duration_ms": int((monotonic() - started) * 1000),
    }
    described: dict[str, Any] = call(
        "describe_outcome",
        {
            "provider": provider,
            "verdict": outcome.verdict.value,
            "detail": outcome.detail and storable(outcome.detail),
            "address": address,
        },
    )
    return described | measured


async def _with_adapter(account: Mapping[str, Any], use: Use) -> Outcome | None:
    try:
        adapter = make_adapter(account["type"], account["settings"])
    except UserError as error:
        return Outcome(Verdict.CONFIGURATION, str(error))
    try:
        return await guarded(adapter, use(adapter))
    finally:
        await adapter.close()


def _test_message(
    adapter: Adapter, provider: str, plan: Mapping[str, Any], data: Mapping[str, Any]
) -> Message:
    event_type = plan["type"] or "test"
    binding = adapter.config.get("bindings", {}).get(event_type) if adapter.template_bound else None
    variables = (binding or {}).get("variables") or ()
    keys = variables.values() if isinstance(variables, dict) else variables
    now = datetime.now(UTC)
    return Message(
        id=f"test_{token_hex(12)}",
        address=plan["address"] or "",
        subject="Test from Tidings",
        body=f"The provider {provider} can reach you.",
        app="tidings",
        type=event_type,
        recipient="test",
        created_at=now,
        expires_at=now + timedelta(minutes=15),
        timeout=min(float(plan["timeout"]), LONGEST_SECONDS),
        data={**dict.fromkeys(keys, STAND_IN), **data},
        binding=binding,
    )
