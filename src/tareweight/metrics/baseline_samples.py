"""Weighted samples of one metric that represent all rows of a baseline and of the current run."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tareweight.metrics.baseline_rows import SharedRows
from tareweight.metrics.score_table import STRATUM_CODE_COUNT, Stratum
from tareweight.stats.differences import WeightedSample, estimate_difference
from tareweight.stats.intervals import FloatArray
from tareweight.stats.sampling import BoolArray, IntArray
from tareweight.store.baselines import Baseline

_MIN_REPRESENTED_FRACTION = 0.9


class Samples(NamedTuple):
    before: WeightedSample
    after: WeightedSample
    is_observed: tuple[BoolArray, BoolArray]  # the rows of each run that its sample holds

    @property
    def represented_fraction(self) -> float:
        """The lower of the runs' fractions of rows whose stratum has an observed row."""
        samples = zip((self.before, self.after), self.is_observed, strict=True)
        return min(float(sample.weights.sum()) / len(mask) for sample, mask in samples)


def is_sampled_metric(metric: str) -> bool:
    """Return whether `metric` rests on the judge's sample."""
    return metric.partition(".")[0] in (
        "success_rate",
        "pass_rate",
        "mean_score",
        "criteria",
        "cost_per_success",
    )


def build_samples(
    before: Baseline, after: Baseline, shared: SharedRows, metric: str, value_range: float
) -> Samples | None:
    """A shared question that only one run measured is left out if that gives the more precise difference."""
    values = [run.metrics[metric].copy() for run in (before, after)]
    strata = [_get_strata(run, metric) for run in (before, after)]
    if any(np.isnan(column).all() for column in values):
        return None

    def collect_samples() -> Samples:
        return Samples(
            WeightedSample.from_strata(values[0], strata[0], before.question_key),
            WeightedSample.from_strata(values[1], strata[1], after.question_key),
            (~np.isnan(values[0]), ~np.isnan(values[1])),
        )

    def compute_error(samples: Samples) -> float:
        return estimate_difference(
            samples.before, samples.after, value_range=value_range, finite_population=True
        ).standard_error

    whole = collect_samples()
    if metric == "success_rate" and whole.represented_fraction < _MIN_REPRESENTED_FRACTION:
        return None
    is_unpaired = np.isnan(values[0][shared.before]) != np.isnan(values[1][shared.after])
    if not is_unpaired.any():
        return whole
    joint_strata = (strata[0][shared.before] + 1) * STRATUM_CODE_COUNT + strata[1][shared.after]
    for run_values, run_strata, indices in zip(values, strata, shared, strict=True):
        run_values[indices[is_unpaired]] = np.nan
        run_strata[indices] = joint_strata
    paired = collect_samples()
    return whole if paired.represented_fraction < 1 - 1e-9 else min(paired, whole, key=compute_error)


def build_cost_samples(before: Baseline, after: Baseline, success: Samples | None) -> Samples | None:
    """Return samples of the cost per success, on the rows of `success`."""
    if success is None:
        return None
    cost_before = _linearize_ratio(before.metrics["cost"], success.before, success.is_observed[0])
    cost_after = _linearize_ratio(after.metrics["cost"], success.after, success.is_observed[1])
    return Samples(cost_before, cost_after, success.is_observed) if cost_before and cost_after else None


def _get_strata(run: Baseline, metric: str) -> IntArray:
    if metric == "success_rate" and "decided" in run.metrics:
        return np.where(run.metrics["decided"] == 1, Stratum.DECIDED, run.stratum)
    return run.stratum.copy() if is_sampled_metric(metric) else np.zeros(len(run), dtype=np.int64)


def _linearize_ratio(
    costs: FloatArray, success: WeightedSample, is_observed: BoolArray
) -> WeightedSample | None:
    """Return values whose weighted mean is the cost per success, and whose variance is its error."""
    if not success.mean or np.isnan(costs).all():
        return None
    mean_cost = float(np.nanmean(costs, dtype=float))
    ratio = mean_cost / success.mean
    sampled_costs = np.nan_to_num(costs[is_observed].astype(float), nan=mean_cost)
    residuals = sampled_costs - ratio * success.values
    residuals -= np.average(residuals, weights=success.weights)
    return replace(success, values=ratio + residuals / success.mean)
