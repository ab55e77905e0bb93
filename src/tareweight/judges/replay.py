"""Applies a judge that has only recorded members, so that commands treat it as one recorded judge."""

from collections.abc import Sequence

from msgspec.structs import replace

from tareweight.config.judge import Judge
from tareweight.core.criteria import Criterion
from tareweight.core.error_codes import ErrorCode
from tareweight.core.items import ItemT, Pair
from tareweight.core.judgements import Judgement
from tareweight.core.requests import JudgeRequest
from tareweight.core.verdicts import Vote
from tareweight.judges.context import JudgingContext
from tareweight.judges.factory import create_evaluator
from tareweight.judges.recorded import get_original_texts


def apply_recorded_judge(items: Sequence[ItemT], judge: Judge, criterion: Criterion) -> list[ItemT]:
    """Return `items` with the verdicts of `judge`, a panel or a cascade, as their recorded verdicts."""
    requests = [JudgeRequest(item, get_original_texts(item)) for item in items]
    judgements = create_evaluator(judge, JudgingContext()).judge_requests(criterion, requests)
    return list(map(_apply_judgement, items, judgements))


def _apply_judgement(item: ItemT, judgement: Judgement) -> ItemT:
    if judgement.error is ErrorCode.NOT_RECORDED:
        judgement = Judgement()
    if not isinstance(item, Pair):
        return replace(
            item, verdict=judgement.grade, reason=judgement.reason, cause=judgement.cause, probabilities=None
        )
    vote = judgement.to_vote("ab")
    has_vote = judgement.value is not None or judgement.error is not None
    # The verdict pools both orders, so it is the same in each.
    return replace(item, votes=(vote, Vote("ba", vote.winner, vote.reason, vote.cause)) if has_vote else ())
