"""Exceptions and arbitrary values as data that the hub can always store and render.

JSON and HTML write a character in at most six bytes, so these limits keep an alarm under 256 KB.
"""

import dataclasses
import re
import socket
import traceback
from collections.abc import Mapping
from datetime import date, time
from decimal import Decimal
from enum import Enum
from itertools import islice
from typing import Any

TRACEBACK_LINES = 50
MESSAGE_CHARACTERS = 2_000
TRACEBACK_CHARACTERS = 8_000
DATA_CHARACTERS = 20_000
MOST_KEYS = 50
DEEPEST = 8

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_CUT = "…"


def text_of(value: object, most: int = MESSAGE_CHARACTERS) -> str:
    try:
        text = str(value)
    except Exception:
        text = f"<unprintable {type(value).__name__}>"
    return _UNSTORABLE.sub("\ufffd", text if len(text) <= most else text[: most - 1] + _CUT)


def alarm_data(
    exception: BaseException, data: Mapping[str, Any] | None = None, lines: int = TRACEBACK_LINES
) -> dict[str, Any]:
    """It holds no time or process id, so that the hub can fold and throttle repeats."""
    return {
        "exception": text_of(type(exception).__qualname__, 200),
        "message": text_of(exception),
        "traceback": _traceback(exception, lines),
        "host": host(),
    } | fitted(data or {})


def host() -> str:
    return text_of(socket.gethostname(), 200)


def fitted(data: Mapping[str, Any]) -> dict[str, Any]:
    """Each key has its own share of the budget, so a large value cannot push out a required key."""
    entries = list(islice(data.items(), MOST_KEYS))
    share = DATA_CHARACTERS // max(len(entries), 1)
    return {text_of(key, 100): _Budget(share).fit(value) for key, value in entries}


def _traceback(exception: BaseException, most_lines: int) -> str:
    """The last lines, where the failure is. A long message does not push out the frames."""
    if most_lines < 1:
        return ""
    try:
        entries = traceback.format_exception(exception)
    except Exception:
        entries = traceback.format_tb(exception.__traceback__)
    lines = [line for entry in entries for line in text_of(entry, 1000).splitlines()[:6]]
    if len(lines) > most_lines:
        lines = lines[-most_lines:]
        lines[0] = _CUT if most_lines > 1 else lines[0]
    text = "\n".join(lines)
    return text if len(text) <= TRACEBACK_CHARACTERS else _CUT + text[1 - TRACEBACK_CHARACTERS :]


class _Budget:
    """Copies a value until its characters are used up."""

    def __init__(self, characters: int) -> None:
        self._left = characters

    def fit(self, value: Any, depth: int = 0) -> Any:
        self._left -= 4
        try:
            return self._copy(value, depth)
        except Exception:
            return self._text(f"<unreadable {type(value).__name__}>")

    def _copy(self, value: Any, depth: int) -> Any:
        if isinstance(value, Enum):
            value = value.value
        if value is None or isinstance(value, bool) or _is_modest_number(value):
            self._left -= len(str(value))
            return value
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            value = {f.name: getattr(value, f.name) for f in dataclasses.fields(value) if f.repr}
        if not isinstance(value, Mapping | list | tuple | set | frozenset):
            return self._text(value.isoformat() if isinstance(value, date | time) else value)
        if depth >= DEEPEST:
            return _CUT
        if isinstance(value, Mapping):
            members: dict[str, Any] = {}
            for key, member in value.items():
                if self._left <= 0:
                    return members | {_CUT: _CUT}
                name = self._text(key)
                members[name] = self.fit(member, depth + 1)
            return members
        items: list[Any] = []
        for member in value:
            if self._left <= 0:
                return [*items, _CUT]
            items.append(self.fit(member, depth + 1))
        return items

    def _text(self, value: object) -> str:
        text = text_of(value, max(self._left, 1))
        self._left -= len(text)
        return text


def _is_modest_number(value: Any) -> bool:
    """PostgreSQL writes out every digit of 1e300, and JSON has no NaN. Those go as text."""
    if type(value) is int:
        return abs(value) < 2**63
    if type(value) not in (float, Decimal):
        return False
    number = Decimal(str(value))
    return number.is_finite() and abs(number.adjusted()) < 20 and len(str(number)) < 60
