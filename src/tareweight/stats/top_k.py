"""The posterior distribution of the top K systems, and the choice of comparisons that narrow it."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from tareweight.stats.bradley_terry import Posterior
from tareweight.stats.intervals import FloatArray
from tareweight.stats.length_control import to_probability
from tareweight.stats.sampling import IntArray
from tareweight.stats.separation import BoundaryDifferences, compute_difference_variances

_DRAW_COUNT = 4000
_MIN_SELECTION_COUNT = 32  # greedy selections in a round; the number of systems if that is greater
_MAX_CANDIDATES = 2000  # matchups considered in a round


@dataclass(frozen=True)
class TopKPosterior:
    """Monte Carlo estimates for the K systems with the highest posterior mean."""

    order: IntArray  # system indices, by descending strength
    p_top: FloatArray  # each system's probability of being in the top K
    confidence: float  # the probability that the first K of `order` are the true top K
    draws: NDArray[np.float32]  # one row for each draw, one column for each system

    def compute_rank_intervals(self) -> IntArray:
        """Return the best and worst rank, counted from 1, of each system's 95% credible interval."""
        ranks = (-self.draws).argsort(axis=1).argsort(axis=1) + 1
        return np.quantile(ranks, [0.025, 0.975], axis=0, method="nearest").T.astype(np.int64)


def sample_top_k(posterior: Posterior, k: int, seed: int) -> TopKPosterior:
    """Estimate the distribution of the top `k` from seeded draws of the strengths."""
    system_count = len(posterior.strengths)
    if not 0 < k < system_count:
        raise ValueError(f"expected 0 < k < system_count, got {k=}, {system_count=}")
    # The covariance of zero-sum strengths is singular. A common random shift fixes that and preserves ranks.
    cholesky_factor = np.linalg.cholesky(posterior.strength_covariance + 1 / system_count)
    deviations = _draw_standard_normals(system_count, seed) @ cholesky_factor.T.astype(np.float32)
    draws = deviations + posterior.strengths.astype(np.float32)
    order = np.argsort(-posterior.strengths, kind="stable")
    in_top_k = draws >= np.partition(draws, -k, axis=1)[:, [-k]]
    margins = draws[:, order[:k]].min(axis=1) - draws[:, order[k:]].max(axis=1)
    return TopKPosterior(
        order=order,
        p_top=in_top_k.mean(axis=0),
        confidence=float((margins > 0).mean()),
        draws=draws,
    )


@lru_cache(maxsize=1)
def _draw_standard_normals(system_count: int, seed: int) -> NDArray[np.float32]:
    """Return common random numbers, so that Monte Carlo noise does not vary between rounds."""
    return np.random.default_rng(seed).standard_normal((_DRAW_COUNT, system_count), dtype=np.float32)


def select_matchups(
    posterior: Posterior,
    targets: BoundaryDifferences,
    remaining_calls: IntArray,
    round_size: int,
    rng: np.random.Generator,
) -> list[tuple[int, int]]:
    """Return up to `round_size` matchups (i < j), each at most `remaining_calls[i, j]` times.

    Selection is greedy on the reduction in the weighted variance of the differences in `targets` (an
    L-optimal design). The covariance is updated after each selection as if it had been judged.
    """
    first, second = np.nonzero(np.triu(remaining_calls, 1))
    covariance = posterior.strength_covariance.copy()
    win_probabilities = to_probability(posterior.strengths[first] - posterior.strengths[second])
    # The jitter breaks ties, which would otherwise favor low indices.
    information = win_probabilities * (1 - win_probabilities) * rng.uniform(0.99, 1, len(first)) + 1e-12
    laplacian = _build_target_laplacian(targets, len(covariance))
    variances = compute_difference_variances(covariance, first, second)
    benefits = compute_difference_variances(covariance @ laplacian @ covariance, first, second)
    if len(first) > _MAX_CANDIDATES:
        candidates = np.argpartition(-benefits * information, _MAX_CANDIDATES)[:_MAX_CANDIDATES]
        first, second = first[candidates], second[candidates]
        information, benefits, variances = (
            information[candidates],
            benefits[candidates],
            variances[candidates],
        )
    capacities = remaining_calls[first, second]
    calls_per_selection = max(1, round_size // max(_MIN_SELECTION_COUNT, len(covariance)))
    matchups: list[tuple[int, int]] = []
    while len(matchups) < round_size and capacities.any():
        best = np.where(capacities > 0, benefits / (1 / information + variances), -np.inf).argmax()
        call_count = min(calls_per_selection, int(capacities[best]), round_size - len(matchups))
        matchups += [(int(first[best]), int(second[best]))] * call_count
        capacities[best] -= call_count
        # A rank-one update of the covariance, and of both quadratic forms in it.
        direction = covariance[first[best]] - covariance[second[best]]
        gain = 1 / (1 / (call_count * information[best]) + variances[best])
        weighted_direction = laplacian @ direction
        cross_terms = covariance @ weighted_direction
        projections = direction[first] - direction[second]
        benefits += (gain * projections) ** 2 * (direction @ weighted_direction)
        benefits -= 2 * gain * projections * (cross_terms[first] - cross_terms[second])
        variances -= gain * projections**2
        covariance -= np.outer(gain * direction, direction)
    return matchups


def _build_target_laplacian(targets: BoundaryDifferences, system_count: int) -> FloatArray:
    """Weight each difference by its precision, so that a relative gain counts equally for all."""
    weights = np.zeros((system_count, system_count))
    weights[targets.inside, targets.outside] = 1 / targets.model_variances
    weights += weights.T
    laplacian: FloatArray = np.diag(weights.sum(axis=1)) - weights
    return laplacian
