"""Text operations that could grow without bound, each paid for before it runs."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from string import Formatter
from typing import Any

from tidings.rendering.limits import TemplateError, bounded_width, reserve, spend
from tidings.rendering.values import MASK, NUMBERS, Fragment, as_text, is_missing

_PERCENT_FIELD = re.compile(r"%(?:\(([^()]*)\))?([-#+ .\d]*)(.?)", re.DOTALL)
_TAG = re.compile(r"</?[A-Za-z!][^<>]*>")


def replace(text: str, old: Any, new: Any, count: int = -1) -> str:
    old, new = as_text(old), as_text(new)
    found = text.count(old) if count < 0 else min(count, text.count(old))
    reserve(len(text) + found * (len(new) - len(old)))
    return text.replace(old, new, count)


def stripping(strip: Callable[[str, str | None], str]) -> Callable[..., str]:
    def stripped(text: str, chars: str | None = None) -> str:
        if chars is None and isinstance(text, Fragment):
            return Fragment(strip(text.fenced, None))
        bounded_width(len(chars or ""))
        return strip(text, chars)

    return stripped


def padding(pad: Callable[..., str]) -> Callable[..., str]:
    return lambda text, width=80, *fill: pad(text, bounded_width(width), *fill)


def indent(text: str, width: int = 4, first: bool = False) -> str:
    margin = " " * bounded_width(width)
    return (margin if first else "") + replace(text, "\n", "\n" + margin)


def strip_tags(text: str) -> str:
    return " ".join(_TAG.sub("", text).split())


def _plain(value: Any) -> Any:
    if isinstance(value, Decimal):
        return int(value) if value == value.to_integral_value() else float(value)
    return None if is_missing(value) else as_text(value)


def to_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=_plain)


def _field(value: Any, spec: str, apply: Callable[[Any], str]) -> str:
    """One field of a format string."""
    for digits in re.findall(r"\d+", spec):
        bounded_width(int(digits))
    spend(4)
    if is_missing(value):
        return ""
    if value == MASK:
        return MASK
    is_number = isinstance(value, NUMBERS) and not isinstance(value, bool)
    text = apply(value if is_number else as_text(value))
    reserve(len(text))
    return text


def percent_format(pattern: str, /, *args: Any, **named: Any) -> str:
    remaining = list(reversed(args))

    def fill(match: re.Match[str]) -> str:
        name, spec, kind = match.groups()
        if kind == "%":
            return kind
        if not kind or kind not in "sdifFeEgGxXo":
            raise TemplateError(f"%{kind} is not a supported format")
        if name is None and not remaining:
            raise TemplateError("the format has more fields than values")
        value = remaining.pop() if name is None else named.get(name)
        return _field(value, spec, lambda plain: f"%{spec}{kind}" % plain)

    return _PERCENT_FIELD.sub(fill, pattern)


class _BraceFormatter(Formatter):
    def get_field(self, field_name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        # Python's own lookup would follow attributes out of the sandbox.
        value = args[int(field_name)] if field_name.isdigit() else kwargs.get(field_name)
        return value, field_name

    def convert_field(self, value: Any, conversion: str | None) -> Any:
        return as_text(value) if conversion else value

    def format_field(self, value: Any, format_spec: str) -> str:
        return _field(value, format_spec, lambda plain: format(plain, format_spec))


def brace_format(pattern: str, /, *args: Any, **named: Any) -> str:
    return _BraceFormatter().vformat(pattern, args, named)
