"""The weekly agreement of a judge with human raters, and the alert for a drop in it."""

from collections.abc import Mapping, Sequence
from datetime import date

import numpy as np
from msgspec import Struct

from tareweight.core.results import Estimate
from tareweight.results.weekly import DriftAlert
from tareweight.stats.drift import BinomialCount, detect_drops, pool_counts
from tareweight.stats.intervals import FloatArray, compute_effective_size, compute_wilson_bounds
from tareweight.stats.sampling import IntArray


class AgreementSample(Struct, frozen=True):
    """The rows of one week that have both a verdict and a label from the daily queue."""

    agreements: FloatArray  # 1 where the verdict equals the label, 0 where not, 0.5 where raters split evenly
    weights: FloatArray
    clusters: IntArray

    def __len__(self) -> int:
        return len(self.agreements)

    def to_binomial_count(self) -> BinomialCount:
        effective_size = compute_effective_size(self.agreements, self.weights, self.clusters)
        rate = float(np.average(self.agreements, weights=self.weights))
        return BinomialCount(rate * effective_size, effective_size)


def estimate_pooled_agreement(samples: Sequence[AgreementSample]) -> Estimate:
    """Pool non-empty `samples`, each weighted by its effective size as in the drift test."""
    count = pool_counts([sample.to_binomial_count() for sample in samples])
    rate = min(count.rate, 1.0)
    low, high = compute_wilson_bounds(rate, count.trials)
    return Estimate(rate, low, high, sum(map(len, samples)))


def detect_drift(samples_by_week: Mapping[date, AgreementSample]) -> dict[date, DriftAlert]:
    """Return the alert that is active at the end of each week that has one.

    `samples_by_week` holds the non-empty samples of a single judge, since a judge is compared only with
    its own earlier weeks.
    """
    week_starts = sorted(samples_by_week)
    samples = [samples_by_week[week_start] for week_start in week_starts]
    change_points = detect_drops([sample.to_binomial_count() for sample in samples])
    return {
        week_start: DriftAlert(
            since=week_starts[change_point.drop_indices[0]],
            before=estimate_pooled_agreement([samples[index] for index in change_point.baseline_indices]),
            after=estimate_pooled_agreement([samples[index] for index in change_point.drop_indices]),
        )
        for week_start, change_point in zip(week_starts, change_points, strict=True)
        if change_point
    }
