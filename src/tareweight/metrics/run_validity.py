"""The conditions that make a run invalid, as data. `render.messages.run` describes them."""

from msgspec import Struct

from tareweight.core.criteria import DEFAULT_CRITERION
from tareweight.core.signature import JudgeSignature
from tareweight.metrics.canaries import CanaryFailure
from tareweight.metrics.certification import Certification
from tareweight.metrics.validity import ValidityError
from tareweight.store.baselines import JudgeIdentity


class UncertifiedJudge(Struct, frozen=True):
    certification: Certification


class BaselineJudgeMismatch(Struct, frozen=True):
    before: JudgeIdentity
    after: JudgeIdentity


class BaselineCriteriaMismatch(Struct, frozen=True):
    before: list[str]
    after: list[str]


class UnreliableScores(Struct, frozen=True):
    error: ValidityError
    is_judge_sample: bool  # whether the counts are of the judge's sample or of all rows


InvalidReason = (
    UncertifiedJudge | CanaryFailure | BaselineJudgeMismatch | BaselineCriteriaMismatch | UnreliableScores
)


class Invalidity(Struct, frozen=True):
    reason: InvalidReason
    criterion: str = DEFAULT_CRITERION  # whose judge is at fault


def is_same_judge(before: JudgeIdentity, after: JudgeIdentity) -> bool:
    """An earlier format's signature is compared on the fields that it has."""
    if isinstance(before, JudgeSignature) and isinstance(after, JudgeSignature):
        return not after.find_changes(before)
    return before == after
