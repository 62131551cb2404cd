"""The wording of the preference centre and the unsubscribe page, one file a language."""

from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Any

import yaml

from tidings.rendering.locales import subtags


@cache
def words(lang: str) -> dict[str, Any]:
    return dict(yaml.safe_load((files(__package__) / "locales" / f"{lang}.yaml").read_bytes()))


def in_language(wording: str | Mapping[str, str] | None, lang: str) -> str | None:
    """An app's own text, which it may have given by language."""
    if not isinstance(wording, Mapping):
        return wording
    by_language = {subtags(tag)[0]: text for tag, text in wording.items()}
    return by_language.get(lang) or by_language.get("en") or next(iter(wording.values()))


def title_of(name: str, title: str | Mapping[str, str] | None, lang: str) -> str:
    return in_language(title, lang) or name[0].upper() + name[1:].replace("_", " ")
