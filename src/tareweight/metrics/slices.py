"""The metrics of each slice, and the search for slices that are worse than the rest."""

from collections.abc import Mapping
from dataclasses import replace
from statistics import NormalDist
from typing import Final, NamedTuple

import numpy as np

from tareweight.metrics.baseline_comparison import BaselineComparator
from tareweight.metrics.run_metrics import compute_run_metrics
from tareweight.metrics.score_table import Grouping, ScoreTable
from tareweight.metrics.success import estimate_success_rate, get_weighted_outcomes
from tareweight.results.run import MetricDelta, SliceMetrics, WorstSlice
from tareweight.stats.intervals import FloatArray, compute_effective_size

WORST_SLICE_ALPHA: Final = 0.025  # one-sided, over all the slices that are tested
MIN_SUCCESS_GAP: Final = 0.05
MAX_WORST_SLICE_COUNT: Final = 10


class _SliceTest(NamedTuple):
    z: float  # positive where the slice is worse than the rest
    column: str
    code: int
    gap: float
    other_rate: float


def compute_slice_metrics(
    table: ScoreTable, comparator: BaselineComparator | None
) -> dict[str, dict[str, SliceMetrics]]:
    slice_count = sum(len(grouping.names) for grouping in table.slices.values())
    return {
        column: {
            value: SliceMetrics(
                **vars(compute_run_metrics(table.select_rows(rows))),
                change=_compute_change(comparator.select_group(column, value), slice_count)
                if comparator
                else None,
            )
            for value, rows in grouping.iter_groups()
        }
        for column, grouping in table.slices.items()
    }


def find_worst_slices(table: ScoreTable, groupings: Mapping[str, Grouping]) -> list[WorstSlice]:
    """Return the slices that are worse than the rest, clearest first, with a Bonferroni correction."""
    groupings = {column: grouping for column, grouping in groupings.items() if len(grouping.names) > 1}
    if not groupings:
        return []
    outcomes = table.labeled_outcomes
    values, weights = get_weighted_outcomes(outcomes, success=True)
    is_observed = ~np.isnan(values)
    if not outcomes.defines_success or not is_observed.any():
        return []
    values, weights = values[is_observed], weights[is_observed]
    design_effect = 1.0
    if outcomes.clusters is not None:
        clustered_size = compute_effective_size(values, weights, outcomes.clusters[is_observed])
        design_effect = max(compute_effective_size(values, weights, None) / clustered_size, 1.0)
    tests = [
        test
        for column, grouping in groupings.items()
        for test in _test_slices(column, grouping.codes[is_observed], values, weights, design_effect)
    ]
    critical_z = NormalDist().inv_cdf(1 - WORST_SLICE_ALPHA / max(len(tests), 1))
    significant = sorted(
        (test for test in tests if test.z > critical_z and test.gap >= MIN_SUCCESS_GAP), reverse=True
    )
    worst_slices = []
    for test in significant[:MAX_WORST_SLICE_COUNT]:
        grouping = groupings[test.column]
        slice_table = table.select_rows(np.flatnonzero(grouping.codes == test.code))
        if success_rate := estimate_success_rate(slice_table.labeled_outcomes):
            worst_slices.append(
                WorstSlice(
                    column=test.column,
                    value=grouping.names[test.code],
                    items=len(slice_table),
                    success_rate=success_rate,
                    other_success_rate=test.other_rate,
                )
            )
    return worst_slices


def _compute_change(comparator: BaselineComparator, slice_count: int) -> MetricDelta | None:
    """Return the change in success, which is flagged only if it is significant among `slice_count` tests."""
    delta = comparator.compute_deltas((), ["success_rate"]).get("success_rate")
    if delta is None or not delta.flagged:
        return delta
    quantile = NormalDist().inv_cdf
    widening = quantile(1 - WORST_SLICE_ALPHA / slice_count) / quantile(1 - WORST_SLICE_ALPHA)
    return replace(delta, flagged=delta.value + widening * (delta.high - delta.value) < 0)


def _test_slices(
    column: str, codes: np.ndarray, values: FloatArray, weights: FloatArray, design_effect: float
) -> list[_SliceTest]:
    """Test each slice against the other rows by the signed likelihood ratio, at effective sample sizes."""
    sums = np.stack([np.bincount(codes, terms) for terms in (weights, weights * values, weights**2)])
    tested_codes = np.flatnonzero(sums[0])
    if len(tested_codes) < 2:
        return []
    own_sums = sums[:, tested_codes]
    other_sums = own_sums.sum(axis=1, keepdims=True) - own_sums
    rates, other_rates = (part[1] / part[0] for part in (own_sums, other_sums))
    sizes, other_sizes = (part[0] ** 2 / part[2] / design_effect for part in (own_sums, other_sums))
    corrected_rates = np.minimum(rates + 0.5 / sizes, other_rates)  # the continuity correction
    pooled_rates = (sizes * corrected_rates + other_sizes * other_rates) / (sizes + other_sizes)
    deviances = 2 * sizes * _compute_divergence(corrected_rates, pooled_rates)
    deviances += 2 * other_sizes * _compute_divergence(other_rates, pooled_rates)
    columns = (np.sqrt(np.maximum(deviances, 0)), tested_codes, other_rates - rates, other_rates)
    return [
        _SliceTest(z, column, code, gap, other_rate)
        for z, code, gap, other_rate in zip(*(array.tolist() for array in columns), strict=True)
    ]


def _compute_divergence(rates: FloatArray, reference_rates: FloatArray) -> FloatArray:
    """Return the Kullback-Leibler divergence between Bernoulli distributions."""
    p, q = (np.clip(array, 1e-12, 1 - 1e-12) for array in (rates, reference_rates))
    return np.asarray(p * np.log(p / q) + (1 - p) * np.log((1 - p) / (1 - q)))
