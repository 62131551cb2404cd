"""Lays out series for the SVG that `charts.html` draws, in a box of 100 by 100."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from math import floor, log10

Values = Sequence[float | None]


@dataclass(frozen=True)
class Column:
    x: float
    width: float
    title: str
    bars: list[tuple[str, float, float]]  # series, y and height


@dataclass(frozen=True)
class Chart:
    ticks: list[str]  # from the top
    labels: list[str]
    columns: list[Column]
    line: str = ""  # a path, for one series drawn as a line
    dots: str = ""  # a path for its points that have no neighbour


def stacked(
    labels: Sequence[str], series: Mapping[str, Values], write: Callable[[float], str]
) -> Chart:
    stacks = [dict(zip(series, each, strict=True)) for each in zip(*series.values(), strict=True)]
    top = _round_up(max(2, *(sum(filter(None, stack.values())) for stack in stacks)))
    width = 100 / len(labels)
    columns = []
    for place, (label, stack) in enumerate(zip(labels, stacks, strict=True)):
        bars, y = [], 100.0
        for name, value in stack.items():
            if value:
                height = max(100 * value / top, 0.8)  # one failure among thousands must show
                y -= height
                bars.append((name, round(y, 2), round(height, 2)))
        counts = ", ".join(f"{write(value or 0)} {name}" for name, value in stack.items())
        columns.append(Column(place * width, width, f"{label}: {counts}", bars))
    return Chart([write(top), write(top / 2), "0"], _some(labels, 5), columns)


def line(
    labels: Sequence[str],
    values: Values,
    write: Callable[[float], str],
    least: float,
    units: Values = (),
) -> Chart:
    """`least` is the smallest top of the scale, so that noise does not look like trouble."""
    peak = max(least, *(value or 0 for value in values))
    unit = max((unit for unit in units if unit and unit <= peak), default=1)
    top = unit * _round_up(peak / unit)
    width = 100 / len(labels)
    columns, path, dots = [], "", ""
    for place, (label, value) in enumerate(zip(labels, values, strict=True)):
        if value is not None:
            is_joined = place > 0 and values[place - 1] is not None
            point = f"{(place + 0.5) * width:.2f} {100 - 100 * value / top:.2f}"
            path += f"L{point}" if is_joined else f"M{point}"
            if not is_joined and (place + 1 == len(values) or values[place + 1] is None):
                dots += f"M{point}h0"
            columns.append(Column(place * width, width, f"{label}: {write(value)}", []))
    return Chart([write(top), write(top / 2), "0"], _some(labels, 2), columns, path, dots)


def _round_up(value: float) -> float:
    power: float = 10 ** floor(log10(value))
    return next(step * power for step in (1, 2, 4, 6, 8, 10) if step * power >= value)


def _some(labels: Sequence[str], count: int) -> list[str]:
    return [labels[round(place * (len(labels) - 1) / (count - 1))] for place in range(count)]
