"""Judging of labelled items: an answer once, and a pair in both orders."""

from collections import Counter
from collections.abc import Sequence

from tareweight.core.criteria import Criterion
from tareweight.core.items import Answer, Pair
from tareweight.core.preferences import count_unscored_pairs
from tareweight.core.protocols import Evaluator
from tareweight.core.requests import JudgeRequest, bypass_cache_for_first
from tareweight.judges.pairwise import build_swapped_requests, to_votes


def build_requests(items: Sequence[Answer | Pair], *, check_version: bool = True) -> list[JudgeRequest]:
    requests: list[JudgeRequest] = []
    for item in items:
        if isinstance(item, Pair):
            requests += build_swapped_requests(item, *item.texts)
        else:
            requests.append(JudgeRequest(item, item.texts))
    return bypass_cache_for_first(requests) if check_version else requests


def judge_items(
    evaluator: Evaluator, criterion: Criterion, items: Sequence[Answer | Pair], *, check_version: bool = True
) -> None:
    """Replace each item's recorded verdict with the evaluator's. An item beyond the budget gets none."""
    requests = build_requests(items, check_version=check_version)
    judgements = iter(evaluator.judge_requests(criterion, requests) if requests else ())
    for item in items:
        item_judgements = [next(judgements) for _ in item.texts]
        is_over_budget = any(judgement.is_over_budget for judgement in item_judgements)
        if isinstance(item, Pair):
            item.votes = () if is_over_budget else to_votes(item_judgements)
        else:
            (judgement,) = item_judgements
            item.verdict, item.reason = judgement.grade, judgement.reason
            item.cause = None if is_over_budget else judgement.cause


def count_unscored_items(items: Sequence[Answer | Pair]) -> Counter[str]:
    answer_causes = Counter(item.cause for item in items if isinstance(item, Answer) and item.cause)
    return answer_causes + count_unscored_pairs([item for item in items if isinstance(item, Pair)])
