"""The quality of each candidate and tuned judge against its cost, as inline SVG."""

from math import ceil, floor, log10
from typing import Final, NamedTuple

from markupsafe import Markup

from tareweight.core.formatting import format_estimate, format_value
from tareweight.core.results import Estimate
from tareweight.render.escaping import truncate_middle
from tareweight.render.messages.tune import format_cost
from tareweight.results.tune import JudgeQuality, TuneResult

_LEFT, _RIGHT, _TOP, _BOTTOM = 56, 600, 24, 260
_LABEL_HEIGHT: Final = 13
_MAX_LABELED_POINTS: Final = 12
_TUNED_COLOUR: Final = "#2f7fd6"  # legible on light and dark backgrounds


class _Point(NamedTuple):
    label: str
    quality: JudgeQuality
    estimate: Estimate
    cost: float  # of 1,000 items
    is_tuned: bool


def render_quality_cost_svg(result: TuneResult) -> Markup:
    """Plot kappa on a logarithmic cost axis. The markup is empty if no judge has a price."""
    points = _list_points(result)
    if not points:
        return Markup()
    prices = [point.cost for point in points if point.cost > 0] or [1.0]
    has_free_judge = any(point.cost == 0 for point in points)
    min_power = floor(log10(min(prices))) - has_free_judge
    max_power = max(ceil(log10(max(prices))), min_power + 1)
    min_kappa = floor(min(point.estimate.low for point in points) * 5) / 5
    max_kappa = max(ceil(max(point.estimate.high for point in points) * 5) / 5, min_kappa + 0.2)

    def to_x(cost: float) -> float:
        power = log10(cost) if cost else min_power
        return round(_LEFT + (_RIGHT - _LEFT) * (power - min_power) / (max_power - min_power), 1)

    def to_y(kappa: float) -> float:
        return round(_BOTTOM - (_BOTTOM - _TOP) * (kappa - min_kappa) / (max_kappa - min_kappa), 1)

    parts = [_render_text(_LEFT - 40, 12, "Kappa"), _render_text(328, 298, "Cost of 1,000 items", "middle")]
    for step in range(round(min_kappa * 5), round(max_kappa * 5) + 1):
        y = to_y(step / 5)
        parts.append(
            Markup('<path d="M{} {}H{}" stroke="currentColor" opacity=".15"/>').format(_LEFT, y, _RIGHT)
        )
        parts.append(_render_text(_LEFT - 14, y + 4, f"{step / 5:.1f}", "end"))
    for power in range(min_power, max_power + 1):
        label = "free" if has_free_judge and power == min_power else format_value(10**power, "usd")
        parts.append(_render_text(to_x(10**power), _BOTTOM + 18, label, "middle"))
    labels: list[tuple[float, float]] = []
    for index, point in enumerate(points):
        x, y = to_x(point.cost), to_y(point.estimate.value)
        parts.append(_render_point(point, x, y, to_y(point.estimate.low), to_y(point.estimate.high)))
        if index < _MAX_LABELED_POINTS:
            while any(
                abs(x - other_x) < 150 and abs(y - other_y) < _LABEL_HEIGHT for other_x, other_y in labels
            ):
                y += _LABEL_HEIGHT
            labels.append((x, y))
            is_at_right = x > _RIGHT - 130
            label = truncate_middle(point.label, 26)
            parts.append(
                _render_text(x + (-9 if is_at_right else 9), y + 4, label, "end" if is_at_right else "start")
            )
    return Markup(
        '<svg viewBox="0 0 640 304" role="img" aria-label="Kappa against cost, for each judge" '
        'font-size="12" fill="currentColor" width="100%" class="quality-cost">{}</svg>'
    ).format(Markup().join(parts))


def _list_points(result: TuneResult) -> list[_Point]:
    """The tuned judges come first, and then the candidates from best to worst."""
    tuned = [("Best", result.best), ("Cheapest", result.cheapest), ("Closest", result.closest)]
    if result.best and result.cheapest and result.best.judge == result.cheapest.judge:
        tuned = [("Best and cheapest", result.best)]
    ranked = sorted(result.candidates, key=lambda candidate: -candidate.kappa.value if candidate.kappa else 1)
    labeled: list[tuple[str, JudgeQuality | None]] = [*tuned, *((each.name, each) for each in ranked)]
    return [
        _Point(label, quality, quality.kappa, 1000 * quality.cost_per_item, index < len(tuned))
        for index, (label, quality) in enumerate(labeled)
        if quality and quality.kappa and quality.cost_per_item is not None
    ]


def _render_point(point: _Point, x: float, y: float, low_y: float, high_y: float) -> Markup:
    kappa = format_estimate(point.estimate, "number")
    title = f"{point.quality.name}: kappa {kappa}, {format_cost(point.quality)}"
    return Markup(
        '<g color="{}"><title>{}</title><path d="M{} {}V{}" stroke="currentColor" opacity=".4"/>'
        '<circle cx="{}" cy="{}" r="{}"/></g>'
    ).format(
        _TUNED_COLOUR if point.is_tuned else "inherit",
        truncate_middle(title),
        x,
        low_y,
        high_y,
        x,
        y,
        6 if point.is_tuned else 3.5,
    )


def _render_text(x: float, y: float, text: str, anchor: str = "start") -> Markup:
    return Markup('<text x="{}" y="{}" text-anchor="{}">{}</text>').format(x, y, anchor, text)
