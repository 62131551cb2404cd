"""Makes an adapter from a provider's stored settings, and contains the errors that it raises."""

import logging
from collections.abc import Awaitable, Mapping
from typing import Any, TypeVar

from tidings.errors import UserError
from tidings.providers import adapter_classes
from tidings.providers.base import Adapter, Outcome, Verdict
from tidings.signing import credentials

log = logging.getLogger(__name__)

Settings = Mapping[str, Any]
Result = TypeVar("Result")


class UnequippedError(UserError):
    """This process lacks an adapter, a variable or a key. Another may have it."""


def open_account(provider_type: str, settings: Settings) -> tuple[type[Adapter], dict[str, Any]]:
    """The adapter's class, and its settings with credentials in the clear."""
    adapter_class = adapter_classes().get(provider_type)
    if adapter_class is None:
        raise UnequippedError(f'no adapter of type "{provider_type}" is installed here')
    sealed = {setting.name for setting in adapter_class.settings if setting.credential}
    try:
        return adapter_class, {
            name: credentials.reveal(value) if name in sealed else value
            for name, value in settings.items()
        }
    except UserError as error:
        raise UnequippedError(str(error)) from None


def make_adapter(provider_type: str, settings: Settings) -> Adapter:
    """Raises UserError if this process cannot use the provider."""
    adapter_class, config = open_account(provider_type, settings)
    try:
        return adapter_class(config)
    except ValueError as error:
        raise UserError(str(error)) from None


async def guarded(adapter: Adapter, call: Awaitable[Result]) -> Result | Outcome:
    try:
        return await call
    except Exception as error:
        # Only the class is recorded: the text of a stray error may hold a credential.
        problem = f"the {adapter.type} adapter raised {type(error).__name__}"
        log.error("%s", problem)
        return Outcome(Verdict.CONFIGURATION, problem, unknown=True)
