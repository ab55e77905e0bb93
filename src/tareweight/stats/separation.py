"""Anytime-valid tests of the differences between the top K systems and the rest.

Each test is Robbins's (1970) normal-mixture likelihood ratio, self-normalised over questions (de la Peña,
Klass and Lai, 2004). It is asymptotically a martingale under its null hypothesis, so by Ville's inequality it
ever reaches 1/α with probability at most α. The top K is established if every difference across its boundary
is, which needs no correction for multiplicity (Berger, 1982).
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from tareweight.stats.bradley_terry import Posterior
from tareweight.stats.intervals import FloatArray
from tareweight.stats.sampling import IntArray

# The prior variances of a difference in log-odds: one for close systems, and one for distant systems.
_MIXTURE_VARIANCES = np.array([0.3, 3.0])[:, None] ** 2
_MIXTURE_WEIGHTS = np.array([0.8, 0.2])
_MAX_LOG_RATIO = 50


@dataclass(frozen=True)
class BoundaryDifferences:
    """Parallel arrays with one entry for each pair of a system inside the top K and one outside it."""

    inside: IntArray
    outside: IntArray
    differences: FloatArray  # in log-odds, and non-negative
    model_variances: FloatArray
    robust_variances: FloatArray
    question_counts: FloatArray  # of the system that has fewer

    def compute_p_values(self, null_difference: float = 0.0) -> FloatArray:
        """Return the two-sided, anytime-valid p-value of each difference against `null_difference`."""
        squares = (self.differences - null_difference) ** 2
        # The variance under the null includes the squared effect, so few questions can never reject it.
        null_variances = self.robust_variances + squares / self.question_counts.clip(1)
        variances = np.maximum(self.model_variances, null_variances)
        shrinkage = _MIXTURE_VARIANCES / (_MIXTURE_VARIANCES + variances)
        log_ratios = (np.log1p(-shrinkage) + shrinkage * squares / variances) / 2
        p_values: FloatArray = 1 / (_MIXTURE_WEIGHTS @ np.exp(log_ratios.clip(max=_MAX_LOG_RATIO))).clip(1)
        return p_values

    def find_equivalent(self, margin: float, alpha: float) -> NDArray[np.bool_]:
        """Return which differences are shown to be smaller than `margin`."""
        return (self.differences < margin) & (self.compute_p_values(margin) <= alpha)

    def select_pairs(self, mask: NDArray[np.bool_]) -> "BoundaryDifferences":
        return BoundaryDifferences(*(column[mask] for column in vars(self).values()))

    def scale_sample(self, factor: float) -> "BoundaryDifferences":
        """Return the same differences as if measured on `factor` times as many questions."""
        return replace(
            self,
            model_variances=self.model_variances / factor,
            robust_variances=self.robust_variances / factor,
            question_counts=self.question_counts * factor,
        )


def compute_difference_variances(covariance: FloatArray, first: IntArray, second: IntArray) -> FloatArray:
    return covariance[first, first] + covariance[second, second] - 2 * covariance[first, second]


def compute_boundary_differences(posterior: Posterior, k: int) -> BoundaryDifferences:
    order = np.argsort(-posterior.strengths, kind="stable")
    inside, outside = np.repeat(order[:k], len(order) - k), np.tile(order[k:], k)

    return BoundaryDifferences(
        inside=inside,
        outside=outside,
        differences=posterior.strengths[inside] - posterior.strengths[outside],
        model_variances=compute_difference_variances(posterior.covariance, inside, outside),
        robust_variances=compute_difference_variances(posterior.robust_covariance, inside, outside),
        question_counts=np.minimum(posterior.question_counts[inside], posterior.question_counts[outside]),
    )
