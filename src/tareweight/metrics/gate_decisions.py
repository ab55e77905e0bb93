"""The decision on one limit, with the evidence that would settle it if it is inconclusive."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from math import ceil, inf

import numpy as np

from tareweight.core.results import Status
from tareweight.core.thresholds import Decision, DecisionReason
from tareweight.metrics.baseline_comparison import (
    UNBOUNDED_METRICS,
    BaselineComparator,
    get_regression_direction,
)
from tareweight.metrics.baseline_rows import MAX_MISSING_FRACTION
from tareweight.metrics.baseline_samples import is_sampled_metric
from tareweight.metrics.gate_bounds import Measurement
from tareweight.metrics.gate_limits import GateLimit, make_limit
from tareweight.metrics.score_table import ScoreTable
from tareweight.results.run import MetricDelta
from tareweight.stats.intervals import Z95, Bounds

MIN_RANDOM_LABEL_COUNT = 30
_NOT_MEASURED = Decision("inconclusive", DecisionReason.NOT_MEASURED)


class MissingEvidence(Enum):
    """What would settle an inconclusive limit."""

    LARGER_SAMPLE = auto()
    UNSCORED_ITEMS = auto()
    FIRST_RANDOM_LABELS = auto()  # the limit holds for the judge's rate, but not for the adjusted one
    MORE_RANDOM_LABELS = auto()
    COST_OR_LATENCY = auto()
    MORE_QUESTIONS = auto()
    MISSING_ROWS = auto()
    LARGER_BASELINE_SAMPLE = auto()
    UNSCORED_BASELINE_ITEMS = auto()
    COMPARABLE_BASELINE = auto()


@dataclass(frozen=True)
class LimitDecision:
    limit: GateLimit
    measurement: Measurement
    decision: Decision
    missing: MissingEvidence | None = None
    missing_count: int = 0  # the labels, questions or rows that `missing` refers to


def decide_gate_verdict(decisions: Sequence[LimitDecision]) -> Status:
    """Return the worst status. A gate that measured no limit does not pass."""
    statuses = {result.decision.status for result in decisions}
    if "fail" in statuses:
        return "fail"
    return "pass" if statuses == {"pass"} else "inconclusive"


def decide_limit(limit: GateLimit, measurement: Measurement, table: ScoreTable) -> LimitDecision:
    """Decide `limit` for the rows of `table`. The adjusted rate can withhold a pass, and nothing else."""
    decision = limit.threshold.evaluate_bounds(*measurement.bounds)
    can_grow = is_sampled_metric(limit.metric) and _has_unsampled_rows(table)
    adjusted = measurement.adjusted
    if decision.status == "pass" and adjusted and not limit.threshold.is_met_by(adjusted.bounds.low):
        decision = Decision("inconclusive", DecisionReason.INTERVAL_CONTAINS_LIMIT)
        if can_grow and limit.threshold.is_met_by(adjusted.bounds.high):
            return LimitDecision(limit, measurement, decision, MissingEvidence.LARGER_SAMPLE)
        label_count = _estimate_first_label_count(adjusted.value or 0.0, limit.threshold.limit, len(table))
        return LimitDecision(limit, measurement, decision, MissingEvidence.FIRST_RANDOM_LABELS, label_count)
    if decision.status != "inconclusive":
        return LimitDecision(limit, measurement, decision)
    is_cost_missing = limit.metric == "cost_per_success" and np.isnan(table.cost).any()
    if is_cost_missing or limit.metric.startswith("latency."):
        return LimitDecision(limit, measurement, decision, MissingEvidence.COST_OR_LATENCY)
    if 0 < measurement.label_count < len(table):
        label_count = _estimate_extra_label_count(measurement, limit.threshold.limit, len(table))
        return LimitDecision(limit, measurement, decision, MissingEvidence.MORE_RANDOM_LABELS, label_count)
    if measurement.value is None and not table.success_outcomes.defines_success:
        label_count = min(MIN_RANDOM_LABEL_COUNT, len(table))
        return LimitDecision(limit, measurement, decision, MissingEvidence.MORE_RANDOM_LABELS, label_count)
    can_grow &= not measurement.label_count
    missing = MissingEvidence.LARGER_SAMPLE if can_grow else MissingEvidence.UNSCORED_ITEMS
    return LimitDecision(limit, measurement, decision, missing)


def decide_coverage(comparator: BaselineComparator) -> Iterator[LimitDecision]:
    """Yield an inconclusive decision if the run lacks too many of its baseline's rows."""
    coverage = comparator.coverage
    if coverage.is_incomplete:
        fraction = coverage.missing_count / coverage.baseline_count
        yield LimitDecision(
            make_limit("missing_rows", "max_drop", MAX_MISSING_FRACTION),
            Measurement(fraction, Bounds(fraction, fraction)),
            _NOT_MEASURED,
            MissingEvidence.MISSING_ROWS,
            coverage.missing_count,
        )


