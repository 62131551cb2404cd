"""Ties an event type to a template that the provider has approved."""

from collections.abc import Mapping
from typing import Any

from tidings.providers.base import Message, Outcome, Setting, Verdict
from tidings.providers.http import CallFailedError
from tidings.providers.payloads.content import as_text

NAMED_BINDINGS = Setting(
    "bindings",
    "For each event type: {template: its id, variables: {template variable: data key}}",
    kind="object",
)
POSITIONAL_BINDINGS = Setting(
    "bindings",
    "For each event type: {template: its id, variables: [data keys, in the template's order]}",
    kind="object",
)


def check_bindings(config: Mapping[str, Any], shape: type[dict[str, str] | list[str]]) -> None:
    for event_type, binding in (config.get("bindings") or {}).items():
        where = f"bindings.{event_type}"
        if not isinstance(binding, dict) or not binding.get("template"):
            raise ValueError(f"{where} needs a template")
        if unknown := sorted(binding.keys() - {"template", "variables"}):
            raise ValueError(f"{where} takes template and variables, not {', '.join(unknown)}")
        variables = binding.get("variables") or shape()
        keys = variables.values() if isinstance(variables, dict) else variables
        if not isinstance(variables, shape) or not all(isinstance(key, str) for key in keys):
            form = "a list of data keys" if shape is list else "a map from variables to data keys"
            raise ValueError(f"{where}.variables must be {form}")


def named_variables(message: Message) -> tuple[str, dict[str, str]]:
    """The template's id, and the value of each of its variables."""
    template, variables = _binding(message)
    return template, {name: as_text(message.data.get(variables[name])) for name in variables}


def positional_variables(message: Message) -> tuple[str, list[str]]:
    template, variables = _binding(message)
    return template, [as_text(message.data.get(key)) for key in variables]


def _binding(message: Message) -> tuple[str, Any]:
    if not message.binding:
        detail = f"bindings has no template for the event type {message.type}"
        raise CallFailedError(Outcome(Verdict.CONFIGURATION, detail))
    return str(message.binding["template"]), message.binding.get("variables") or ()
