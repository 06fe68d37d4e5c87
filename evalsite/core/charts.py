"""Line, interval and scatter charts, laid out here and drawn as SVG by `components/chart.html`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import ceil, floor, log10
from typing import Any

LEFT, RIGHT, TOP, BOTTOM = 52, 540, 22, 216  # the plot, inside the template's 560 by 260
MAX_MARK_LABEL_X = 485  # the centre of a 16-character label that ends at the right edge


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    low: float | None = None
    high: float | None = None
    title: str = ""  # shown on hover
    url: str = ""


@dataclass(frozen=True)
class Series:
    name: str
    points: Sequence[Point]
    line: bool = True  # joined by a line, with intervals as a band; else as whiskers
    dots: bool = True


@dataclass(frozen=True)
class Chart:
    title: str
    series: Sequence[Series]
    x_label: str = ""
    y_label: str = ""
    percent: bool = False  # y is a fraction
    x_ticks: Sequence[tuple[float, str]] = ()  # default: round numbers
    marks: Sequence[tuple[float, str]] = ()  # labelled vertical lines
    level: float | None = None  # a horizontal line to read against, such as 0

    def compute_layout(self) -> dict[str, Any]:
        points = [point for series in self.series for point in series.points]
        ys = [y for p in points for y in (p.y, p.low, p.high, self.level) if y is not None]
        xs = [p.x for p in points] + [x for x, _ in (*self.marks, *self.x_ticks)]
        x_ticks = self.x_ticks or [(x, f"{x:g}") for x in _compute_ticks(xs)]
        y_ticks = [(y, f"{y * 100:g}%" if self.percent else f"{y:g}") for y in _compute_ticks(ys)]
        scale_x = _create_scale(xs + [x for x, _ in x_ticks], LEFT + 14, RIGHT - 14)
        scale_y = _create_scale([y for y, _ in y_ticks], BOTTOM, TOP)
        return {
            "chart": self,
            "x_ticks": [(scale_x(x), label) for x, label in x_ticks],
            "y_ticks": [(scale_y(y), label) for y, label in y_ticks],
            "marks": [
                (scale_x(x), f"{min(float(scale_x(x)), MAX_MARK_LABEL_X):.1f}", label)
                for x, label in self.marks
            ],
            "level": None if self.level is None else scale_y(self.level),
            "drawn": [_lay_out_series(series, scale_x, scale_y) for series in self.series],
        }


def _compute_ticks(values: Sequence[float]) -> list[float]:
    """About five ticks that enclose the values."""
    low, high = min(values, default=0), max(values, default=1)
    minimum_step = (high - low) / 5 or abs(high) / 5 or 1
    magnitude = 10 ** floor(log10(minimum_step))
    step = next(m * magnitude for m in (1, 2, 5, 10) if m * magnitude >= minimum_step)
    first, last = floor(round(low / step, 6)), ceil(round(high / step, 6))
    return [round(n * step, 10) for n in range(first, last + 1)]


def _create_scale(values: Sequence[float], start: float, end: float) -> Callable[[float], str]:
    low, span = min(values), max(values) - min(values)
    return lambda value: f"{start + (end - start) * ((value - low) / span if span else 0.5):.1f}"


def _lay_out_series(
    series: Series, scale_x: Callable[[float], str], scale_y: Callable[[float], str]
) -> dict[str, Any]:
    spans = [
        (scale_x(p.x), scale_y(p.low), scale_y(p.high))
        for p in series.points
        if p.low is not None and p.high is not None
    ]
    banded = series.line and len(spans) > 1
    outline = [(x, low) for x, low, _ in spans] + [(x, high) for x, _, high in reversed(spans)]
    return {
        "name": series.name,
        "line": " ".join(f"{scale_x(p.x)},{scale_y(p.y)}" for p in series.points if series.line),
        "band": " ".join(f"{x},{y}" for x, y in outline if banded),
        "whiskers": "".join(f"M{x} {low}V{high}" for x, low, high in spans if not banded),
        "dots": [(scale_x(p.x), scale_y(p.y), p) for p in series.points if series.dots],
    }