def decide_drops(
    max_drop: float,
    gated_metrics: Collection[str],
    comparator: BaselineComparator,
    table: ScoreTable,
    z: float,
) -> Iterator[LimitDecision]:
    """Decide `max_drop` for each tested metric, as a fraction of the metric's range."""
    deltas = comparator.compute_deltas(gated_metrics, comparator.list_tested_metrics(gated_metrics))
    deltas = {metric: delta for metric, delta in deltas.items() if metric not in UNBOUNDED_METRICS}
    if "success_rate" not in deltas and (not deltas or table.labeled_outcomes.defines_success):
        limit = make_limit("drop.success_rate", "max_drop", max_drop)
        measurement = Measurement(None, Bounds(-inf, inf))
        yield LimitDecision(limit, measurement, _NOT_MEASURED, MissingEvidence.COMPARABLE_BASELINE)
    for metric, delta in deltas.items():
        yield _decide_drop(make_limit(f"drop.{metric}", "max_drop", max_drop), delta, comparator, table, z)


def _decide_drop(
    limit: GateLimit, delta: MetricDelta, comparator: BaselineComparator, table: ScoreTable, z: float
) -> LimitDecision:
    metric = limit.metric.removeprefix("drop.")
    metric_range = comparator.get_metric_range(metric)
    drop = delta.value * get_regression_direction(metric) / metric_range
    sampling_margin = z * comparator.compute_sampling_error(metric) / metric_range
    margin = sampling_margin + (0 if metric.startswith("triggers.") else comparator.unscored_fraction)
    measurement = Measurement(drop, Bounds(drop - margin, drop + margin))
    decision = limit.threshold.evaluate_bounds(*measurement.bounds)
    if decision.status != "fail" and metric == "success_rate" and comparator.removed_checks:
        # Without a check that the baseline ran, success is easier, so the true drop may be larger.
        measurement = Measurement(drop, Bounds(drop - margin, inf))
        return LimitDecision(limit, measurement, _NOT_MEASURED, MissingEvidence.COMPARABLE_BASELINE)
    # Regenerated outputs vary from run to run, so a drop fails only if it is also significant.
    if decision.status == "fail" and not delta.flagged:
        decision = Decision("inconclusive", DecisionReason.NOT_SIGNIFICANT)
    if decision.status != "inconclusive":
        return LimitDecision(limit, measurement, decision)
    if is_sampled_metric(metric) and _has_unsampled_rows(table):
        return LimitDecision(limit, measurement, decision, MissingEvidence.LARGER_SAMPLE)
    if decision.reason is DecisionReason.NOT_SIGNIFICANT:
        growth = max(((delta.high - delta.value) / delta.value) ** 2, 1.5)
        return LimitDecision(
            limit, measurement, decision, MissingEvidence.MORE_QUESTIONS, ceil(growth * delta.n)
        )
    if 2 * sampling_margin > margin:
        return LimitDecision(limit, measurement, decision, MissingEvidence.LARGER_BASELINE_SAMPLE)
    if comparator.after.metrics["unscored"].any():
        return LimitDecision(limit, measurement, decision, MissingEvidence.UNSCORED_ITEMS)
    return LimitDecision(limit, measurement, decision, MissingEvidence.UNSCORED_BASELINE_ITEMS)


def _has_unsampled_rows(table: ScoreTable) -> bool:
    return table.has_judge and table.sample_size < len(table)


def _estimate_first_label_count(rate: float, limit: float, row_count: int) -> int:
    """Return how many of `row_count` rows to label for an interval around `rate` to exclude `limit`."""
    variance = max(rate * (1 - rate), limit * (1 - limit), 1 / row_count)
    precision = (rate - limit) ** 2 / (Z95**2 * variance)
    return min(max(ceil(1 / (1 / row_count + precision)), MIN_RANDOM_LABEL_COUNT), row_count)


def _estimate_extra_label_count(measurement: Measurement, limit: float, row_count: int) -> int:
    """Return how many more labels would shrink the interval until it excludes `limit`."""
    label_count, value = measurement.label_count, measurement.value or 0.0
    margin = value - measurement.bounds.low if limit < value else measurement.bounds.high - value
    shrinkage = ((value - limit) / margin) ** 2 if margin > 0 else 0.0
    total_count = ceil(1 / (1 / row_count + (1 / label_count - 1 / row_count) * shrinkage))
    return max(min(total_count, row_count) - label_count, 1)
