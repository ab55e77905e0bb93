"""Aggregation of a pair's votes, one for each presentation order, into a winner.

A winner is a preference from 0 (a wins) to 1 (b wins), so that ties and probabilities can be averaged.
"""

from collections import Counter
from collections.abc import Collection, Iterable

from tareweight.core.items import Pair
from tareweight.core.verdicts import TIE, Order, Vote, round_preference

ORDERS: tuple[Order, Order] = ("ab", "ba")


def resolve_winner(votes: Collection[Vote]) -> float | None:
    """Return the mean of `votes` if all prefer one side, else a tie; None if any is unscored.

    One order alone cannot decide a pair that was judged in both, since it carries the position bias.
    """
    winners = _get_scored_winners(votes)
    if not winners or len(winners) < len(votes):
        return None
    if max(winners) < TIE or min(winners) > TIE:
        return sum(winners) / len(winners)
    return TIE


def compute_mean_preference(votes: Iterable[Vote]) -> float | None:
    """Return the proportion of scored `votes` that prefer b, a tie counting half; None if none is scored.

    Agreement with human raters uses this, since it scores each vote. A win and a tie give 0.75 here, but a
    tie from `resolve_winner`.
    """
    winners = _get_scored_winners(votes)
    return sum(map(round_preference, winners)) / len(winners) if winners else None


def has_order_disagreement(votes: Iterable[Vote]) -> bool | None:
    """Return whether the verdict changes at all with the order, or None unless both orders were scored."""
    winners = _get_scored_winners(votes)
    return round_preference(winners[0]) != round_preference(winners[1]) if len(winners) == 2 else None


def count_unscored_pairs(pairs: Iterable[Pair]) -> Counter[str]:
    """Count the pairs with an unscored vote in either order, by the cause of the first such vote."""
    cause_counts: Counter[str] = Counter()
    for pair in pairs:
        for vote in pair.votes:
            if vote.winner is None:
                cause_counts[vote.cause or "no verdict"] += 1
                break
    return cause_counts


def _get_scored_winners(votes: Iterable[Vote]) -> list[float]:
    return [vote.winner for vote in votes if vote.winner is not None]
