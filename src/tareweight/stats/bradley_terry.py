"""A Bayesian Bradley-Terry (1952) model with position and style biases, and its Laplace posterior.

    logit P(the first shown wins) = θ[first] − θ[second] + position + biases · style_covariates(gaps)

A tie counts as half a win for each side. Every coefficient has a zero-mean normal prior.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tareweight.core.results import Estimate
from tareweight.stats.intervals import Z95, FloatArray
from tareweight.stats.length_control import compute_style_covariates, to_probability
from tareweight.stats.sampling import IntArray

_STRENGTH_PRIOR_SD = 2.0  # in log-odds
_BIAS_PRIOR_SD = 2.0
_STYLE_COUNT = 2  # length and formatting
_BIAS_COUNT = 1 + 2 * _STYLE_COUNT  # position, then the style covariates
_MAX_NEWTON_STEPS = 100
_MAX_STEP_SIZE = 2.0  # Newton's method can overshoot under complete separation
_MAX_BLOCK_CELLS = 2**20  # bounds the memory of the per-question score table


@dataclass(frozen=True)
class PairwiseComparisons:
    """Parallel arrays with one entry for each comparison. Systems and questions are indexed from 0."""

    first: IntArray  # the system whose answer was shown first
    second: IntArray
    outcome: FloatArray  # 1 if `first` won, 0 if `second` won, 0.5 for a tie
    style_gaps: FloatArray  # a column for each style, positive where the answer of `first` has more of it
    question: IntArray

    def __len__(self) -> int:
        return len(self.first)

    def __add__(self, other: "PairwiseComparisons") -> "PairwiseComparisons":
        return PairwiseComparisons(
            *map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True))
        )

    def count_by_system(self, system_count: int) -> IntArray:
        """Return the number of comparisons that include each system."""
        return np.bincount(np.append(self.first, self.second), minlength=system_count)

    def count_effective_questions(self, system_count: int) -> FloatArray:
        """Return each system's number of questions, discounted for their unequal numbers of comparisons."""
        offsets = self.question * system_count
        cells, counts = np.unique(np.append(offsets + self.first, offsets + self.second), return_counts=True)
        sums_of_squares = np.bincount(cells % system_count, counts**2, system_count)
        question_counts: FloatArray = self.count_by_system(system_count) ** 2 / sums_of_squares.clip(1)
        return question_counts

    def select_rows(self, mask: NDArray[np.bool_]) -> "PairwiseComparisons":
        return PairwiseComparisons(*(column[mask] for column in vars(self).values()))


@dataclass(frozen=True)
class Posterior:
    """A normal approximation over the strengths, which sum to 0, followed by the bias coefficients."""

    mean: FloatArray
    covariance: FloatArray
    robust_covariance: FloatArray  # the sandwich estimate, clustered by question
    question_counts: FloatArray  # for each system, the effective number (Kish, 1965)
    comparison_count: int

    @property
    def strengths(self) -> FloatArray:
        return self.mean[:-_BIAS_COUNT]

    @property
    def strength_covariance(self) -> FloatArray:
        return self.covariance[:-_BIAS_COUNT, :-_BIAS_COUNT]

    def estimate_position_bias(self) -> Estimate:
        """Return the win rate of the first position between answers of equal quality and length."""
        return self._estimate_win_rate(np.eye(_BIAS_COUNT)[0])

    def estimate_style_bias(self, gaps: FloatArray) -> Estimate:
        """Return the win rate of an answer with these style `gaps` over another of equal quality."""
        return self._estimate_win_rate(np.append(0.0, compute_style_covariates(gaps[None])))

    def _estimate_win_rate(self, covariates: FloatArray) -> Estimate:
        margin = Z95 * np.sqrt(covariates @ self.covariance[-_BIAS_COUNT:, -_BIAS_COUNT:] @ covariates)
        log_odds = covariates @ self.mean[-_BIAS_COUNT:] + margin * np.array([0, -1, 1])
        value, low, high = to_probability(log_odds).tolist()
        return Estimate(value, low, high, self.comparison_count)


def fit_bradley_terry(
    comparisons: PairwiseComparisons,
    system_count: int,
    *,
    fit_position: bool = True,
    fit_style: bool = True,
    unadjusted_gaps: FloatArray | None = None,
    warm_start: Posterior | None = None,
) -> Posterior:
    """Find the posterior mode by Newton's method, starting from that of `warm_start` if given.

    `unadjusted_gaps` is the part of each comparison's style gaps whose effect remains in the strengths.
    """
    covariates = np.zeros((_BIAS_COUNT, len(comparisons)))
    covariates[0] = fit_position
    for index, gaps in enumerate(comparisons.style_gaps.T if fit_style else ()):
        if gaps.any():
            covariates[1 + index :: _STYLE_COUNT] = compute_style_covariates(gaps).T
        if unadjusted_gaps is not None:
            covariates[1 + index :: _STYLE_COUNT] -= compute_style_covariates(unadjusted_gaps[:, index]).T
    design = _DesignMatrix(comparisons, system_count, covariates)
    precisions = np.repeat([_STRENGTH_PRIOR_SD**-2, _BIAS_PRIOR_SD**-2], [system_count, _BIAS_COUNT])
    prior_precision = np.diag(precisions)
    mode = np.zeros(len(precisions)) if warm_start is None else warm_start.mean
    question_counts = comparisons.count_effective_questions(system_count)
    weight = 1 / _compute_minimum_design_effect(len(comparisons), question_counts)
    for _ in range(_MAX_NEWTON_STEPS):
        probabilities = to_probability(design.compute_log_odds(mode))
        residuals = weight * (comparisons.outcome - probabilities)
        information = design.compute_information(weight * probabilities * (1 - probabilities))
        gradient = design.compute_score(residuals) - prior_precision @ mode
        step = np.linalg.solve(information + prior_precision, gradient)
        step_size = np.abs(step).max()
        mode = mode + step * _MAX_STEP_SIZE / max(step_size, _MAX_STEP_SIZE)
        if step_size < 1e-3:  # convergence is quadratic, so the remaining error is about 1e-6
            break
    covariance = np.linalg.inv(information + prior_precision)
    expected_dispersion = (covariance * information).sum()
    score_covariance = design.compute_score_covariance(residuals)
    robust_covariance = covariance @ score_covariance @ covariance
    observed_dispersion = (covariance * score_covariance).sum()
    if observed_dispersion > expected_dispersion:
        # Comparisons on one question are correlated: divide by the design effect (Rao and Scott, 1981).
        covariance = np.linalg.inv(information * expected_dispersion / observed_dispersion + prior_precision)
    # Only differences between strengths are identified, so remove the prior variance of their mean.
    covariance[:system_count, :system_count] -= _STRENGTH_PRIOR_SD**2 / system_count
    return Posterior(
        mode, covariance.astype(np.float64), robust_covariance, question_counts, len(comparisons)
    )


