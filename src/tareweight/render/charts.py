"""The geometry of a weekly chart. Coordinates are percentages of the plot area."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from datetime import date
from itertools import groupby
from math import ceil, floor, log10
from typing import Literal, NamedTuple

from tareweight.core.formatting import Unit, format_value
from tareweight.render.view_models import EstimateCell

LineStyle = Literal["primary", "secondary", "checks", "human"]  # classes in report.css

# The minimum height of an axis of proportions or scores, so that noise is not magnified.
_MIN_AXIS_SPAN = 0.08
# An axis of costs or latencies ends at this multiple of the largest value, and clips any wider interval.
_MAX_INTERVAL_FACTOR = 4


class Tick(NamedTuple):
    position: float
    label: str


class Span(NamedTuple):
    start: float
    end: float


@dataclass(frozen=True)
class Point:
    """The estimate of one week. Without an interval, both of its bounds equal its value."""

    x: float
    segment_key: Hashable  # a line connects adjacent points with equal keys
    week_start: date
    cell: EstimateCell
    has_alert: bool = False


@dataclass(frozen=True)
class Series:
    name: str
    style: LineStyle
    points: list[Point]

    @property
    def segments(self) -> list[list[Point]]:
        return [list(points) for _, points in groupby(self.points, lambda point: point.segment_key)]


@dataclass(frozen=True)
class Chart:
    title: str
    unit: Unit
    series: list[Series]
    latest: EstimateCell | None = None
    caption: str = ""
    judge_change_positions: list[float] = field(default_factory=list)
    alert_spans: list[Span] = field(default_factory=list)
    filters: dict[str, str] = field(default_factory=dict)  # of `tare view`, for the items behind a point
    value_range: Span | None = None  # the axis of a score: its scale


class VerticalAxis:
    """The y axis of `chart`, with about `step_count` steps between round numbers."""

    def __init__(self, chart: Chart, step_count: int) -> None:
        low, high = _compute_value_range(chart)
        raw_step = (high - low) / step_count
        magnitude = 10.0 ** floor(log10(raw_step))
        step = next(magnitude * factor for factor in (1, 2, 5, 10) if magnitude * factor >= raw_step * 0.8)
        values = [step * index for index in range(floor(low / step + 1e-9), ceil(high / step - 1e-9) + 1)]
        if chart.value_range:
            values = [low, (low + high) / 2, high]
        self.low, self.high = values[0], values[-1]
        self.ticks = [Tick(self.to_y(value), format_value(round(value, 12), chart.unit)) for value in values]

    def to_y(self, value: float) -> float:
        return round(max(100 * (self.high - value) / (self.high - self.low), 0), 2)

    def format_line(self, points: Sequence[Point]) -> str:
        """Return the SVG `points` of the line through the estimates."""
        return " ".join(f"{point.x},{self.to_y(point.cell.estimate.value)}" for point in points)

    def format_band(self, points: Sequence[Point]) -> str:
        """Return the SVG `points` of the polygon around the confidence intervals."""
        upper_edge = [(point.x, point.cell.estimate.high) for point in points]
        lower_edge = [(point.x, point.cell.estimate.low) for point in reversed(points)]
        return " ".join(f"{x},{self.to_y(value)}" for x, value in upper_edge + lower_edge)


def _compute_value_range(chart: Chart) -> Span:
    if chart.value_range:
        return chart.value_range
    estimates = [point.cell.estimate for series in chart.series for point in series.points]
    high = max(estimate.high for estimate in estimates)
    if chart.unit in ("usd", "seconds"):
        max_value = max(estimate.value for estimate in estimates)
        return Span(0.0, min(high, max_value * _MAX_INTERVAL_FACTOR) or 1.0)
    low = min(estimate.low for estimate in estimates)
    high = high or 1.0
    if high - low >= _MIN_AXIS_SPAN:
        return Span(low, high)
    low = max((low + high - _MIN_AXIS_SPAN) / 2, 0.0)
    if high <= 1:
        low = min(low, 1 - _MIN_AXIS_SPAN)
    return Span(low, low + _MIN_AXIS_SPAN)
