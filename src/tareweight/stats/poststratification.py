"""Estimators that combine labels on a subsample with a classifier's predictions on the whole sample."""

from collections.abc import Mapping
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tareweight.core.results import Estimate
from tareweight.stats.intervals import Z95, FloatArray, compute_effective_size

POSTERIOR_DRAW_COUNT = 10_000


def estimate_poststratified_mean(
    strata: ArrayLike,
    labels: ArrayLike,
    *,
    weights: ArrayLike | None = None,
    label_weights: ArrayLike | None = None,
    clusters: ArrayLike | None = None,
    known_means: Mapping[int, float] | None = None,
    finite_population: bool = False,
    z: float = Z95,
) -> Estimate | None:
    """Estimate the mean label of all items by post-stratification (Holt and Smith, 1979).

    The interval is sampled from Beta(k + 1/S, n - k + 1/S) for the mean of each of the S estimated strata,
    and from a Dirichlet distribution for the stratum proportions.

    Args:
        strata: Each row's stratum, such as the judge's verdict.
        labels: Each row's label from 0 to 1, or NaN if it has none.
        weights: The number of items that each row represents.
        label_weights: The inverse of each row's probability of being labelled.
        clusters: Each row's cluster. Ignored if `finite_population` is set.
        known_means: The means of the strata that need no labels.
        finite_population: Estimate the mean of these items, not of the distribution that produced them.
            The interval then has zero width once every item is labelled.
        z: The normal quantile that sets the confidence level.

    Returns:
        None if there are no rows, or if labels are needed and there are none.
    """
    row_strata = np.asarray(strata)
    row_labels = np.asarray(labels, dtype=float)
    row_count = len(row_strata)
    row_weights = _to_weights(weights, row_count)
    row_label_weights = _to_weights(label_weights, row_count)
    row_clusters = None if clusters is None or finite_population else np.asarray(clusters)
    known_means = known_means or {}

    stratum_codes, stratum_indices = np.unique(row_strata, return_inverse=True)
    estimated_codes = [code for code in stratum_codes.tolist() if code not in known_means]
    is_labeled = ~np.isnan(row_labels) & np.isin(row_strata, estimated_codes)
    if not row_count or (estimated_codes and not is_labeled.any()):
        return None

    rng = np.random.default_rng(0)
    stratum_sizes = np.bincount(stratum_indices, row_weights)
    means = np.empty(len(stratum_codes))
    mean_draws = np.empty((POSTERIOR_DRAW_COUNT, len(stratum_codes)))
    for index, code in enumerate(stratum_codes.tolist()):
        if code in known_means:
            means[index] = mean_draws[:, index] = known_means[code]
            continue
        mask = is_labeled & (stratum_indices == index)
        mean, label_count = 0.5, 0.0
        if mask.any():
            stratum_labels, stratum_weights = row_labels[mask], row_label_weights[mask]
            stratum_clusters = None if row_clusters is None else row_clusters[mask]
            mean = float(np.average(stratum_labels, weights=stratum_weights))
            label_count = compute_effective_size(stratum_labels, stratum_weights, stratum_clusters)
        prior = 1 / len(estimated_codes)
        draws = rng.beta(mean * label_count + prior, (1 - mean) * label_count + prior, POSTERIOR_DRAW_COUNT)
        labeled_fraction = mask.sum() / stratum_sizes[index] if finite_population else 0.0
        means[index] = mean
        mean_draws[:, index] = _apply_finite_population_correction(draws, mean, labeled_fraction)

    population_size = stratum_sizes.sum()
    proportions = stratum_sizes / population_size
    effective_size = compute_effective_size(means[stratum_indices], row_weights, row_clusters)
    sampling_fraction = row_count / population_size if finite_population else 0.0
    proportion_draws = _apply_finite_population_correction(
        rng.dirichlet(proportions * effective_size, POSTERIOR_DRAW_COUNT), proportions, sampling_fraction
    )
    tail_probability = NormalDist().cdf(-z)
    overall_draws = (proportion_draws * mean_draws).sum(axis=1)
    low, high = np.quantile(overall_draws, [tail_probability, 1 - tail_probability]).clip(0, 1)
    value = float((stratum_sizes * means).sum() / population_size)
    return Estimate(value, min(float(low), value), max(float(high), value), int(is_labeled.sum()))


def adjust_for_misclassification(
    observed_rate: float, sensitivity: float, specificity: float
) -> float | None:
    """Return the true rate that `observed_rate` implies (Rogan and Gladen, 1978).

    Returns None if the classifier is no better than random.
    """
    youden_index = sensitivity + specificity - 1
    if youden_index <= 0:
        return None
    return min(max((observed_rate + specificity - 1) / youden_index, 0.0), 1.0)


def _to_weights(weights: ArrayLike | None, row_count: int) -> NDArray[Any]:
    return np.ones(row_count) if weights is None else np.asarray(weights, dtype=float)


def _apply_finite_population_correction(
    draws: FloatArray, center: FloatArray | float, sampling_fraction: float
) -> FloatArray:
    """Shrink `draws` towards `center` by the square root of the unsampled fraction."""
    return center + (draws - center) * float(np.sqrt(max(1 - sampling_fraction, 0.0)))
