"""The decision of `rank`, and the rule that stops its rounds."""

from collections import Counter
from dataclasses import dataclass
from enum import StrEnum, auto
from math import log
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from tareweight.core.verdicts import TIE
from tareweight.metrics.canaries import CanaryFailure
from tareweight.metrics.ranking import RankingFit
from tareweight.metrics.validity import ValidityError
from tareweight.metrics.win_rates import TIE_MARGIN
from tareweight.results.compare import Basis
from tareweight.stats.separation import BoundaryDifferences, compute_boundary_differences

MIN_CONFIDENCE = 0.9
DEFAULT_CALLS_PER_SYSTEM = 500  # the limit where the config has no `budget`
_TIE_LOG_ODDS = log((TIE + TIE_MARGIN) / (TIE - TIE_MARGIN))
_SAMPLE_GROWTH_FACTORS = (1.5, 2, 3, 5, 10, 20, 50, 100, 200, 500, 1000)
_MAX_DEGENERATE_COMPARISONS = 200  # a degenerate judge is abandoned after this many


@dataclass(frozen=True, kw_only=True)
class RankingEvidence:
    basis: Basis
    fit: RankingFit
    available_count: int  # possible comparisons
    attempted_count: int  # calls, recorded pairs or graded answers, including unscored ones
    cause_counts: Counter[str]
    validity_error: ValidityError | None
    first_unscored_reply: str = ""
    is_budget_exhausted: bool = False
    is_at_call_limit: bool = False
    canary_failure: CanaryFailure | None = None


class RankReason(StrEnum):
    CONFIDENT = auto()
    INVALID_JUDGEMENTS = auto()
    CANARY_FAILURE = auto()
    # Inconclusive
    STYLE_CONFOUNDED = auto()
    BUDGET_EXHAUSTED = auto()
    DEGENERATE_JUDGE = auto()
    TOO_CLOSE = auto()
    CALL_LIMIT = auto()
    LOW_CONFIDENCE = auto()


@dataclass(frozen=True)
class RankDecision:
    verdict: Literal["pass", "inconclusive", "invalid"]
    reason: RankReason
    boundary_systems: tuple[str, ...] = ()  # the one inside the top K and the one outside that are in doubt
    required_growth: float | None = None  # the multiple of the present data that would decide


def should_stop_ranking(fit: RankingFit) -> bool:
    """Return whether further rounds of valid judgements are unnecessary or futile."""
    if fit.is_judge_degenerate:
        return len(fit.comparisons) >= _MAX_DEGENERATE_COMPARISONS
    return fit.confidence >= MIN_CONFIDENCE or _is_too_close(fit.boundary)


def select_unresolved_differences(fit: RankingFit) -> BoundaryDifferences:
    """Return the differences that further calls should measure: all, if none is in doubt."""
    mask = _find_unresolved_pairs(fit.boundary)
    return fit.boundary.select_pairs(mask) if mask.any() else fit.boundary


def decide_ranking(evidence: RankingEvidence) -> RankDecision:
    fit = evidence.fit
    if evidence.canary_failure:
        return RankDecision("invalid", RankReason.CANARY_FAILURE)
    if evidence.validity_error:
        return RankDecision("invalid", RankReason.INVALID_JUDGEMENTS)
    if fit.confidence >= MIN_CONFIDENCE and not (evidence.basis == "live" and fit.is_judge_degenerate):
        if confounded_systems := _find_confounded_systems(fit):
            return RankDecision("inconclusive", RankReason.STYLE_CONFOUNDED, confounded_systems)
        return RankDecision("pass", RankReason.CONFIDENT)
    if evidence.is_budget_exhausted:
        return RankDecision("inconclusive", RankReason.BUDGET_EXHAUSTED)
    if evidence.basis in ("live", "recorded") and fit.is_judge_degenerate:
        return RankDecision("inconclusive", RankReason.DEGENERATE_JUDGE)
    if _is_too_close(fit.boundary):
        return RankDecision("inconclusive", RankReason.TOO_CLOSE, _name_closest_pair(fit, fit.boundary))
    is_settled = (
        factor
        for factor in _SAMPLE_GROWTH_FACTORS
        if not _find_unresolved_pairs(fit.boundary.scale_sample(factor)).any()
    )
    reason = RankReason.CALL_LIMIT if evidence.is_at_call_limit else RankReason.LOW_CONFIDENCE
    return RankDecision("inconclusive", reason, _name_closest_pair(fit, fit.boundary), next(is_settled, None))


def _find_unseparated_pairs(boundary: BoundaryDifferences) -> NDArray[np.bool_]:
    return boundary.compute_p_values() > 1 - MIN_CONFIDENCE


def _find_unresolved_pairs(boundary: BoundaryDifferences) -> NDArray[np.bool_]:
    """Return the pairs that are shown neither to differ nor to be within the tie band."""
    return _find_unseparated_pairs(boundary) & ~boundary.find_equivalent(_TIE_LOG_ODDS, 1 - MIN_CONFIDENCE)


def _is_too_close(boundary: BoundaryDifferences) -> bool:
    """Return whether all remaining uncertainty concerns systems within the tie band."""
    return bool(_find_unseparated_pairs(boundary).any() and not _find_unresolved_pairs(boundary).any())


def _name_closest_pair(fit: RankingFit, boundary: BoundaryDifferences) -> tuple[str, str]:
    index = np.lexsort((boundary.differences, -boundary.compute_p_values()))[0]
    return fit.names[boundary.inside[index]], fit.names[boundary.outside[index]]


def _find_confounded_systems(fit: RankingFit) -> tuple[str, ...]:
    """If the top K does not hold under full adjustment, return its weakest member and a challenger."""
    if fit.fully_adjusted_posterior is None:
        return ()
    adjusted = compute_boundary_differences(fit.fully_adjusted_posterior, fit.k)
    if set(adjusted.inside) == set(fit.boundary.inside) and not _find_unseparated_pairs(adjusted).any():
        return ()
    strengths, inside, outside = (
        fit.fully_adjusted_posterior.strengths,
        fit.boundary.inside,
        fit.boundary.outside,
    )
    return fit.names[inside[strengths[inside].argmin()]], fit.names[outside[strengths[outside].argmax()]]
