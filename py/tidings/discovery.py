"""Find what a package's modules declare, so that adding a module is enough to extend a door."""

import importlib
import pkgutil
from types import ModuleType
from typing import Any


def declared(package: ModuleType, name: str) -> list[Any]:
    """The items of the list `name` in every module of the package, in the order of their names."""
    modules = [
        importlib.import_module(f"{package.__name__}.{module.name}")
        for module in pkgutil.iter_modules(package.__path__)
    ]
    return [item for module in modules for item in getattr(module, name, ())]
