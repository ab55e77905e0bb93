"""The difference between the means of two weighted samples, and its significance."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import sqrt
from statistics import NormalDist
from typing import Any, Literal, Self

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from tareweight.stats.intervals import Z95, FloatArray


@dataclass(frozen=True)
class WeightedSample:
    """Observations of one metric, each with its sampling weight and its cluster."""

    values: FloatArray
    weights: FloatArray
    clusters: NDArray[Any]

    @classmethod
    def from_strata(cls, values: FloatArray, strata: NDArray[Any], clusters: NDArray[Any]) -> Self:
        """Drop NaN `values` and weight the rest up to the sizes of their `strata` (small integer codes)."""
        is_observed = ~np.isnan(values)
        observed_strata = strata[is_observed]
        stratum_sizes = np.bincount(strata)
        sample_sizes = np.bincount(observed_strata, minlength=len(stratum_sizes))
        weights = stratum_sizes[observed_strata] / sample_sizes[observed_strata]
        return cls(values[is_observed].astype(float), weights, clusters[is_observed])

    @property
    def mean(self) -> float:
        return float(np.average(self.values, weights=self.weights))


class Difference(Struct, frozen=True):
    value: float
    standard_error: float
    n: int

    def compute_p_value(self, direction: Literal[1, -1]) -> float:
        """Return the one-sided p-value of an increase (`direction` 1) or a decrease (-1)."""
        effect = self.value * direction
        if not self.standard_error:
            return float(effect <= 0)
        return NormalDist().cdf(-effect / self.standard_error)


def estimate_difference(
    before: WeightedSample, after: WeightedSample, *, value_range: float, finite_population: bool = False
) -> Difference:
    """Estimate `after.mean - before.mean` by linearisation, which pairs the clusters that both contain.

    Args:
        before: The earlier sample.
        after: The later sample.
        value_range: The maximum possible value minus the minimum. Pseudo-observations at both ends
            keep the standard error of a small constant sample above zero.
        finite_population: Count only the error from subsampling the two populations' own rows.
    """
    influences = []
    pseudo_variance = 0.0
    for sign, sample in ((-1, before), (1, after)):
        unsampled_fraction = 1 - 1 / sample.weights if finite_population else np.ones(len(sample.weights))
        normalized_weights = sample.weights / sample.weights.sum()
        residuals = sample.values - sample.mean
        influences.append(sign * normalized_weights * residuals * np.sqrt(unsampled_fraction))
        squared_weights = normalized_weights**2
        weight_factor = float(squared_weights.sum() * (squared_weights * unsampled_fraction).sum())
        pseudo_variance += (Z95 * value_range / 2) ** 2 * weight_factor
    clusters, cluster_indices = np.unique(
        np.concatenate([before.clusters, after.clusters]), return_inverse=True
    )
    variance = float((np.bincount(cluster_indices, np.concatenate(influences)) ** 2).sum())
    if not finite_population:
        cluster_count = len(clusters)
        variance = variance * cluster_count / (cluster_count - 1) if cluster_count > 1 else value_range**2
    return Difference(
        value=after.mean - before.mean,
        standard_error=sqrt(variance + pseudo_variance),
        n=min(len(before.values), len(after.values)),
    )


def apply_holm_correction(p_values: Mapping[str, float], alpha: float) -> set[str]:
    """Return the hypotheses that are rejected at family-wise error rate `alpha` (Holm, 1979)."""
    rejected: set[str] = set()
    for name in sorted(p_values, key=p_values.__getitem__):
        if p_values[name] > alpha / (len(p_values) - len(rejected)):
            break
        rejected.add(name)
    return rejected
