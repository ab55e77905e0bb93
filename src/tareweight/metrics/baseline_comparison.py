"""The change in each metric between a baseline and the current run."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np

from tareweight.core.formatting import Unit
from tareweight.metrics.baseline_rows import (
    AUXILIARY_COLUMNS,
    Coverage,
    SharedRows,
    build_baseline,
    find_shared_rows,
    get_score_metric,
    hash_group_name,
    measure_coverage,
    select_baseline_rows,
)
from tareweight.metrics.baseline_samples import Samples, build_cost_samples, build_samples, is_sampled_metric
from tareweight.metrics.score_table import SYSTEM_COLUMN, ScoreTable
from tareweight.results.run import MetricDelta
from tareweight.stats.differences import (
    Difference,
    apply_holm_correction,
    estimate_difference,
)
from tareweight.stats.intervals import Z95
from tareweight.stats.sampling import BoolArray, IntArray
from tareweight.store.baselines import Baseline

REGRESSION_ALPHA = 0.025  # one-sided, to match the 95% intervals that are reported
UNBOUNDED_METRICS = ("cost_per_success", "mean_latency")
_UNITS: dict[str, Unit] = {
    "mean_score": "number",
    "similarity": "number",
    "cost_per_success": "usd",
    "mean_latency": "seconds",
}


def get_regression_direction(metric: str) -> Literal[1, -1]:
    """Return 1 if an increase in `metric` is a regression, and -1 if a decrease is."""
    return 1 if metric.startswith("triggers.") or metric in UNBOUNDED_METRICS else -1


@dataclass(frozen=True)
class BaselineComparator:
    before: Baseline
    after: Baseline
    score_widths: dict[str, float]  # by metric
    coverage: Coverage
    before_positions: IntArray  # the index in the whole baseline of each row of `before`
    added_checks: list[str]
    removed_checks: list[str]
    _samples: dict[str, Samples | None] = field(default_factory=dict, init=False)

    @cached_property
    def shared_rows(self) -> SharedRows:
        return find_shared_rows(self.before, self.after)

    @property
    def shared_metrics(self) -> list[str]:
        columns = [name for name in self.after.metrics if name in self.before.metrics]
        metrics = [name for name in columns if name not in AUXILIARY_COLUMNS]
        if "cost" in columns and "success_rate" in columns:
            metrics.append("cost_per_success")
        return metrics

    @property
    def unscored_fraction(self) -> float:
        """The sum of the two runs' fractions of unscored rows, which bounds their effect on a difference."""
        return sum(float(run.metrics["unscored"].mean()) for run in (self.before, self.after))

    def select_group(self, column: str, name: str) -> "BaselineComparator":
        """Compare one system or slice with its namesake, or else with the rows on its questions."""
        name_hash = hash_group_name(name)
        after = select_baseline_rows(self.after, self.after.groups[column] == name_hash)
        is_selected = self.before.groups.get(column, np.array([])) == name_hash
        if not is_selected.any():
            is_selected = np.isin(self.before.question_key, after.question_key)
            if 2 * np.isin(after.question_key, self.before.question_key).sum() <= len(after):
                is_selected[:] = True
        before = select_baseline_rows(self.before, is_selected)
        has_namesake = name_hash in before.groups.get(column, ())
        return replace(
            self,
            before=before,
            after=after,
            coverage=measure_coverage(before if has_namesake else after, after),
            before_positions=self.before_positions[is_selected],
        )

    def get_metric_range(self, metric: str) -> float:
        """Return the maximum of a bounded metric minus its minimum."""
        return self.score_widths.get(metric, 1.0)

    def list_tested_metrics(self, gated_metrics: Collection[str]) -> list[str]:
        """Return the metrics that can be flagged: success, mean scores and those with a limit."""
        tested = {"success_rate", *self.score_widths, *gated_metrics}
        if "labeled" in self.before.metrics and "labeled" not in self.after.metrics:
            tested.add("pass_rate")  # labels lowered only the baseline's success, which could hide a drop
        return [metric for metric in self.shared_metrics if metric in tested]

    def compute_deltas(
        self, gated_metrics: Collection[str], metrics: Collection[str] | None = None
    ) -> dict[str, MetricDelta]:
        """Compute the change in each of `metrics`, by default all that both runs measured."""
        deltas = {}
        p_values = {}
        tested_metrics = self.list_tested_metrics(gated_metrics)
        for metric in self.shared_metrics:
            samples = self._get_samples(metric) if metrics is None or metric in metrics else None
            if samples is None:
                continue
            difference = self._estimate_difference(metric, samples)
            deltas[metric] = _build_delta(metric, samples, difference, self._is_paired(samples))
            if metric in tested_metrics:
                p_values[metric] = difference.compute_p_value(get_regression_direction(metric))
        regressions = apply_holm_correction(p_values, REGRESSION_ALPHA)
        return {metric: replace(delta, flagged=metric in regressions) for metric, delta in deltas.items()}

    def compute_sampling_error(self, metric: str) -> float:
        """Return the standard error of a change that is due to judging only a sample of each run's rows."""
        samples = self._get_samples(metric)
        if samples is None or not is_sampled_metric(metric):
            return 0.0
        return self._estimate_difference(metric, samples, finite_population=True).standard_error

    def find_changed_rows(self, *, to_success: bool) -> SharedRows:
        """Return the rows whose success changed, by position in the whole baseline and in the current run."""
        shared = self.shared_rows
        is_changed = np.zeros(len(shared.after), dtype=bool)
        if "success_rate" in self.shared_metrics:
            is_changed = self.after.metrics["success_rate"][shared.after] == to_success
            is_changed &= self.before.metrics["success_rate"][shared.before] == (not to_success)
        order = np.argsort(shared.after[is_changed])
        before_indices, after_indices = (indices[is_changed][order] for indices in shared)
        return SharedRows(self.before_positions[before_indices], after_indices)

    def _is_paired(self, samples: Samples) -> bool:
        shared, (is_before_observed, is_after_observed) = self.shared_rows, samples.is_observed
        pair_count = int((is_before_observed[shared.before] & is_after_observed[shared.after]).sum())
        return 2 * pair_count >= min(len(samples.before.values), len(samples.after.values))

    def _estimate_difference(
        self, metric: str, samples: Samples, *, finite_population: bool = False
    ) -> Difference:
        if metric in UNBOUNDED_METRICS:
            value_range = float(np.ptp(np.concatenate([samples.before.values, samples.after.values])))
        else:
            value_range = self.get_metric_range(metric)
        return estimate_difference(
            samples.before, samples.after, value_range=value_range, finite_population=finite_population
        )

    def _get_samples(self, metric: str) -> Samples | None:
        if metric not in self._samples:
            if metric == "cost_per_success":
                samples = build_cost_samples(self.before, self.after, self._get_samples("success_rate"))
            else:
                value_range = self.get_metric_range(metric)
                samples = build_samples(self.before, self.after, self.shared_rows, metric, value_range)
            self._samples[metric] = samples
        return self._samples[metric]


