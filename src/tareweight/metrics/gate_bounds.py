"""Bounds on each gated metric for the run's own rows, whatever its unscored and unsampled rows hold.

`low` counts every unscored row at the metric's minimum, and `high` counts it at the maximum. A metric that
was measured on every row is exact, so `low == high`.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import inf

import numpy as np

from tareweight.core.results import Estimate
from tareweight.metrics.error_adjustment import RECALL_Z, ErrorRates, build_success_adjuster
from tareweight.metrics.run_metrics import estimate_mean_score, estimate_pass_rate, summarize_latency
from tareweight.metrics.score_table import ScoreTable, Stratum
from tareweight.metrics.success import estimate_corrected_rate, estimate_success_rate, get_weighted_outcomes
from tareweight.stats.intervals import Bounds, FloatArray
from tareweight.stats.poststratification import estimate_poststratified_mean
from tareweight.stats.sampling import IntArray

_LATENCY_QUANTILES = {"median": 0.5, "p95": 0.95}
_FINITE_INFINITY = 1e30  # `np.quantile` returns NaN when it interpolates towards `inf`


@dataclass(frozen=True)
class Measurement:
    value: float | None
    bounds: Bounds
    adjusted: "Measurement | None" = None  # for the judge's error rates
    label_count: int = 0  # of the random labels that correct it


def measure_metric(
    metric: str, table: ScoreTable, z: float, error_rates: Mapping[str, ErrorRates]
) -> Measurement:
    """Return the point estimate and the bounds of `metric`. `z` sets the confidence level for a sample."""
    match metric.partition("."):
        case ("success_rate", _, _):
            return _measure_adjusted_success(table, z, error_rates)
        case ("criteria", _, name):
            return _measure_adjusted_success(table.isolate_criterion(name), z, error_rates)
        case ("pass_rate", _, _):
            outcomes = table.outcomes
            bounds = _bound_sampled_mean(table.stratum, outcomes.passed, outcomes.has_judge_error, z)
            return Measurement(_get_value(estimate_pass_rate(outcomes)), bounds)
        case ("mean_score", _, name):
            return _measure_mean_score(table, name, z)
        case ("checks", _, name):
            return _measure_mean(table.checks[name])
        case ("triggers", _, name):
            return _measure_mean(table.triggers[name])
        case ("cost_per_success", _, _):
            return _measure_cost_per_success(table, z)
        case ("latency", _, name):
            latency = summarize_latency(table.latency)
            if latency is None:
                return Measurement(None, Bounds(0.0, inf))
            return Measurement(
                getattr(latency, name), _bound_quantile(table.latency, _LATENCY_QUANTILES[name])
            )
        case ("items", _, _):
            return Measurement(len(table), Bounds(len(table), len(table)))
    raise ValueError(f"unknown metric {metric!r}")


def _get_value(estimate: Estimate | None) -> float | None:
    return estimate.value if estimate else None


def _combine_extremes(worst_case: Estimate | None, best_case: Estimate | None) -> Bounds:
    return Bounds(worst_case.low if worst_case else 0.0, best_case.high if best_case else 1.0)


def _bound_sampled_mean(strata: IntArray, values: FloatArray, is_unscored: np.ndarray, z: float) -> Bounds:
    """Bound the mean of `values`, which lie from 0 to 1 and are NaN outside the sample."""
    if (is_unscored | ~np.isnan(values)).all():
        return _measure_mean(np.where(is_unscored, np.nan, values)).bounds

    def estimate_mean(unscored_as: float) -> Estimate | None:
        filled_values = np.where(is_unscored, unscored_as, values)
        return estimate_poststratified_mean(strata, filled_values, finite_population=True, z=z)

    worst_case = estimate_mean(0.0)
    return _combine_extremes(worst_case, estimate_mean(1.0) if is_unscored.any() else worst_case)


def _measure_success(table: ScoreTable, z: float) -> Measurement:
    outcomes = table.success_outcomes
    value = _get_value(estimate_success_rate(outcomes))
    if not outcomes.defines_success:
        return Measurement(None, Bounds(0.0, 1.0))
    if label_count := int(outcomes.is_labeled.sum()):
        # A larger judge sample adds no labels, so this interval needs no allowance for repeated tests.
        extremes = (
            estimate_corrected_rate(outcomes, success=True, unscored_as=unscored_as, finite_population=True)
            for unscored_as in (0.0, 1.0)
        )
        if any(estimates := list(extremes)):
            return Measurement(value, _combine_extremes(*estimates), label_count=label_count)
    needs_verdict = outcomes.needs_verdict
    bounds = _bound_sampled_mean(
        np.where(needs_verdict, table.stratum, Stratum.DECIDED),
        get_weighted_outcomes(outcomes, success=True).values,
        np.isnan(outcomes.clean) | (needs_verdict & outcomes.has_judge_error),
        z,
    )
    return Measurement(value, bounds)


def _measure_adjusted_success(
    table: ScoreTable, z: float, error_rates: Mapping[str, ErrorRates]
) -> Measurement:
    measurement = _measure_success(table, z)
    adjuster = build_success_adjuster(table, error_rates)
    if adjuster is None or measurement.value is None:
        return measurement
    bounds = Bounds(*(adjuster.adjust_rate(bound, RECALL_Z) for bound in measurement.bounds))
    return replace(measurement, adjusted=Measurement(adjuster.adjust_rate(measurement.value), bounds))


def _measure_mean_score(table: ScoreTable, criterion: str, z: float) -> Measurement:
    table = table.select_criterion(criterion)
    scores = table.criteria[criterion]
    minimum, maximum = scores.score_range
    width = maximum - minimum
    is_unscored = ~np.isnan(scores.inclusion_probability) & np.isnan(scores.score)
    low, high = _bound_sampled_mean(table.stratum, (scores.score - minimum) / width, is_unscored, z)
    bounds = Bounds(minimum + width * low, minimum + width * high)
    return Measurement(_get_value(estimate_mean_score(table)), bounds)


def _measure_cost_per_success(table: ScoreTable, z: float) -> Measurement:
    cost = _measure_mean(table.cost, maximum=inf)
    success = _measure_success(table, z)
    value = cost.value / success.value if cost.value is not None and success.value else None
    low = cost.bounds.low / success.bounds.high if success.bounds.high else inf
    high = cost.bounds.high / success.bounds.low if success.bounds.low else inf
    return Measurement(value, Bounds(low, high), label_count=success.label_count)


def _measure_mean(values: FloatArray, maximum: float = 1.0) -> Measurement:
    total = float(np.nansum(values, dtype=float))
    missing_count = int(np.isnan(values).sum())
    max_total = total + missing_count * maximum if missing_count else total
    value = total / (len(values) - missing_count) if missing_count < len(values) else None
    return Measurement(value, Bounds(total / len(values), max_total / len(values)))


def _bound_quantile(values: FloatArray, quantile: float) -> Bounds:
    low = float(np.quantile(np.nan_to_num(values, nan=0.0), quantile))
    high = float(np.quantile(np.nan_to_num(values, nan=_FINITE_INFINITY), quantile))
    return Bounds(low, high if high <= np.nanmax(values) else inf)
