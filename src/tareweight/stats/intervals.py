"""95% confidence intervals for proportions, means and ratios. NaN marks a missing value."""

from math import exp, hypot, inf, log, sqrt
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tareweight.core.results import Estimate

FloatArray = NDArray[np.float64]
Z95 = NormalDist().inv_cdf(0.975)
# Keeps 95% coverage over four interim analyses of a sample that doubles (close to Pocock, 1977).
Z_GROUP_SEQUENTIAL = 2.4


class Bounds(NamedTuple):
    low: float
    high: float


class _Sample(NamedTuple):
    values: FloatArray
    weights: FloatArray
    clusters: NDArray[Any] | None


class _Moments(NamedTuple):
    mean: float
    variance_of_mean: float  # cluster-robust
    cluster_count: float  # effective, given the weights


def estimate_binomial_proportion(success_count: int, n: int) -> Estimate:
    """Return `success_count / n` for independent trials, with a two-sided Wilson (1927) score interval."""
    if n < 1 or not 0 <= success_count <= n:
        raise ValueError(f"expected n >= 1 and 0 <= success_count <= n, got {success_count=}, {n=}")
    return Estimate(success_count / n, *compute_wilson_bounds(success_count / n, n), n)


def compute_wilson_bounds(rate: float, effective_size: float, z: float = Z95) -> Bounds:
    """Return the Wilson score interval of `rate`. `effective_size` may be fractional."""
    center = (rate * effective_size + z**2 / 2) / (effective_size + z**2)
    margin = z * sqrt(effective_size * rate * (1 - rate) + z**2 / 4) / (effective_size + z**2)
    low = max(center - margin, 0.0) if rate > 0 else 0.0  # exact bounds avoid rounding error
    high = min(center + margin, 1.0) if rate < 1 else 1.0
    return Bounds(low, high)


def estimate_bounded_mean(
    values: ArrayLike,
    *,
    clusters: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    span: tuple[float, float] = (0.0, 1.0),
    z: float = Z95,
) -> Estimate | None:
    """Return the weighted mean of `values`, which lie within `span`, with the cluster as the sampling unit.

    The interval uses the observed variance plus z²/2 pseudo-observations at each end of `span` (after Agresti
    and Coull, 1998), so that a small constant sample does not give a zero-width interval.
    """
    sample = _drop_missing(values, weights, clusters)
    if not len(sample.values):
        return None
    minimum, width = span[0], span[1] - span[0]
    mean, variance, count = _compute_moments(sample._replace(values=(sample.values - minimum) / width))
    adjusted_count = count + z**2
    center = (mean * count + z**2 / 2) / adjusted_count
    observed_squares = count * (variance * count + (mean - center) ** 2)
    pseudo_squares = z**2 / 2 * (center**2 + (1 - center) ** 2)
    margin = z * sqrt(observed_squares + pseudo_squares) / adjusted_count
    low = minimum + width * max(min(center - margin, mean), 0.0)
    high = minimum + width * min(max(center + margin, mean), 1.0)
    value = float(np.average(sample.values, weights=sample.weights))
    return Estimate(value, min(low, value), max(high, value), len(sample.values))


def estimate_proportion(
    outcomes: ArrayLike, *, clusters: ArrayLike | None = None, weights: ArrayLike | None = None
) -> Estimate | None:
    """Return the weighted proportion of ones, with a Wilson interval at the effective size (Kish, 1965)."""
    sample = _drop_missing(outcomes, weights, clusters)
    if not len(sample.values):
        return None
    rate = float(np.average(sample.values, weights=sample.weights))
    return Estimate(rate, *compute_wilson_bounds(rate, compute_effective_size(*sample)), len(sample.values))


def estimate_positive_mean(values: ArrayLike) -> Estimate | None:
    """Return the mean of non-negative `values`, such as costs, with a normal interval truncated at zero."""
    observed = _drop_missing(values, None, None).values
    if not len(observed):
        return None
    mean = float(observed.mean())
    margin = Z95 * float(observed.std(ddof=1)) / sqrt(len(observed)) if len(observed) > 1 else mean
    return Estimate(mean, max(mean - margin, 0.0), mean + margin, len(observed))


def rescale_estimate(estimate: Estimate, factor: float, shift: float = 0.0) -> Estimate:
    """Return `estimate * factor + shift`. A negative `factor` swaps the bounds."""
    low, high = sorted(bound * factor + shift for bound in (estimate.low, estimate.high))
    return Estimate(estimate.value * factor + shift, low, high, estimate.n)


def estimate_ratio(numerator: Estimate, denominator: Estimate) -> Estimate | None:
    """Return a ratio of non-negative estimates, combining margins on the log scale (Zou and Donner, 2008).

    Returns None if the interval of `denominator` includes zero.
    """
    if denominator.low <= 0:
        return None
    if numerator.value == 0:
        return Estimate(0.0, 0.0, numerator.high / denominator.low, numerator.n)
    value = numerator.value / denominator.value
    lower_margin = inf
    if numerator.low > 0:
        lower_margin = hypot(log(numerator.value / numerator.low), log(denominator.high / denominator.value))
    upper_margin = hypot(log(numerator.high / numerator.value), log(denominator.value / denominator.low))
    return Estimate(value, value * exp(-lower_margin), value * exp(upper_margin), numerator.n)


def compute_effective_size(values: FloatArray, weights: FloatArray, clusters: NDArray[Any] | None) -> float:
    """Return the size of an independent, unweighted sample whose mean would have the same variance."""
    mean, variance_of_mean, cluster_count = _compute_moments(_Sample(values, weights, clusters))
    variance = float(np.average((values - mean) ** 2, weights=weights))
    if variance < 1e-12:
        return cluster_count
    row_count = float(weights.sum() ** 2 / (weights**2).sum())
    if cluster_count > row_count * (1 - 1e-9):
        return min(variance / variance_of_mean, row_count)
    # Few clusters underestimate the between-cluster variance, so add a perfectly correlated pseudo-cluster.
    relative_variance = (cluster_count - 1) * variance_of_mean / variance + 1 / cluster_count
    return min(cluster_count / relative_variance, row_count)


def _drop_missing(values: ArrayLike, weights: ArrayLike | None, clusters: ArrayLike | None) -> _Sample:
    all_values = np.asarray(values, dtype=float)
    all_weights = np.ones(len(all_values)) if weights is None else np.asarray(weights, dtype=float)
    mask = ~np.isnan(all_values)
    cluster_ids = None if clusters is None else np.asarray(clusters)[mask]
    return _Sample(all_values[mask], all_weights[mask], cluster_ids)


def _compute_moments(sample: _Sample) -> _Moments:
    values, weights, clusters = sample
    total_weight = weights.sum()
    mean = float((values * weights).sum() / total_weight)
    residuals = weights * (values - mean)
    if clusters is not None:
        cluster_indices = np.unique(clusters, return_inverse=True)[1]
        residuals = np.bincount(cluster_indices, residuals).astype(float)
        weights = np.bincount(cluster_indices, weights).astype(float)
    variance_of_mean = float((residuals**2).sum() / total_weight**2)
    return _Moments(mean, variance_of_mean, float(total_weight**2 / (weights**2).sum()))
