"""Rank statistics of scores against labels, and reliability among several raters."""

from collections.abc import Sequence
from math import atanh, sqrt, tanh

import numpy as np
from numpy.typing import ArrayLike

from tareweight.core.results import Estimate
from tareweight.stats.intervals import Z95, FloatArray, compute_wilson_bounds

_MAX_CORRELATION = 1 - 1e-12  # keeps Fisher's transformation finite


def compute_midranks(values: FloatArray, weights: FloatArray) -> FloatArray:
    """Return each value's weighted rank as a fraction of the total weight, with ties at their mean rank."""
    _, level_indices = np.unique(values, return_inverse=True)
    level_weights = np.bincount(level_indices, weights)
    ranks: FloatArray = (np.cumsum(level_weights) - level_weights / 2)[level_indices] / weights.sum()
    return ranks


def estimate_spearman(x: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None) -> Estimate | None:
    """Return Spearman's rho, with Bonett and Wright's (2000) interval. None if `x` or `y` is constant."""
    x_values, y_values = np.asarray(x, dtype=float), np.asarray(y, dtype=float)
    if len(x_values) < 2 or np.ptp(x_values) == 0 or np.ptp(y_values) == 0:
        return None
    row_weights = _to_weights(weights, len(x_values))
    x_ranks, y_ranks = (compute_midranks(values, row_weights) - 0.5 for values in (x_values, y_values))
    spread = sqrt(float(row_weights @ x_ranks**2) * float(row_weights @ y_ranks**2))
    rho = float(np.clip(row_weights @ (x_ranks * y_ranks) / spread, -1, 1))
    effective_size = _compute_kish_size(row_weights)
    if effective_size <= 3:
        return Estimate(rho, -1.0, 1.0, len(x_values))
    center = atanh(rho * _MAX_CORRELATION)
    margin = Z95 * sqrt((1 + rho**2 / 2) / (effective_size - 3))
    return Estimate(rho, min(tanh(center - margin), rho), max(tanh(center + margin), rho), len(x_values))


def estimate_roc_auc(
    scores: ArrayLike, passed: ArrayLike, weights: ArrayLike | None = None
) -> Estimate | None:
    """Return the probability that a passing item outscores a failing one, a tie counting half.

    The interval is Wilson's, at the sample size that has Hanley and McNeil's (1982) variance.
    Returns None if `passed` is constant.
    """
    values, is_positive = np.asarray(scores, dtype=float), np.asarray(passed, dtype=bool)
    if is_positive.all() or not is_positive.any():
        return None
    row_weights = _to_weights(weights, len(values))
    ranks = compute_midranks(values, row_weights)
    positive_rank, negative_rank = (
        float(np.average(ranks[mask], weights=row_weights[mask])) for mask in (is_positive, ~is_positive)
    )
    auc = min(max(0.5 + positive_rank - negative_rank, 0.0), 1.0)
    positive_count, negative_count = (
        _compute_kish_size(row_weights[mask]) for mask in (is_positive, ~is_positive)
    )
    inflation = 1 + (positive_count - 1) * (1 - auc) / (2 - auc) + (negative_count - 1) * auc / (1 + auc)
    bounds = compute_wilson_bounds(auc, positive_count * negative_count / inflation)
    return Estimate(auc, min(bounds.low, auc), max(bounds.high, auc), len(values))


def estimate_krippendorff_alpha(ratings: Sequence[Sequence[float]], *, is_nominal: bool) -> Estimate | None:
    """Return Krippendorff's alpha of each item's `ratings`, with a jackknife interval over items.

    The distance is nominal or else interval. Items with one rating are ignored, and the result is None if
    all other ratings are equal.
    """
    units = [unit for unit in ratings if len(unit) > 1]
    values = np.array([value for unit in units for value in unit], dtype=float)
    if not units or np.ptp(values) == 0:
        return None
    # Both distances are squared Euclidean ones: between one-hot vectors, or between the values.
    points = (values[:, None] == np.unique(values)).astype(float) if is_nominal else values[:, None]
    counts = np.array([len(unit) for unit in units])
    starts = np.cumsum(counts) - counts
    sums = np.add.reduceat(points, starts)
    squares = np.add.reduceat((points**2).sum(axis=1), starts)
    within = (counts * squares - (sums**2).sum(axis=1)) / (counts - 1)

    def compute_alpha(
        count: FloatArray, total: FloatArray, square: FloatArray, part: FloatArray
    ) -> FloatArray:
        with np.errstate(divide="ignore", invalid="ignore"):
            alphas: FloatArray = 1 - (count - 1) * part / (count * square - (total**2).sum(axis=-1))
        return alphas

    columns = (counts.astype(float), sums, squares, within)
    alpha = float(compute_alpha(*(column.sum(axis=0) for column in columns)))
    jackknife_alphas = compute_alpha(*(column.sum(axis=0) - column for column in columns))
    if len(units) < 3 or not np.isfinite(jackknife_alphas).all():
        return Estimate(alpha, min(-1.0, alpha), 1.0, len(units))
    # One discordant item in n moves alpha by about 2/n, which a unanimous sample does not reveal.
    margin = max(Z95 * sqrt((len(units) - 1) * float(jackknife_alphas.var())), Z95 / len(units))
    return Estimate(alpha, min(max(alpha - margin, -1.0), alpha), min(alpha + margin, 1.0), len(units))


def _to_weights(weights: ArrayLike | None, size: int) -> FloatArray:
    return np.ones(size) if weights is None else np.asarray(weights, dtype=float)


def _compute_kish_size(weights: FloatArray) -> float:
    return float(weights.sum() ** 2 / (weights**2).sum())
