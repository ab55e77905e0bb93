"""The estimates that a run reports, for all rows or for groups of rows."""

import numpy as np

from tareweight.core.results import Estimate
from tareweight.metrics.score_table import ScoreTable
from tareweight.metrics.success import Outcomes, estimate_corrected_rate, estimate_success_rate
from tareweight.results.run import LatencySummary, RunMetrics
from tareweight.stats.intervals import (
    FloatArray,
    estimate_bounded_mean,
    estimate_positive_mean,
    estimate_proportion,
    estimate_ratio,
)


def compute_run_metrics(table: ScoreTable) -> RunMetrics:
    outcomes = table.outcomes
    clusters = outcomes.clusters
    success_rate = estimate_success_rate(table.success_outcomes)
    return RunMetrics(
        items=len(table),
        checks={
            name: estimate_proportion(column, clusters=clusters) for name, column in table.checks.items()
        },
        triggers={
            name: estimate_proportion(column, clusters=clusters) for name, column in table.triggers.items()
        },
        similarity={
            name: estimate_bounded_mean(column, clusters=clusters)
            for name, column in table.similarity.items()
        },
        pass_rate=estimate_pass_rate(outcomes),
        mean_score=estimate_mean_score(table),
        human_pass_rate=estimate_proportion(outcomes.human, clusters=clusters),
        corrected_pass_rate=estimate_corrected_rate(outcomes, success=False) if table.has_judge else None,
        success_rate=success_rate,
        cost_per_success=_estimate_per_success(table.cost, success_rate),
        latency_per_success=_estimate_per_success(table.latency, success_rate),
        latency=summarize_latency(table.latency),
    )


def compute_system_metrics(table: ScoreTable, overall: RunMetrics) -> dict[str, RunMetrics]:
    """Compute the metrics of each system. A single system has the `overall` ones, if it is named."""
    if len(table.systems.names) == 1:
        return {name: overall for name in table.systems.names if name}
    return {name: compute_run_metrics(table.select_rows(rows)) for name, rows in table.systems.iter_groups()}


def estimate_pass_rate(outcomes: Outcomes) -> Estimate | None:
    weights = 1 / outcomes.inclusion_probability
    return estimate_proportion(outcomes.passed, weights=weights, clusters=outcomes.clusters)


def estimate_mean_score(table: ScoreTable) -> Estimate | None:
    """Return None for several criteria, whose scores have no common mean."""
    scores = table.only_criterion
    if scores is None or not scores.has_judge:
        return None
    weights = 1 / scores.inclusion_probability
    clusters = table.outcomes.clusters
    return estimate_bounded_mean(scores.score, weights=weights, clusters=clusters, span=scores.score_range)


def _estimate_per_success(values: FloatArray, success_rate: Estimate | None) -> Estimate | None:
    mean = estimate_positive_mean(values)
    return estimate_ratio(mean, success_rate) if mean and success_rate else None


def summarize_latency(seconds: FloatArray) -> LatencySummary | None:
    measured = seconds[~np.isnan(seconds)]
    if not len(measured):
        return None
    median, p95 = np.quantile(measured, [0.5, 0.95]).tolist()
    return LatencySummary(median=median, p95=p95, n=len(measured))
