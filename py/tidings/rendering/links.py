"""Builds a link's address from the author's text and the data."""

import re
from collections.abc import Sequence
from urllib.parse import quote

from tidings.rendering.limits import reserve
from tidings.rendering.skeleton import HOLE, Slot
from tidings.rendering.values import Encoded

_SCHEME = re.compile(r"([^:/?#]*):(//)?")
_PLAIN_SCHEMES = frozenset(("http", "https", "mailto", "tel", "sms", "cid"))
_APP_SCHEME = re.compile(r"(?!javascript$|vbscript$|data$|file$|blob$)[a-z][a-z0-9+.-]*")
_URL_PUNCTUATION = "%/:?#[]@!$&'()*+,;="


def is_safe(url: str) -> bool:
    """A web, mail or phone address, a relative one, or an app's own `scheme://`."""
    match = _SCHEME.match(url)
    if not match:
        return True
    scheme = match[1].lower()
    return scheme in _PLAIN_SCHEMES or bool(match[2] and _APP_SCHEME.fullmatch(scheme))


def _encode(value: str, before: str) -> str:
    if isinstance(value, Encoded):
        return value
    if "?" in before or "#" in before:
        return quote(value, "")
    if not before or (value.startswith("/") and not before.endswith("/")):
        return quote(value.strip(), _URL_PUNCTUATION)
    return quote(value, "/@+:")


def address(skeleton: str) -> Slot:
    """A slot that gives the address, or nothing if following it could run code."""
    start, *rest = HOLE.split(skeleton.strip())
    holes = [(int(number), text) for number, text in zip(rest[::2], rest[1::2], strict=True)]

    def fill(values: Sequence[str]) -> str:
        url = start
        for number, text in holes:
            url += _encode(values[number], url) + text
            reserve(len(url))  # an address that is then dropped adds nothing to the output
        return url if is_safe(url) else ""

    return fill
