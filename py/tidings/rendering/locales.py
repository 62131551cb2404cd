"""Money, numbers and times as the recipient writes them."""

import datetime as dt
import decimal
from collections.abc import Callable
from contextvars import ContextVar
from functools import lru_cache
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from babel import Locale, UnknownLocaleError, dates, numbers

from tidings.rendering.limits import MAX_DIGITS, TemplateError, spend
from tidings.rendering.values import NUMBERS, as_text, bounded_number

# The locale and the time zone of whoever the message is for.
current_reader: ContextVar[tuple[str | None, str]] = ContextVar("current_reader")

_STEPS = 50
_MAX_PATTERN = 64
_MAX_TAG = 35
_ARITHMETIC = decimal.Context(prec=3 * MAX_DIGITS, rounding=decimal.ROUND_HALF_UP)


def subtags(tag: str | None) -> list[str]:
    return (tag or "")[:_MAX_TAG].replace("_", "-").lower().split("-")


@lru_cache(maxsize=512)
def _locale(tag: str | None) -> Locale:
    tags = subtags(tag)
    while tags:
        try:
            return Locale.parse("_".join(tags))
        except (UnknownLocaleError, ValueError):
            tags.pop()
    return Locale("en")


@lru_cache(maxsize=1024)
def _zone(name: str) -> dt.tzinfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return dt.UTC


def _amount(value: Any, places: int | None) -> decimal.Decimal:
    try:
        amount = decimal.Decimal(as_text(value))
        bounded_number(amount)
    except decimal.InvalidOperation:
        raise TemplateError("money and number need a number, such as 1234.5") from None
    if places is None:
        return amount.quantize(decimal.Decimal("1e-20")).normalize()
    if not 0 <= places <= 20:
        raise TemplateError("the number of decimal places must be from 0 to 20")
    return amount.quantize(decimal.Decimal(1).scaleb(-places))


def number(value: Any, places: int | None = None) -> str:
    spend(_STEPS)
    locale = _locale(current_reader.get()[0])
    with decimal.localcontext(_ARITHMETIC):
        amount = _amount(value, places)
        pattern = locale.decimal_formats[None].pattern.partition(".")[0]
        pattern += "." + "0" * places if places else ""
        return numbers.format_decimal(amount, pattern, locale, decimal_quantization=False)


def money(value: Any, currency: Any = None) -> str:
    code = as_text(currency).upper()
    if not code:
        return number(value, 2)
    if not (len(code) == 3 and code.isalpha()):
        raise TemplateError("money needs a three-letter currency code, such as EUR")
    spend(_STEPS)
    with decimal.localcontext(_ARITHMETIC):
        amount = _amount(value, None)
        return numbers.format_currency(amount, code, locale=_locale(current_reader.get()[0]))


def _moment(value: Any, zone: dt.tzinfo) -> dt.datetime:
    if isinstance(value, NUMBERS):
        return dt.datetime.fromtimestamp(float(value), zone)
    text = as_text(value).strip()
    try:
        moment = dt.datetime.fromisoformat(f"2000-01-01T{text}" if text[2:3] == ":" else text)
    except ValueError:
        raise TemplateError("a date must be ISO 8601, such as 2030-01-31T09:00:00Z") from None
    # Without an offset it names a day or a wall-clock time, which no zone may shift.
    return moment.astimezone(zone) if moment.tzinfo else moment.replace(tzinfo=zone)


def _calendar_filter(spell: Callable[..., str], default: str) -> Callable[..., str]:
    def apply(value: Any, format: str = default) -> str:
        if len(format) > _MAX_PATTERN or "%" in format:
            raise TemplateError("a date format is short, medium, long, full or like 'd MMM y'")
        spend(_STEPS + 4 * len(format))
        tag, zone = current_reader.get()
        moment, locale = _moment(value, _zone(zone)), _locale(tag)
        is_style = format in ("short", "medium", "long", "full")
        text = (spell if is_style else dates.format_datetime)(moment, format, locale=locale)
        # The narrow space before AM and PM would halve what fits in an SMS.
        return text.replace("\u202f", " ")

    return apply


def _date_and_time(moment: dt.datetime, style: str, locale: Locale) -> str:
    """Seconds are noise in a message, so `medium` leaves them out."""
    clock = dates.format_time(moment, "short" if style == "medium" else style, locale=locale)
    pattern = str(dates.get_datetime_format(style, locale)).replace("'", "")  # type: ignore[arg-type]
    return pattern.format(clock, dates.format_date(moment, style, locale))


FILTERS: dict[str, Callable[..., str]] = {
    "money": money,
    "number": number,
    "date": _calendar_filter(dates.format_date, "medium"),
    "time": _calendar_filter(dates.format_time, "short"),
    "datetime": _calendar_filter(_date_and_time, "medium"),
}
