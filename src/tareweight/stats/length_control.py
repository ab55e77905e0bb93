"""Style-controlled win rates. A gap is the log ratio of two answers' lengths or amounts of Markdown."""

from math import ceil

import numpy as np
from numpy.typing import ArrayLike

from tareweight.core.results import Estimate
from tareweight.stats.intervals import Z95, FloatArray, compute_wilson_bounds

# A difference in length below either threshold, about one word, counts as a gap of 0.
_MIN_CHARACTER_DIFFERENCE = 10
_MIN_RELATIVE_DIFFERENCE = 0.02
_MIN_FORMATTING_GAP = 0.2
_FORMATTING_PSEUDOCOUNT = 2

# Lengths overlap if each side is at least as long as the other in this number and this proportion of pairs,
# and the median length ratio does not exceed the maximum.
_MIN_OVERLAP_COUNT = 10
_MIN_OVERLAP_PROPORTION = 0.05
_MAX_MEDIAN_RATIO = 5

_PRIOR_SD = 3.0  # in log-odds; keeps the coefficients finite under complete separation
_MAX_NEWTON_STEPS = 50


def compute_length_gaps(lengths: ArrayLike, other_lengths: ArrayLike) -> FloatArray:
    """Return the log of each length ratio: positive where `lengths` is greater, 0 where nearly equal."""
    first, second = np.asarray(lengths, dtype=float), np.asarray(other_lengths, dtype=float)
    min_difference = np.maximum(
        _MIN_CHARACTER_DIFFERENCE, _MIN_RELATIVE_DIFFERENCE * np.maximum(first, second)
    )
    return np.where(np.abs(first - second) >= min_difference, np.log((first + 1) / (second + 1)), 0.0)


def compute_formatting_gaps(counts: ArrayLike, other_counts: ArrayLike) -> FloatArray:
    """Return the log of each smoothed ratio of Markdown elements, or 0 where they are nearly equal."""
    gaps = np.log(np.add(counts, _FORMATTING_PSEUDOCOUNT) / np.add(other_counts, _FORMATTING_PSEUDOCOUNT))
    return np.where(np.abs(gaps) >= _MIN_FORMATTING_GAP, gaps, 0.0)


def compute_style_covariates(gaps: FloatArray) -> FloatArray:
    """Return columns for the sign and then the size of each column of `gaps`, since judges may reward either.

    The size saturates, which limits the leverage of very short answers.
    """
    return np.column_stack([np.sign(gaps), 2 * np.tanh(gaps / 2)])


def is_style_confounded(gaps: FloatArray, win_rate: float) -> bool:
    """Return whether the winner's `gaps` are positive often enough, or by enough, to explain `win_rate`."""
    win_margin = 2 * abs(win_rate - 0.5)
    return bool(np.sign(gaps).mean() >= min(0.2, win_margin / 2) or gaps.mean() >= 0.2)


def find_nearest_supported_gap(gaps: FloatArray) -> float:
    """Return the gap nearest to 0 within the support of `gaps`. Adjusting beyond it would extrapolate."""
    if not len(gaps):
        return 0.0
    tail_size = max(_MIN_OVERLAP_COUNT, ceil(_MIN_OVERLAP_PROPORTION * len(gaps)))
    tail_size = min(tail_size, (len(gaps) + 1) // 2)
    median_gap, max_distance = np.median(gaps), np.log(_MAX_MEDIAN_RATIO)
    tail_bounds = np.sort(gaps)[[tail_size - 1, -tail_size]]
    low, high = np.clip(tail_bounds, median_gap - max_distance, median_gap + max_distance)
    return float(np.clip(0, low, high))


def has_style_overlap(gaps: FloatArray) -> bool:
    """Return whether a gap of 0 lies within the support of `gaps`."""
    return len(gaps) >= 2 * _MIN_OVERLAP_COUNT and find_nearest_supported_gap(gaps) == 0


def estimate_style_controlled_win_rate(
    wins: FloatArray, gaps: FloatArray, clusters: ArrayLike
) -> Estimate | None:
    """Return the win rate that a logistic regression on `gaps` predicts at 0, or None without overlap.

    After Dubois et al. (2024, arXiv 2404.04475). `gaps` may have several columns, and `wins` may be
    fractional. The variance is cluster-robust.
    """
    if not all(map(has_style_overlap, np.atleast_2d(gaps.T))):
        return None
    design = np.column_stack([np.ones(len(wins)), compute_style_covariates(gaps)])
    prior_precision = np.eye(design.shape[1]) / _PRIOR_SD**2
    coefficients = np.zeros(design.shape[1])
    for _ in range(_MAX_NEWTON_STEPS):
        probabilities = to_probability(design @ coefficients)
        information = design.T * (probabilities * (1 - probabilities)) @ design
        covariance = np.linalg.inv(information + prior_precision)
        step = covariance @ (design.T @ (wins - probabilities) - prior_precision @ coefficients)
        coefficients += step
        if np.abs(step).max() < 1e-8:
            break
    cluster_indices = np.unique(np.asarray(clusters), return_inverse=True)[1]
    influences = np.bincount(cluster_indices, (wins - probabilities) * (design @ covariance[0]))
    # The prior's term is the only source of variance under complete separation.
    variance = influences @ influences + covariance[0] @ prior_precision @ covariance[0]
    log_odds = coefficients[0] + Z95 * np.sqrt(variance) * np.array([0, -1, 1])
    value, low, high = to_probability(log_odds).tolist()
    # Constant outcomes have zero residuals, so a Wilson interval sets the minimum width.
    narrowest = compute_wilson_bounds(value, 4 * len(influences))
    return Estimate(value, min(low, narrowest.low), max(high, narrowest.high), len(wins))


def to_probability(log_odds: FloatArray) -> FloatArray:
    """Apply the logistic function, in a form that cannot overflow."""
    return 0.5 + 0.5 * np.tanh(log_odds / 2)
