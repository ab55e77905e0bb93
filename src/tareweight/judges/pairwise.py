"""Judging pairs in both presentation orders."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from tareweight.core.items import Item, Pair
from tareweight.core.judgements import Judgement
from tareweight.core.preferences import ORDERS
from tareweight.core.requests import JudgeRequest, bypass_cache_for_first
from tareweight.core.verdicts import Order, Vote


def build_swapped_requests(item: Item, a: str, b: str) -> tuple[JudgeRequest, JudgeRequest]:
    """Return one request for each of `ORDERS`."""
    return JudgeRequest(item, (a, b)), JudgeRequest(item, (b, a))


def to_votes(judgements: Sequence[Judgement]) -> tuple[Vote, ...]:
    """Convert the judgements of the requests from `build_swapped_requests`."""
    return tuple(judgement.to_vote(order) for judgement, order in zip(judgements, ORDERS, strict=True))


def build_missing_requests(pair: Pair) -> dict[Order, JudgeRequest]:
    """Return a request for each order in which `pair` has no vote."""
    judged_orders = {vote.order for vote in pair.votes}
    requests = zip(ORDERS, build_swapped_requests(pair, *pair.texts), strict=True)
    return {order: request for order, request in requests if order not in judged_orders}


def judge_pairs(
    judge_requests: Callable[[list[JudgeRequest]], list[Judgement]],
    pairs: Sequence[Pair],
    *,
    identify: bool = False,
) -> list[Pair]:
    """Return copies of `pairs` with a vote in each order, except orders skipped for lack of budget.

    With `identify`, the first request bypasses the cache, which reveals the current model version.
    """
    requests_by_pair = [build_missing_requests(pair) for pair in pairs]
    requests = [request for by_order in requests_by_pair for request in by_order.values()]
    judgements = iter(judge_requests(bypass_cache_for_first(requests) if identify else requests))
    judged_pairs = []
    for pair, by_order in zip(pairs, requests_by_pair, strict=True):
        ordered = [(order, next(judgements)) for order in by_order]
        votes = [judgement.to_vote(order) for order, judgement in ordered if not judgement.is_over_budget]
        judged_pairs.append(replace(pair, votes=(*pair.votes, *votes)))
    return judged_pairs
