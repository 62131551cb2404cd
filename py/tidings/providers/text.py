"""Text on its way to a provider, and a provider's error text on its way back."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from urllib.parse import quote, quote_plus, unquote

from tidings.providers.base import Adapter

DETAIL_LIMIT = 500
_ELLIPSIS = "…"
_UNPRINTABLE = re.compile(r"[\s\x00-\x1f\x7f-\x9f\ud800-\udfff]+")
_UNIT_BYTES = {"utf-8": 1, "utf-16-le": 2, "utf-32-le": 4}


def shorten(text: str, limit: int, encoding: str = "utf-32-le", mark: str = _ELLIPSIS) -> str:
    """At most `limit` code units: characters by default, bytes for utf-8, or utf-16-le units."""
    encoded = text.encode(encoding)
    most_bytes = limit * _UNIT_BYTES[encoding]
    if len(encoded) <= most_bytes:
        return text
    return (
        encoded[: max(most_bytes - len(mark.encode(encoding)), 0)].decode(encoding, "ignore") + mark
    )


def one_line(text: str) -> str:
    return _UNPRINTABLE.sub(" ", text).strip()


def credentials_of(adapter: Adapter) -> list[str]:
    return [
        text.strip()
        for setting in adapter.settings
        if setting.credential
        for text in _strings(adapter.config.get(setting.name))
    ]


def url_secrets(url: str) -> list[str]:
    """A URL, and each segment of it that is long enough to be a token."""
    after_scheme = url.partition("://")[2]
    authority, _, rest = after_scheme.partition("/")
    segments = [segment for segment in re.split(r"[/?&=#]", rest) if len(segment) >= 8]
    password = authority.rpartition("@")[0].partition(":")[2]
    return [url, password, *segments, *map(unquote, segments)]


def safe_detail(text: str, secrets: Iterable[str | None]) -> str:
    """One short line without the secrets, which servers like to echo, sometimes escaped."""
    spellings = {
        spelling
        for secret in secrets
        if secret
        for spelling in (
            secret,
            quote(secret, safe=""),
            quote_plus(secret),
            json.dumps(secret)[1:-1],
            json.dumps(secret)[1:-1].replace("/", r"\/"),
        )
    }
    if spellings:
        longest_first = sorted(spellings, key=len, reverse=True)
        text = re.sub("|".join(map(re.escape, longest_first)), "[hidden]", text)
    return shorten(one_line(text), DETAIL_LIMIT)


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _strings(item)
