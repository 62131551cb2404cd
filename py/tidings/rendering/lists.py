"""List filters that allow for missing values, at a cost in step with their input."""

from collections.abc import Callable
from typing import Any

from jinja2 import Environment, pass_environment
from jinja2.filters import FILTERS as JINJA_FILTERS

from tidings.rendering.limits import bounded_width, spend
from tidings.rendering.values import alike, as_number, as_text, is_missing, join

Function = Callable[..., Any]


def _column(environment: Environment, items: Any, attribute: Any) -> list[Any]:
    for key in () if attribute is None else as_text(attribute).split("."):
        spend(1)
        items = [environment.getitem(item, int(key) if key.isdigit() else key) for item in items]
    return [item for item in items if not is_missing(item)]


@pass_environment
def _join(environment: Environment, items: Any, d: Any = "", attribute: Any = None) -> str:
    return join(_column(environment, items, attribute), d)


@pass_environment
def _sum(environment: Environment, items: Any, attribute: Any = None, start: Any = 0) -> Any:
    return sum(alike(*map(as_number, [start, *_column(environment, items, attribute)])))


@pass_environment
def _unique(
    environment: Environment, items: Any, case_sensitive: bool = False, attribute: Any = None
) -> list[Any]:
    """Keyed by text, since numbers can be chosen to share one hash."""
    firsts: dict[str, Any] = {}
    for item in items:
        key = as_text(_column(environment, [item], attribute))
        firsts.setdefault(key if case_sensitive else key.lower(), item)
    return list(firsts.values())


@pass_environment
def _groupby(environment: Environment, items: Any, attribute: Any, default: Any = "") -> Any:
    spend(len(items) * len(as_text(default)))  # every item that lacks the attribute copies it
    return JINJA_FILTERS["groupby"](environment, items, attribute, default)


def _by_presence(environment: Environment, items: Any, attribute: Any) -> tuple[Any, Any]:
    """The items that can be put in order, and those with a gap where their key should be."""
    paths = [None] if attribute is None else as_text(attribute).split(",")
    whole: list[Any] = []
    lacking: list[Any] = []
    for item in items:
        has_keys = all(_column(environment, [item], path) for path in paths)
        (whole if has_keys else lacking).append(item)
    return whole, lacking


@pass_environment
def _sort(
    environment: Environment,
    items: Any,
    reverse: bool = False,
    case_sensitive: bool = False,
    attribute: Any = None,
) -> Any:
    whole, lacking = _by_presence(environment, items, attribute)
    return JINJA_FILTERS["sort"](environment, whole, reverse, case_sensitive, attribute) + lacking


def _extreme(name: str) -> Function:
    @pass_environment
    def pick(
        environment: Environment, items: Any, case_sensitive: bool = False, attribute: Any = None
    ) -> Any:
        whole, _ = _by_presence(environment, items, attribute)
        return JINJA_FILTERS[name](environment, whole, case_sensitive, attribute)

    return pick


def _batch(items: Any, linecount: int, fill_with: Any = None) -> Any:
    return JINJA_FILTERS["batch"](items, bounded_width(linecount), fill_with)


FILTERS: dict[str, Function] = {
    **{name: JINJA_FILTERS[name] for name in ("dictsort", "items", "list", "map", "reverse")},
    **{name: JINJA_FILTERS[name] for name in ("reject", "rejectattr", "select", "selectattr")},
    "batch": _batch,
    "groupby": _groupby,
    "join": _join,
    "max": _extreme("max"),
    "min": _extreme("min"),
    "sort": _sort,
    "sum": _sum,
    "unique": _unique,
}
