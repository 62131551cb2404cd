"""Provider adapters: those in this package, and those that other packages register."""

import inspect
import logging
import pkgutil
from collections.abc import Iterator, Mapping
from functools import cache
from importlib import import_module
from importlib.metadata import entry_points
from types import MappingProxyType

from tidings.providers import adapters
from tidings.providers.base import Adapter

ENTRY_POINT_GROUP = "tidings.adapters"

logger = logging.getLogger(__name__)


@cache
def adapter_classes() -> Mapping[str, type[Adapter]]:
    """Every provider type by name. A plug-in cannot replace a type that already exists."""
    classes = {adapter.type: adapter for adapter in _built_in()}
    for entry in entry_points(group=ENTRY_POINT_GROUP):
        # One broken plug-in must not stop mail from going out through the others.
        try:
            adapter = entry.load()
            if not _is_adapter(adapter):
                raise TypeError("it is not a concrete Adapter with a type and a channel")
            if classes.setdefault(adapter.type, adapter) is not adapter:
                raise TypeError(f"the type {adapter.type!r} already exists")
        except Exception as error:
            logger.error("The adapter %s was not loaded: %s", entry.value, error)
    return MappingProxyType(dict(sorted(classes.items())))


def _built_in() -> Iterator[type[Adapter]]:
    for module in pkgutil.iter_modules(adapters.__path__, f"{adapters.__name__}."):
        yield from filter(_is_adapter, vars(import_module(module.name)).values())


def _is_adapter(value: object) -> bool:
    return (
        inspect.isclass(value)
        and issubclass(value, Adapter)
        and not inspect.isabstract(value)
        and hasattr(value, "type")
        and hasattr(value, "channel")
    )
