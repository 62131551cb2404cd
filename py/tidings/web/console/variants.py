"""A template's document, taken apart by locale and channel."""

from collections.abc import Mapping
from difflib import unified_diff
from typing import Any, NamedTuple

Document = Mapping[str, Any]

PARTS = ("subject", "body", "html")


class Variant(NamedTuple):
    locale: str = ""
    channel: str = ""

    @property
    def label(self) -> str:
        return " \N{MIDDLE DOT} ".join(filter(None, self)) or "Default"

    @property
    def path(self) -> list[str]:
        pairs = zip(("locales", "channels"), self, strict=True)
        return [key for pair in pairs if pair[1] for key in pair]


def listed(document: Document) -> list[Variant]:
    return [
        Variant(locale, channel)
        for locale, inner in [("", document), *(document.get("locales") or {}).items()]
        for channel in ["", *(inner.get("channels") or {})]
    ]


def parts_of(document: Document, variant: Variant) -> dict[str, str]:
    for key in variant.path:
        document = document.get(key) or {}
    return {part: document.get(part) or "" for part in PARTS}


def with_parts(
    document: Document, variant: Variant, parts: Mapping[str, str | None]
) -> dict[str, Any]:
    """A copy in which the variant has these parts. What that leaves empty is left out."""

    def put(inner: Document, path: list[str]) -> dict[str, Any]:
        changes = {path[0]: put(inner.get(path[0]) or {}, path[1:])} if path else parts
        return {k: v for k, v in {**inner, **changes}.items() if v or k not in changes}

    return put(document, variant.path)


def differences(old: Document, new: Document) -> dict[str, list[str]]:
    """For each part that differs, lines that start with -, +, a space or, for a gap, @."""
    changed = {}
    for variant in dict.fromkeys(listed(old) + listed(new)):
        before, after = parts_of(old, variant), parts_of(new, variant)
        for part in PARTS:
            lines = list(unified_diff(before[part].splitlines(), after[part].splitlines()))
            if lines:
                changed[f"{variant.label}: {part}"] = lines[3:]  # without the heading
    return changed
