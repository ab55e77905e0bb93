"""The success rates and agreement of a group of stored rows, such as one judge's rows in one week."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tareweight.core.results import Estimate
from tareweight.metrics.drift import AgreementSample, estimate_pooled_agreement
from tareweight.metrics.success import Outcomes, estimate_success_rate, get_weighted_outcomes
from tareweight.metrics.validity import find_validity_error
from tareweight.metrics.weekly_labels import split_by_value
from tareweight.results.weekly import JudgeMetrics, SuccessBasis
from tareweight.stats.intervals import (
    FloatArray,
    estimate_bounded_mean,
    estimate_positive_mean,
    estimate_proportion,
    estimate_ratio,
)
from tareweight.stats.poststratification import estimate_poststratified_mean
from tareweight.stats.sampling import BoolArray, IntArray

# Strata 0 and 1 are the judge's verdicts.
_NOT_CLEAN_STRATUM = 2
_NO_VERDICT_STRATUM = 3


@dataclass(frozen=True)
class RowGroup:
    """Rows sorted by question, with the columns of `TrendColumns` and also `human` and `label_weight`."""

    columns: dict[str, NDArray[Any]]

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self.columns[name]

    def __len__(self) -> int:
        return len(self["key"])

    @cached_property
    def clusters(self) -> IntArray | None:
        """Each row's question, or None if no question repeats."""
        questions = self["question"]
        return questions if (questions[1:] == questions[:-1]).any() else None

    @cached_property
    def agreement_sample(self) -> AgreementSample:
        indices = np.flatnonzero(~np.isnan(self["human"] + self["passed"]))
        return AgreementSample(
            agreements=1 - abs(self["human"][indices] - self["passed"][indices]),
            # Each row was sampled twice: for the judge, and for a human rater.
            weights=self["label_weight"][indices] / self["inclusion_probability"][indices],
            clusters=self["question"][indices],
        )

    def select_rows(self, mask: BoolArray) -> "RowGroup":
        if mask.all():
            return self
        return RowGroup({name: column[mask] for name, column in self.columns.items()})

    def get_signals(self, kind: str) -> dict[str, FloatArray]:
        """Return the columns of `kind` ("checks", "triggers" or "similarity") that have any value."""
        prefix = f"{kind}."
        return {
            name.removeprefix(prefix): column
            for name, column in self.columns.items()
            if name.startswith(prefix) and not np.isnan(column).all()
        }

    def build_outcomes(self, *, has_judge: bool) -> Outcomes:
        """Without labels, the rates of these outcomes are the same as a run's rates by the judge."""
        return Outcomes(
            clean=self["clean"],
            passed=self["passed"],
            human=np.full(len(self), np.nan),
            inclusion_probability=self["inclusion_probability"],
            clusters=self.clusters,
            has_checks=bool(self.get_signals("checks")),
            has_judge=has_judge,
        )

    def count_labeled_items(self, mask: BoolArray | bool = True) -> int:
        return len(set(self["key"][mask & ~np.isnan(self["human"])].tolist()))


def compute_judge_metrics(
    rows: RowGroup, judge: str | None, max_unscored_fraction: float, score_range: tuple[float, float]
) -> JudgeMetrics:
    """Compute the metrics of `rows`. The verdicts are ignored if too many of them are unscored."""
    outcomes = rows.build_outcomes(has_judge=judge is not None)
    metrics = JudgeMetrics(
        judge=judge, judged=int(outcomes.is_sampled.sum()), unscored=int(outcomes.has_judge_error.sum())
    )
    validity_error = find_validity_error(
        Counter(unscored=metrics.unscored), metrics.judged, max_unscored_fraction
    )
    if judge and not validity_error:
        weights = 1 / outcomes.inclusion_probability
        sample = rows.agreement_sample
        mean_score = None
        if not np.isnan(scores := rows["score"]).all():
            # Recorded verdicts may keep one judge's name across scales.
            span = (
                float(np.nanmin(scores, initial=score_range[0])),
                float(np.nanmax(scores, initial=score_range[1])),
            )
            mean_score = estimate_bounded_mean(scores, weights=weights, clusters=rows.clusters, span=span)
            metrics = replace(metrics, score_range=span)
        metrics = replace(
            metrics,
            pass_rate=estimate_proportion(outcomes.passed, weights=weights, clusters=rows.clusters),
            mean_score=mean_score,
            success_by_judge=estimate_success_rate(outcomes),
            success_corrected=_estimate_corrected_success(rows, outcomes),
            agreement=estimate_pooled_agreement([sample]) if len(sample) else None,
        )
    elif not judge:
        metrics = replace(metrics, success_by_checks=estimate_success_rate(outcomes))
    return _attach_success_rate(metrics, rows)


