"""The weighted vote of a panel, shared by its evaluator and by `tare tune`, which simulates it.

A vote is a number from 0 to 1: 1 for a pass and 0 for a fail, or on a pair, b's share of the win averaged
over both orders. NaN is a member without a verdict, which has no weight.
"""

from typing import Final

import numpy as np
from numpy.typing import NDArray

from tareweight.stats.intervals import FloatArray

_DIGITS: Final = 9  # so that rounding error does not break an exact tie


def pool_votes(votes: FloatArray, weights: FloatArray) -> FloatArray:
    """Return the weighted mean of each row of `votes`, or NaN where no member voted."""
    has_voted = ~np.isnan(votes)
    with np.errstate(invalid="ignore"):
        pooled: FloatArray = np.round(
            np.where(has_voted, votes, 0) @ weights / (has_voted @ weights), _DIGITS
        )
    return pooled


def decide_votes(pooled: FloatArray, *, allows_ties: bool) -> FloatArray:
    """Round to 0 or 1. An even vote is a tie (0.5) if `allows_ties`, and otherwise 0: a fail."""
    decisions: FloatArray = (np.sign(pooled - 0.5) + 1) / 2
    return decisions if allows_ties else np.floor(decisions)


def is_confident(pooled: FloatArray, min_confidence: float) -> NDArray[np.bool_]:
    """Return where a cascade's stage decides. Confidence is 0 at an even vote and 1 at a unanimous one."""
    return np.round(np.abs(2 * pooled - 1), _DIGITS) >= min_confidence
