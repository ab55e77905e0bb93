"""Strengths, ranks and judge biases from pairwise comparisons."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from tareweight.core.results import Estimate
from tareweight.core.verdicts import TIE
from tareweight.metrics.style import Style
from tareweight.results.rank import RankedSystem
from tareweight.stats.bradley_terry import PairwiseComparisons, Posterior, fit_bradley_terry
from tareweight.stats.intervals import Z95, FloatArray
from tareweight.stats.length_control import find_nearest_supported_gap
from tareweight.stats.separation import BoundaryDifferences, compute_boundary_differences
from tareweight.stats.top_k import TopKPosterior, sample_top_k

# A judge is degenerate if one position takes this proportion of at least this many decisive votes.
_DEGENERATE_POSITION_RATE = 0.9
_MIN_DECISIVE_VOTES = 16
_REPORTED_LENGTH_RATIO = 2


@dataclass(frozen=True, kw_only=True)
class RankingFit:
    """A Bradley-Terry fit to scored comparisons between the systems in `names`."""

    names: list[str]
    k: int
    comparisons: PairwiseComparisons
    unedited_comparisons: PairwiseComparisons
    posterior: Posterior
    top_k: TopKPosterior
    has_position_term: bool
    # Systems whose style does not overlap their opponents' are only partly adjusted for it.
    partly_adjusted_systems: dict[Style, list[str]] = field(default_factory=dict)
    fully_adjusted_posterior: Posterior | None = None  # set if there are any

    @cached_property
    def boundary(self) -> BoundaryDifferences:
        return compute_boundary_differences(self.posterior, self.k)

    @property
    def confidence(self) -> float:
        """One minus the anytime-valid p-value of the top K, and at most its posterior probability."""
        return min(self.top_k.confidence, 1 - float(self.boundary.compute_p_values().max()))

    @property
    def ranked_names(self) -> list[str]:
        return [self.names[index] for index in self.top_k.order]

    @property
    def uncompared_systems(self) -> list[str]:
        counts = self.comparisons.count_by_system(len(self.names))
        return [self.names[index] for index in np.flatnonzero(counts == 0)]

    @property
    def is_judge_degenerate(self) -> bool:
        """Whether the judge ties every comparison, or nearly always chooses the same position."""
        if not self.has_position_term:
            return False
        outcomes = self.comparisons.outcome
        first_wins = outcomes[outcomes != TIE] > TIE
        if len(first_wins) < _MIN_DECISIVE_VOTES:
            return len(first_wins) == 0
        return bool(max(first_wins.mean(), 1 - first_wins.mean()) >= _DEGENERATE_POSITION_RATE)

    def estimate_biases(self) -> dict[str, Estimate | None]:
        position = self.posterior.estimate_position_bias()
        return {
            "position": position if self.has_position_term else None,
            "verbosity": self._estimate_style_bias(Style.LENGTH),
            "formatting": self._estimate_style_bias(Style.FORMATTING),
        }

    def _estimate_style_bias(self, style: Style) -> Estimate | None:
        """Evaluate length at a fixed ratio, and formatting at the median difference in the data."""
        gaps = np.abs(self.comparisons.style_gaps[:, style])
        if not gaps.any():
            return None
        gap = np.log(_REPORTED_LENGTH_RATIO) if style is Style.LENGTH else np.median(gaps[gaps > 0])
        return self.posterior.estimate_style_bias(gap * np.eye(len(Style))[style])

    def build_ranked_systems(self) -> list[RankedSystem]:
        """Return the systems by descending strength."""
        system_count, strengths = len(self.names), self.posterior.strengths
        margins = Z95 * np.sqrt(np.diag(self.posterior.strength_covariance))
        raw_strengths = fit_bradley_terry(
            self.unedited_comparisons,
            system_count,
            fit_position=False,
            fit_style=False,
            warm_start=self.posterior,
        ).strengths
        raw_ranks = np.argsort(-raw_strengths, kind="stable").argsort() + 1
        rank_intervals = self.top_k.compute_rank_intervals()
        comparison_counts = self.comparisons.count_by_system(system_count)
        return [
            RankedSystem(
                name=self.names[index],
                strength=float(strengths[index]),
                low=float(strengths[index] - margins[index]),
                high=float(strengths[index] + margins[index]),
                p_top=float(self.top_k.p_top[index]),
                rank=rank,
                best_rank=min(int(rank_intervals[index, 0]), rank),
                worst_rank=max(int(rank_intervals[index, 1]), rank),
                raw_strength=float(raw_strengths[index]),
                raw_rank=int(raw_ranks[index]),
                battles=int(comparison_counts[index]),
            )
            for rank, index in enumerate(self.top_k.order, 1)
        ]


def fit_live_ranking(
    names: list[str],
    k: int,
    comparisons: PairwiseComparisons,
    unedited_comparisons: PairwiseComparisons,
    *,
    seed: int,
    warm_start: Posterior | None = None,
) -> RankingFit:
    """Fit comparisons with alternating orders and some equalized styles, so that all biases are known."""
    posterior = fit_bradley_terry(comparisons, len(names), warm_start=warm_start)
    return RankingFit(
        names=names,
        k=k,
        comparisons=comparisons,
        unedited_comparisons=unedited_comparisons,
        posterior=posterior,
        top_k=sample_top_k(posterior, k, seed),
        has_position_term=True,
    )


def fit_recorded_ranking(
    names: list[str], k: int, comparisons: PairwiseComparisons, *, fit_position: bool, seed: int
) -> RankingFit:
    """Fit scored `comparisons`, adjusting each system for style only within the range of its own data."""
    posterior = fit_bradley_terry(comparisons, len(names), fit_position=fit_position)
    supported_gaps = np.column_stack(
        [_find_supported_gaps(comparisons, style, len(names)) for style in Style]
    )
    fully_adjusted_posterior = None
    if supported_gaps.any():
        fully_adjusted_posterior = posterior
        first_gaps, second_gaps = supported_gaps[comparisons.first], -supported_gaps[comparisons.second]
        unadjusted_gaps = np.where(np.abs(first_gaps) >= np.abs(second_gaps), first_gaps, second_gaps)
        posterior = fit_bradley_terry(
            comparisons, len(names), fit_position=fit_position, unadjusted_gaps=unadjusted_gaps
        )
    return RankingFit(
        names=names,
        k=k,
        comparisons=comparisons,
        unedited_comparisons=comparisons,
        posterior=posterior,
        top_k=sample_top_k(posterior, k, seed),
        has_position_term=fit_position,
        partly_adjusted_systems={
            style: [names[index] for index in np.flatnonzero(supported_gaps[:, style])]
            for style in Style
            if supported_gaps[:, style].any()
        },
        fully_adjusted_posterior=fully_adjusted_posterior,
    )


def _find_supported_gaps(comparisons: PairwiseComparisons, style: Style, system_count: int) -> FloatArray:
    """Return, for each system, the gap in `style` nearest to 0 that its own comparisons support."""
    if not comparisons.style_gaps[:, style].any():
        return np.zeros(system_count)
    systems = np.append(comparisons.first, comparisons.second)
    gaps = np.append(comparisons.style_gaps[:, style], -comparisons.style_gaps[:, style])
    boundaries = np.cumsum(comparisons.count_by_system(system_count))[:-1]
    gaps_by_system = np.split(gaps[np.argsort(systems)], boundaries)
    return np.array([find_nearest_supported_gap(system_gaps) for system_gaps in gaps_by_system])
