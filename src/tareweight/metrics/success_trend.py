"""The trend of the weekly success rate."""

from collections.abc import Sequence
from datetime import date, timedelta
from math import hypot
from typing import NamedTuple

import numpy as np

from tareweight.core.results import Estimate
from tareweight.results.weekly import Direction, SuccessTrend, WeeklyMetrics

TREND_WEEKS = 12
_Z_95 = 1.96
_Z_TWO_TESTS = 2.24  # two-sided 5%, shared by the tests of the slope and of the last step
_FIELDS_BY_BASIS = {
    "corrected": "success_corrected",
    "judge": "success_by_judge",
    "people": "success_by_people",
    "checks": "success_by_checks",
}


class _WeeklyRate(NamedTuple):
    start: date
    rate: Estimate

    @property
    def standard_error(self) -> float:
        return max(self.rate.high - self.rate.low, 1e-9) / (2 * _Z_95)


def estimate_success_trend(weeks: Sequence[WeeklyMetrics]) -> SuccessTrend | None:
    """Test the slope over the latest comparable weeks, and the last step. Return None with only one week."""
    rates = _list_comparable_rates(weeks)
    if len(rates) < 2:
        return None
    latest = rates[-1]
    whole, last_step = (_estimate_difference(earlier.rate, latest.rate) for earlier in (rates[0], rates[-2]))
    if len(rates) == 2:
        return _build_trend(rates, whole, is_significant=whole.low > 0 or whole.high < 0)
    slope_z, step_z = _compute_slope_z(rates), _compute_slope_z(rates[-2:])
    has_slope = abs(slope_z) > _Z_TWO_TESTS and slope_z * whole.value > 0
    has_step = abs(step_z) > _Z_TWO_TESTS
    if has_step and not (has_slope and slope_z * step_z > 0):
        return _build_trend(rates[-2:], last_step, is_significant=True)
    return _build_trend(rates, whole, is_significant=has_slope)


def _list_comparable_rates(weeks: Sequence[WeeklyMetrics]) -> list[_WeeklyRate]:
    """Go back from the latest week to a change of the checks, or of a judge that the rate rests on."""
    if not weeks or not (basis := weeks[-1].success_basis):
        return []
    latest = weeks[-1]
    rates: list[_WeeklyRate] = []
    for week in reversed(weeks):
        is_too_old = len(rates) > 1 and latest.start - week.start >= timedelta(weeks=TREND_WEEKS)
        has_other_judge = basis == "judge" and week.judge != latest.judge
        if is_too_old or has_other_judge or week.checks.keys() != latest.checks.keys():
            break
        if rate := week.success_rate if week is latest else getattr(week, _FIELDS_BY_BASIS[basis]):
            rates.append(_WeeklyRate(week.start, rate))
    return rates[::-1]


def _compute_slope_z(rates: Sequence[_WeeklyRate]) -> float:
    """Return the slope of an inverse-variance weighted line, over its standard error."""
    weights = np.array([rate.standard_error**-2 for rate in rates])
    days = np.array([(rate.start - rates[0].start).days for rate in rates], float)
    days -= np.average(days, weights=weights)
    values = np.array([rate.rate.value for rate in rates])
    return float((weights * days) @ values / np.sqrt(weights @ days**2))


def _estimate_difference(before: Estimate, after: Estimate) -> Estimate:
    """Return `after - before` with its 95% interval (Newcombe, 1998)."""
    value = after.value - before.value
    low = value - hypot(after.value - after.low, before.high - before.value)
    high = value + hypot(after.high - after.value, before.value - before.low)
    return Estimate(value, low, high, before.n + after.n)


def _build_trend(rates: Sequence[_WeeklyRate], change: Estimate, *, is_significant: bool) -> SuccessTrend:
    direction: Direction = "no_change"
    if is_significant:
        direction = "increase" if change.value > 0 else "decrease"
    first, last = rates[0], rates[-1]
    week_count = (last.start - first.start).days // 7 + 1
    return SuccessTrend(
        direction=direction, since=first.start, weeks=week_count, before=first.rate, change=change
    )