def _compute_minimum_design_effect(comparison_count: int, question_counts: FloatArray) -> float:
    """Assume one perfectly correlated question, since a few questions cannot reveal their correlation."""
    if not comparison_count:
        return 1.0
    comparisons_per_question = 2 * comparison_count / question_counts.sum()
    return float(1 + (comparisons_per_question - 1) / question_counts[question_counts > 0].mean())


@dataclass(frozen=True)
class _DesignMatrix:
    """The implicit matrix X. A row has +1 and −1 for its two systems, followed by the bias covariates."""

    comparisons: PairwiseComparisons
    system_count: int
    covariates: FloatArray  # one row for each bias coefficient

    def compute_log_odds(self, coefficients: FloatArray) -> FloatArray:
        """Return X·coefficients."""
        differences = coefficients[self.comparisons.first] - coefficients[self.comparisons.second]
        return differences + coefficients[-_BIAS_COUNT:] @ self.covariates

    def compute_score(self, residuals: FloatArray) -> FloatArray:
        """Return Xᵀ·residuals."""
        first_sums = np.bincount(self.comparisons.first, residuals, self.system_count)
        second_sums = np.bincount(self.comparisons.second, residuals, self.system_count)
        return np.concatenate([first_sums - second_sums, self.covariates @ residuals])

    def compute_information(self, weights: FloatArray) -> FloatArray:
        """Return Xᵀ·diag(weights)·X."""
        size = self.system_count
        cell_indices = self.comparisons.first * size + self.comparisons.second
        directed_weights = np.bincount(cell_indices, weights, size * size).reshape(size, size)
        matchup_weights = directed_weights + directed_weights.T
        matrix = np.empty((size + _BIAS_COUNT, size + _BIAS_COUNT))
        matrix[:size, :size] = np.diag(matchup_weights.sum(axis=1)) - matchup_weights
        matrix[size:] = [self.compute_score(weights * covariate) for covariate in self.covariates]
        matrix[:size, size:] = matrix[size:, :size].T
        return matrix

    def compute_score_covariance(self, residuals: FloatArray) -> FloatArray:
        """Return the sum, over questions, of the outer product of each question's score vector."""
        questions, size = self.comparisons.question, self.system_count
        is_clustered = np.bincount(questions)[questions] > 1
        # Questions with a single comparison need no question-by-system table.
        total = self.compute_information(np.where(is_clustered, 0, residuals**2))
        clustered_rows = np.flatnonzero(is_clustered)
        clustered_rows = clustered_rows[np.argsort(questions[clustered_rows], kind="stable")]
        cluster_indices = np.cumsum(np.diff(questions[clustered_rows], prepend=-1) > 0) - 1
        block_size = max(1, _MAX_BLOCK_CELLS // size)
        block_starts = np.flatnonzero(np.diff(cluster_indices // block_size)) + 1
        for block in np.split(np.arange(len(clustered_rows)), block_starts):
            rows, offsets = clustered_rows[block], cluster_indices[block] % block_size
            scores = np.zeros((offsets.max(initial=-1) + 1, size + _BIAS_COUNT))
            np.add.at(scores, (offsets, self.comparisons.first[rows]), residuals[rows])
            np.add.at(scores, (offsets, self.comparisons.second[rows]), -residuals[rows])
            np.add.at(scores[:, size:], offsets, (self.covariates[:, rows] * residuals[rows]).T)
            total += scores.T @ scores
        return total


def is_position_identifiable(comparisons: PairwiseComparisons, system_count: int) -> bool:
    """Return whether enough matchups occur in both orders to separate position bias from strength."""
    cell_indices = comparisons.first * system_count + comparisons.second
    counts = np.bincount(cell_indices, minlength=system_count**2).reshape(system_count, -1)
    return bool(np.minimum(counts, counts.T).sum() >= max(1, 0.05 * len(comparisons)))


def find_connected_components(adjacency: NDArray[np.bool_]) -> list[list[int]]:
    """Return the connected components of a symmetric `adjacency` matrix, largest first."""
    unvisited = np.ones(len(adjacency), dtype=bool)
    components = []
    while unvisited.any():
        component = frontier = np.arange(len(adjacency)) == unvisited.argmax()
        while frontier.any():
            frontier = adjacency[frontier].any(axis=0) & ~component
            component = component | frontier
        components.append(np.flatnonzero(component).tolist())
        unvisited &= ~component
    return sorted(components, key=len, reverse=True)
