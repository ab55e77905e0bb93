"""The geometry of the interval plots in a table. Coordinates are percentages of the plot's width."""

from collections import defaultdict
from dataclasses import dataclass
from math import ceil, log10

from tareweight.core.formatting import Unit, format_value
from tareweight.render.charts import Span
from tareweight.render.view_models import EstimateCell, TableBlock

_AXIS_MARGIN_FACTOR = 1.1


@dataclass(frozen=True)
class IntervalPlot:
    """An estimate and its interval on a horizontal axis, with a tick at its limit."""

    value: float
    low: float
    high: float
    limit: float | None
    axis_label: str


def build_interval_plots(table: TableBlock) -> dict[EstimateCell, IntervalPlot]:
    """Plot the estimates of `table`. Those with the same unit share an axis, and scores have their own."""
    groups: dict[tuple[Unit, bool], list[EstimateCell]] = defaultdict(list)
    plots: dict[EstimateCell, IntervalPlot] = {}
    for row in table.rows:
        for cell in row:
            if isinstance(cell, EstimateCell) and cell.axis_range:
                plots[cell] = _build_plot(cell, Span(*cell.axis_range))
            elif isinstance(cell, EstimateCell):
                is_score = cell.unit == "number" and cell.limit is None and cell.estimate.high > 1
                groups[cell.unit, is_score].append(cell)
    for (unit, is_score), cells in groups.items():
        bounds = [bound for cell in cells for bound in (cell.estimate.low, cell.estimate.high)]
        bounds += [cell.limit for cell in cells if cell.limit is not None]
        # A single cost or latency without a limit has no reference point.
        if unit in ("usd", "seconds") and len(bounds) == 2:
            continue
        axis = _compute_axis_range(bounds, unit, is_score=is_score)
        plots |= {cell: _build_plot(cell, axis) for cell in cells}
    return plots


def _compute_axis_range(bounds: list[float], unit: Unit, *, is_score: bool) -> Span:
    start = min(*bounds, 0.0)
    if is_score:
        return Span(start, 10.0 ** ceil(log10(max(bounds))))
    extent = max(map(abs, bounds)) * _AXIS_MARGIN_FACTOR or 1.0
    if unit == "points":
        return Span(-extent, extent)
    if unit in ("usd", "seconds"):
        return Span(start, extent)
    return Span(start, max(*bounds, 1.0))


def _build_plot(cell: EstimateCell, axis: Span) -> IntervalPlot:
    def to_x(value: float) -> float:
        return round(100 * (value - axis.start) / (axis.end - axis.start), 2)

    return IntervalPlot(
        value=to_x(cell.estimate.value),
        low=to_x(cell.estimate.low),
        high=to_x(cell.estimate.high),
        limit=None if cell.limit is None else to_x(cell.limit),
        axis_label=f"{format_value(axis.start, cell.unit)} to {format_value(axis.end, cell.unit)}",
    )
