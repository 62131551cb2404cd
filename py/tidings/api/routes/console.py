"""The operators' console."""

from tidings.console import console

BLUEPRINTS = [console]