def estimate_slice_success(
    rows: RowGroup, slice_values: Mapping[str, Sequence[str]], *, has_judge: bool
) -> dict[str, dict[str, Estimate]]:
    """Return the success rate by the judge, or else by the checks, by column and then by value."""
    rates: dict[str, dict[str, Estimate]] = {}
    for column, values in slice_values.items():
        codes = rows[f"slices.{column}"]
        sliced_indices = np.flatnonzero(codes >= 0)
        for indices in split_by_value(sliced_indices, codes[sliced_indices]):
            slice_rows = RowGroup({name: cells[indices] for name, cells in rows.columns.items()})
            if rate := estimate_success_rate(slice_rows.build_outcomes(has_judge=has_judge)):
                rates.setdefault(column, {})[values[codes[indices[0]]]] = rate
    return rates


def estimate_human_success(
    rows: RowGroup, verdicts: FloatArray | None = None, weights: FloatArray | None = None
) -> Estimate | None:
    """Estimate success under the human labels, post-stratified on the checks and on any `verdicts`.

    A row whose entry in `weights` is NaN is excluded.
    """
    if not rows.count_labeled_items():
        return None
    if weights is None:
        weights = np.ones(len(rows))
    if verdicts is None:
        verdicts = np.full(len(rows), np.nan)
    strata = np.where(
        rows["clean"] == 0, _NOT_CLEAN_STRATUM, np.nan_to_num(verdicts, nan=_NO_VERDICT_STRATUM)
    )
    is_included = ~np.isnan(rows["clean"]) & ~np.isnan(weights)
    estimate = estimate_poststratified_mean(
        strata.astype(np.int8)[is_included],
        rows["human"][is_included],
        weights=weights[is_included],
        label_weights=(rows["label_weight"] * weights)[is_included],
        clusters=None if rows.clusters is None else rows.clusters[is_included],
        known_means={_NOT_CLEAN_STRATUM: 0.0},
    )
    return estimate and replace(estimate, n=rows.count_labeled_items(is_included))


def _estimate_corrected_success(rows: RowGroup, outcomes: Outcomes) -> Estimate | None:
    """The judged rows represent all rows. If most labels are on unjudged rows, those form a stratum."""
    is_clean, has_verdict = outcomes.clean == 1, ~np.isnan(outcomes.passed)
    judged_label_count = rows.count_labeled_items(is_clean & has_verdict)
    if not judged_label_count:
        return None
    if rows.count_labeled_items(is_clean & ~has_verdict) > judged_label_count:
        return estimate_human_success(rows, outcomes.passed)
    values, weights = get_weighted_outcomes(outcomes, success=True)
    return estimate_human_success(rows, outcomes.passed, np.where(np.isnan(values), np.nan, weights))


def _attach_success_rate(metrics: JudgeMetrics, rows: RowGroup) -> JudgeMetrics:
    """Set `success_rate` to the most reliable estimate available, with its basis and cost."""
    basis: SuccessBasis
    if success_rate := metrics.success_corrected:
        basis = "corrected"
    elif success_rate := metrics.success_by_judge:
        basis = "judge"
    elif success_rate := estimate_human_success(rows):
        basis = "people"
    elif success_rate := metrics.success_by_checks:
        basis = "checks"
    else:
        return metrics
    mean_cost = estimate_positive_mean(rows["cost"])
    cost_per_success = estimate_ratio(mean_cost, success_rate) if mean_cost else None
    return replace(metrics, success_rate=success_rate, success_basis=basis, cost_per_success=cost_per_success)