def compare_with_baseline(baseline: Baseline, table: ScoreTable) -> BaselineComparator:
    """Compare the current state of `table` with `baseline`, which must have the same judges."""
    baseline_checks = [
        name.removeprefix("checks.") for name in baseline.metrics if name.startswith("checks.")
    ]
    shared_checks = {name: column for name, column in table.checks.items() if name in baseline_checks}
    current = build_baseline(replace(table, checks=shared_checks), "", baseline.judges)
    coverage = measure_coverage(baseline, current)
    is_compared = _select_comparable_rows(baseline, current, coverage)
    return BaselineComparator(
        before=baseline if is_compared.all() else select_baseline_rows(baseline, is_compared),
        after=current,
        score_widths={
            get_score_metric(name): scores.score_range[1] - scores.score_range[0]
            for name, scores in table.criteria.items()
        },
        coverage=coverage,
        before_positions=np.flatnonzero(is_compared),
        added_checks=[name for name in table.checks if name not in shared_checks],
        removed_checks=[name for name in baseline_checks if name not in shared_checks],
    )


def _select_comparable_rows(baseline: Baseline, current: Baseline, coverage: Coverage) -> BoolArray:
    """Select all of the baseline's rows, unless the run holds only some of its systems or questions."""
    is_compared = np.ones(len(baseline), dtype=bool)
    systems = current.groups[SYSTEM_COLUMN]
    if SYSTEM_COLUMN in baseline.groups and np.isin(systems, baseline.groups[SYSTEM_COLUMN]).all():
        is_compared &= np.isin(baseline.groups[SYSTEM_COLUMN], systems)
    if coverage.is_incomplete and coverage.shared_count == coverage.current_count:
        is_shared = is_compared & np.isin(baseline.question_key, current.question_key)
        return is_shared if is_shared.any() else is_compared
    return is_compared


def _build_delta(metric: str, samples: Samples, difference: Difference, is_paired: bool) -> MetricDelta:
    margin = Z95 * difference.standard_error
    return MetricDelta(
        before=samples.before.mean,
        after=samples.after.mean,
        value=difference.value,
        low=difference.value - margin,
        high=difference.value + margin,
        n=difference.n,
        unit=_UNITS.get(metric.partition(".")[0], "share"),
        paired=is_paired,
        flagged=False,
    )
