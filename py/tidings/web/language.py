"""The language in which to answer a recipient."""

from flask import request

from tidings.rendering.locales import subtags
from tidings.translations import DEFAULT_LANGUAGE, LANGUAGES


def language(locale: str | None = None) -> str:
    """The first translated one of `?lang=`, the recipient's locale and the browser's languages."""
    tags = [request.args.get("lang"), locale, *request.accept_languages.values()]
    wanted = (subtags(tag)[0] for tag in tags)
    return next((code for code in wanted if code in LANGUAGES), DEFAULT_LANGUAGE)
