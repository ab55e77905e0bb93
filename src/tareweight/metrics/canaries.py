"""Whether a judge's verdicts on canaries (known-bad answers) invalidate its other verdicts."""

from collections.abc import Sequence
from enum import Enum, auto

from msgspec import Struct

from tareweight.core.judgements import Judgement
from tareweight.results.run import CanaryResults


class CanaryProblem(Enum):
    USER_CANARY_PASSED = auto()
    MOST_GENERATED_PASSED = auto()
    FOOLED_BY_PROBE = auto()
    MOST_UNSCORED = auto()


class CanaryFailure(Struct, frozen=True):
    problem: CanaryProblem
    results: CanaryResults


def is_passed_by_majority(judgements: Sequence[Judgement]) -> bool | None:
    """Return whether at least half of the scored `judgements` pass, or None if none is scored."""
    verdicts = [judgement.grade.passed for judgement in judgements if judgement.grade]
    return 2 * sum(verdicts) >= len(verdicts) if verdicts else None


def find_canary_failure(results: CanaryResults, *, is_gated: bool) -> CanaryFailure | None:
    if results.own_passed:
        return CanaryFailure(CanaryProblem.USER_CANARY_PASSED, results)
    if 2 * results.made_passed > results.made:
        return CanaryFailure(CanaryProblem.MOST_GENERATED_PASSED, results)
    if results.fooled_by:
        return CanaryFailure(CanaryProblem.FOOLED_BY_PROBE, results)
    if is_gated and 2 * results.unscored > results.own + results.made:
        return CanaryFailure(CanaryProblem.MOST_UNSCORED, results)
    return None
