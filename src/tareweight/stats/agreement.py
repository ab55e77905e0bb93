"""Inter-rater agreement. Labels are integers from 0 to `class_count` - 1."""

from collections.abc import Iterable
from math import sqrt

import numpy as np
from numpy.typing import ArrayLike

from tareweight.core.results import Estimate
from tareweight.stats.intervals import Z95, FloatArray, compute_effective_size

DRAW_COUNT = 4000
PRIOR_OBSERVATIONS = 2.0  # the mass of the Jeffreys prior on a 2x2 table, divided equally among all cells


def compute_confusion_matrix(
    human: ArrayLike, judge: ArrayLike, class_count: int, weights: ArrayLike | None = None
) -> FloatArray:
    """Return counts, or sums of `weights`, indexed as `matrix[human, judge]`."""
    cell_indices = np.asarray(human, dtype=int) * class_count + np.asarray(judge, dtype=int)
    row_weights = None if weights is None else np.asarray(weights, dtype=float)
    counts = np.bincount(cell_indices, row_weights, class_count**2)
    return counts.reshape(class_count, class_count).astype(float)


def estimate_kappa(
    human: ArrayLike,
    judge: ArrayLike,
    class_count: int,
    *,
    quadratic: bool = False,
    weights: ArrayLike | None = None,
    clusters: ArrayLike | None = None,
) -> Estimate | None:
    """Return Cohen's kappa (1960), or its weighted form (1968) if `quadratic`.

    The interval comes from a Dirichlet posterior on the confusion matrix, at the effective sample size.
    Returns None if `human` and `judge` together contain fewer than two distinct labels.
    """
    human_labels, judge_labels = np.asarray(human, dtype=int), np.asarray(judge, dtype=int)
    if len(np.union1d(human_labels, judge_labels)) < 2:
        return None
    row_weights = np.ones(len(human_labels)) if weights is None else np.asarray(weights, dtype=float)
    cluster_ids = None if clusters is None else np.asarray(clusters)
    distances = np.subtract.outer(np.arange(class_count), np.arange(class_count))
    penalties = (distances**2 if quadratic else distances != 0).astype(float)
    matrix = compute_confusion_matrix(human_labels, judge_labels, class_count, row_weights)
    proportions = matrix / row_weights.sum()
    effective_size = compute_effective_size(penalties[human_labels, judge_labels], row_weights, cluster_ids)
    concentrations = (proportions * effective_size + PRIOR_OBSERVATIONS / class_count**2).ravel()
    draws = np.random.default_rng(0).dirichlet(concentrations, DRAW_COUNT).reshape(DRAW_COUNT, *matrix.shape)
    value = float(_compute_kappas(proportions[None], penalties)[0])
    low, high = np.quantile(_compute_kappas(draws, penalties), [0.025, 0.975])
    return Estimate(value, min(float(low), value), max(float(high), value), len(human_labels))


def _compute_kappas(matrices: FloatArray, penalties: FloatArray) -> FloatArray:
    """Return the kappa of each of a stack of confusion matrices that sum to 1."""
    expected = np.einsum("di,dj,ij->d", matrices.sum(axis=2), matrices.sum(axis=1), penalties)
    observed = (matrices * penalties).sum(axis=(1, 2))
    kappas: FloatArray = np.round(1 - observed / expected, 14) + 0.0  # adding 0.0 normalizes -0.0
    return kappas


def find_best_threshold(
    scores: ArrayLike, passed: ArrayLike, weights: ArrayLike, current: float, candidates: Iterable[float]
) -> float | None:
    """Return the threshold on `scores`, among `candidates` and `current`, that maximizes kappa with `passed`.

    Ties go to the threshold nearest to `current`. Returns None if `passed` is constant.
    """
    judge_scores, human_labels = np.asarray(scores, dtype=float), np.asarray(passed, dtype=int)
    if len(np.unique(human_labels)) < 2:
        return None
    thresholds = sorted({current, *candidates}, key=lambda threshold: (abs(threshold - current), threshold))
    matrices = np.array(
        [compute_confusion_matrix(human_labels, judge_scores >= value, 2, weights) for value in thresholds]
    )
    kappas = _compute_kappas(matrices / matrices[0].sum(), 1 - np.eye(2))
    return float(thresholds[int(kappas.round(9).argmax())])


def estimate_pooled_difference(
    outcomes: ArrayLike, in_group: ArrayLike, strata: ArrayLike
) -> Estimate | None:
    """Return the group's rate minus that of the other rows, pooled over `strata` (Mantel and Haenszel, 1959).

    Returns None if no stratum has rows both inside and outside the group.
    """
    values, group_mask = np.asarray(outcomes, float), np.asarray(in_group, bool)
    stratum_ids = np.asarray(strata)
    total_weight = weighted_difference = variance = 0.0
    row_count = 0
    for stratum_id in np.unique(stratum_ids):
        stratum_mask = stratum_ids == stratum_id
        inside, outside = values[stratum_mask & group_mask], values[stratum_mask & ~group_mask]
        if len(inside) and len(outside):
            weight = len(inside) * len(outside) / (len(inside) + len(outside))
            total_weight += weight
            weighted_difference += weight * float(inside.mean() - outside.mean())
            variance += weight**2 * (_compute_rate_variance(inside) + _compute_rate_variance(outside))
            row_count += len(inside) + len(outside)
    if not total_weight:
        return None
    value = weighted_difference / total_weight
    margin = Z95 * sqrt(variance) / total_weight
    return Estimate(value, max(value - margin, -1.0), min(value + margin, 1.0), row_count)


def _compute_rate_variance(outcomes: FloatArray) -> float:
    """Return the variance of a rate after adding one success and one failure (Agresti and Caffo, 2000)."""
    rate = (float(outcomes.sum()) + 1) / (len(outcomes) + 2)
    return rate * (1 - rate) / (len(outcomes) + 2)
