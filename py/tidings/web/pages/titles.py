"""A category's title and description, which its app may have given in several languages."""

from collections.abc import Mapping

from tidings.rendering.locales import subtags


def in_language(wording: str | Mapping[str, str] | None, lang: str) -> str | None:
    """An app's own text, which it may have given by language."""
    if not isinstance(wording, Mapping):
        return wording
    by_language = {subtags(tag)[0]: text for tag, text in wording.items()}
    return by_language.get(lang) or by_language.get("en") or next(iter(wording.values()))


def title_of(name: str, title: str | Mapping[str, str] | None, lang: str) -> str:
    return in_language(title, lang) or name[0].upper() + name[1:].replace("_", " ")
