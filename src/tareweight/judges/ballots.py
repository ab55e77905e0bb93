"""The judgements of a panel's members on one request, and the verdict that they add up to."""

from collections.abc import Sequence
from typing import Final, NamedTuple

import numpy as np

from tareweight.core.criteria import Criterion
from tareweight.core.error_codes import ErrorCode
from tareweight.core.judgements import Judgement
from tareweight.core.scales import PreferenceScale
from tareweight.core.verdicts import Grade, Value, winner_to_position
from tareweight.judges.readability import PARSING_ERRORS
from tareweight.stats.intervals import FloatArray
from tareweight.stats.voting import decide_votes, pool_votes

# Calibration measures a panel with these abstentions. Any other error is a call that should have voted.
_ABSTENTIONS: Final = (*PARSING_ERRORS, ErrorCode.REFUSAL, ErrorCode.RECORDED, ErrorCode.NOT_RECORDED)


class Ballot(NamedTuple):
    """A judgement, with its share for a pass or for the second answer. The share is NaN if it is unscored."""

    judgement: Judgement
    share: float


def make_ballot(judgement: Judgement) -> Ballot:
    if grade := judgement.grade:
        return Ballot(judgement, float(grade.passed))
    return Ballot(judgement, PreferenceScale().to_score(judgement.position) if judgement.position else np.nan)


def pool_orders(presented: Judgement, swapped: Judgement) -> Ballot:
    """Average one judge's two orders. A failed call leaves the pair unscored, but an abstention does not."""
    cost = add_costs([presented, swapped])
    shares = [
        share for share in (make_ballot(presented).share, 1 - make_ballot(swapped).share) if share == share
    ]
    failure = _find_failure([presented, swapped])
    if failure or not shares:
        return _make_unscored_ballot(failure or presented, cost)
    share = sum(shares) / len(shares)
    position = winner_to_position(share, "ab")
    reason = presented.reason if presented.position == position else f"In the swapped order: {swapped.reason}"
    return Ballot(Judgement(position, reason, cost=cost), share)


def pool_members(
    criterion: Criterion,
    rows: Sequence[Sequence[Ballot]],
    weights: FloatArray,
    names: Sequence[str],
    *,
    has_common_scale: bool,
) -> list[Ballot]:
    """Return the weighted vote on each of `rows`, which holds one ballot for each member."""
    is_pairwise = criterion.mode == "pairwise"
    shares = np.array([[ballot.share for ballot in row] for row in rows]).reshape(-1, len(weights))
    has_failed = np.array([[_is_failure(ballot.judgement) for ballot in row] for row in rows], dtype=bool)
    pooled = pool_votes(shares, weights)
    lowest, highest = (
        decide_votes(
            pool_votes(np.where(has_failed.reshape(shares.shape), bound, shares), weights),
            allows_ties=is_pairwise,
        )
        for bound in (0.0, 1.0)
    )
    ballots = []
    for row, share, decision, is_settled in zip(
        rows, pooled.tolist(), lowest.tolist(), lowest == highest, strict=True
    ):
        judgements = [ballot.judgement for ballot in row]
        cost = add_costs(judgements)
        if not is_settled or share != share:
            ballots.append(_make_unscored_ballot(_find_failure(judgements) or judgements[0], cost))
            continue
        value: Value = winner_to_position(decision, "ab")
        probabilities: dict[Value, float] = {"1": 1 - share, "2": share}
        if not is_pairwise:
            value = (
                _select_grade(judgements, passed=bool(decision))
                if has_common_scale
                else Grade(bool(decision))
            )
            probabilities = {Grade(False): 1 - share, Grade(True): share}
        reason = "\n".join(map(_describe_vote, names, judgements))
        ballots.append(Ballot(Judgement(value, reason, cost=cost, probabilities=probabilities), share))
    return ballots


def add_costs(judgements: Sequence[Judgement]) -> float | None:
    """Return the total cost, or None if a verdict has no price."""
    if any(judgement.cost is None and judgement.error is None for judgement in judgements):
        return None
    return sum(judgement.cost or 0.0 for judgement in judgements)


def _select_grade(judgements: Sequence[Judgement], *, passed: bool) -> Grade:
    """Return the median grade of the members on the winning side."""
    grades = [grade for judgement in judgements if (grade := judgement.grade) and grade.passed == passed]
    return sorted(grades, key=lambda grade: grade.score or 0)[(len(grades) - 1) // 2]


def _is_failure(judgement: Judgement) -> bool:
    return judgement.error is not None and judgement.error not in _ABSTENTIONS


def _find_failure(judgements: Sequence[Judgement]) -> Judgement | None:
    """A spent budget takes precedence, since workflows count it apart from errors."""
    return max(filter(_is_failure, judgements), key=lambda judgement: judgement.is_over_budget, default=None)


def _make_unscored_ballot(source: Judgement, cost: float | None) -> Ballot:
    return Ballot(Judgement(None, source.reason, source.error, source.error_argument, cost), np.nan)


def _describe_vote(name: str, judgement: Judgement) -> str:
    if judgement.error:
        return f"{name}: unscored, since {judgement.cause}."
    return f"{name}: {judgement.value}. {judgement.reason}".rstrip()
