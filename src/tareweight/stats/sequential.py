"""An anytime-valid 95% confidence sequence for a bounded mean.

The method is that of Waudby-Smith and Ramdas (2024, "Estimating means of bounded random variables by
betting"). For a candidate mean m and a betting fraction λ, the product of 1 + λ(x/m − 1) is a non-negative
martingale if m is the true mean. By Ville's inequality it ever reaches 40 with probability at most 2.5%, so
such an m is rejected. A uniform mixture over fixed fractions needs no tuning, and makes the interval
independent of the order of the values.
"""

from math import log

import numpy as np
from numpy.typing import ArrayLike

from tareweight.core.results import Estimate
from tareweight.stats.intervals import FloatArray

# Small fractions have power against small effects, and large ones detect large effects early.
_BETTING_FRACTIONS = np.array([0.03, 0.08, 0.15, 0.25, 0.35, 0.5, 0.7, 0.85, 0.95])[:, None]
_LOG_REJECTION_THRESHOLD = log(40 * len(_BETTING_FRACTIONS))  # 2.5% for each bound
_BISECTION_STEPS = 20


def estimate_anytime_mean(values: ArrayLike, *, clusters: ArrayLike | None = None) -> Estimate | None:
    """Return the mean of `values` in [0, 1], ignoring NaNs. Each cluster's mean is one observation."""
    all_values = np.asarray(values, dtype=float)
    mask = ~np.isnan(all_values)
    if not mask.any():
        return None
    observations = all_values[mask]
    if clusters is not None:
        cluster_indices = np.unique(np.asarray(clusters)[mask], return_inverse=True)[1]
        observations = np.bincount(cluster_indices, observations) / np.bincount(cluster_indices)
    distinct_values, counts = np.unique(observations, return_counts=True)
    mean, frequencies = float(observations.mean()), counts.astype(float)
    low = _find_lower_bound(distinct_values, frequencies, mean)
    high = 1 - _find_lower_bound(1 - distinct_values, frequencies, 1 - mean)
    return Estimate(mean, low, max(high, mean), int(mask.sum()))


def _find_lower_bound(values: FloatArray, frequencies: FloatArray, mean: float) -> float:
    """Return the largest rejected mean, by bisection: the martingale decreases with the candidate mean."""
    if mean <= 0:
        return 0.0
    rejected, accepted = 0.0, mean
    for _ in range(_BISECTION_STEPS):
        candidate = (rejected + accepted) / 2
        log_martingales = np.log1p(_BETTING_FRACTIONS * (values / candidate - 1)) @ frequencies
        if np.logaddexp.reduce(log_martingales) >= _LOG_REJECTION_THRESHOLD:
            rejected = candidate
        else:
            accepted = candidate
    return rejected
