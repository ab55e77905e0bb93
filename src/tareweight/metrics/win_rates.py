"""Win rates and flip rates from the votes on pairs. Every win rate is that of system b."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum, auto
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tareweight.core.items import Pair, compute_question_key
from tareweight.core.preferences import count_unscored_pairs, has_order_disagreement, resolve_winner
from tareweight.core.results import Estimate
from tareweight.core.sequences import select_elements
from tareweight.core.thresholds import Threshold
from tareweight.core.verdicts import TIE, Side, get_preferred_side, is_order_inconsistent
from tareweight.metrics.style import Style, measure_style_gaps
from tareweight.stats.intervals import FloatArray, estimate_bounded_mean, estimate_proportion
from tareweight.stats.length_control import estimate_style_controlled_win_rate, is_style_confounded
from tareweight.stats.poststratification import estimate_poststratified_mean
from tareweight.stats.sampling import IntArray
from tareweight.stats.sequential import estimate_anytime_mean

TIE_MARGIN = 0.1  # the equivalence margin around a win rate of 50%
# Decided pairs are lopsided unless each system wins at least this proportion of them,
_MIN_BALANCED_WIN_RATE = 0.2
# or they are so rare that the win rate and its interval are within these distances of 50%.
_NEGLIGIBLE_LEAD = 0.015
_NEGLIGIBLE_MARGIN = 0.05
_PAIR_DTYPE = np.dtype(
    [("question", np.int64), *((name, float) for name in ("winner", "flip", "disagreement", "human"))]
)


def classify_win_rate(win_rate: Estimate | None) -> Side | None:
    """Return the winner if the interval excludes 50%, "tie" if it is within `TIE_MARGIN`, else None."""
    if win_rate is None:
        return None
    if win_rate.low > TIE or win_rate.high < TIE:
        return get_preferred_side(win_rate.value)
    return "tie" if win_rate.low >= TIE - TIE_MARGIN and win_rate.high <= TIE + TIE_MARGIN else None


def compute_pair_style_gaps(pairs: Sequence[Pair]) -> FloatArray | None:
    """Return the gaps of b over a; None if `pairs` is empty or any lacks its text."""
    gaps = measure_style_gaps(pair.texts[::-1] for pair in pairs)
    return gaps if len(gaps) == len(pairs) > 0 else None


def _tabulate_pair(pair: Pair) -> tuple[float | None, ...]:
    votes = pair.votes
    return (
        compute_question_key(pair),
        resolve_winner(votes),
        is_order_inconsistent(votes),
        has_order_disagreement(votes),
        pair.human,
    )


@dataclass(frozen=True)
class WinStatistics:
    """Statistics of `pairs`, each of which has one or two votes, with the question as the sampling unit."""

    pairs: Sequence[Pair]
    is_sequential: bool = False  # the sample size depended on the votes, so intervals must be anytime-valid

    @cached_property
    def _table(self) -> NDArray[Any]:
        """A row for each pair, with NaN where a value needs an order that is unscored or missing."""
        return np.fromiter(map(_tabulate_pair, self.pairs), _PAIR_DTYPE, len(self.pairs))

    @property
    def outcomes(self) -> FloatArray:
        return self._table["winner"]

    @property
    def question_keys(self) -> IntArray:
        return self._table["question"]

    @property
    def question_count(self) -> int:
        return len(np.unique(self.question_keys))

    @cached_property
    def cause_counts(self) -> Counter[str]:
        return count_unscored_pairs(select_elements(self.pairs, np.flatnonzero(np.isnan(self.outcomes))))

    @cached_property
    def style_gaps(self) -> FloatArray | None:
        return compute_pair_style_gaps(self.pairs)

    def _estimate_rate(self, values: FloatArray) -> Estimate | None:
        estimator = estimate_anytime_mean if self.is_sequential else estimate_proportion
        return estimator(values, clusters=self.question_keys)

    @cached_property
    def win_rate(self) -> Estimate | None:
        estimator = estimate_anytime_mean if self.is_sequential else estimate_bounded_mean
        return estimator(self.outcomes, clusters=self.question_keys)

    @cached_property
    def side(self) -> Side | None:
        """The outcome that the interval of `win_rate` establishes, if any."""
        return None if self.may_be_lopsided else classify_win_rate(self.win_rate)

    @cached_property
    def may_be_lopsided(self) -> bool:
        """Whether `win_rate` suggests a tie, though one system may win nearly all the decided pairs."""
        rate = self.win_rate
        if rate is None or classify_win_rate(rate) != "tie":
            return False
        is_narrow = max(rate.high - TIE, TIE - rate.low) <= _NEGLIGIBLE_MARGIN
        if is_narrow and abs(rate.value - TIE) <= _NEGLIGIBLE_LEAD:
            return False
        decided = self._estimate_rate(np.where(self.outcomes == TIE, np.nan, np.round(self.outcomes)))
        return decided is None or min(decided.low, 1 - decided.high) < _MIN_BALANCED_WIN_RATE

    @cached_property
    def flip_rate(self) -> Estimate | None:
        return self._estimate_rate(self._table["flip"])

    @property
    def order_disagreement_rate(self) -> Estimate | None:
        return self._estimate_rate(self._table["disagreement"])

    @property
    def flipped_pairs(self) -> Sequence[Pair]:
        return select_elements(self.pairs, np.flatnonzero(self._table["flip"] == 1))

    @property
    def outcome_counts(self) -> dict[str, int]:
        masks = {"a": self.outcomes < TIE, "b": self.outcomes > TIE, "tie": self.outcomes == TIE}
        return {side: int(mask.sum()) for side, mask in masks.items()}

    @property
    def has_human_labels(self) -> bool:
        """Whether any scored pair has a human label."""
        return bool((~np.isnan(self._table["human"]) & ~np.isnan(self.outcomes)).any())

    @property
    def has_decisive_vote(self) -> bool:
        return any(vote.winner not in (None, TIE) for pair in self.pairs for vote in pair.votes)

    @cached_property
    def confounding_styles(self) -> list[Style]:
        """The styles that could explain the winner's lead or, in a tie, in which the systems differ."""
        gaps = self.style_gaps
        if gaps is None or self.win_rate is None or self.side is None:
            return []
        signs = {"a": (-1,), "b": (1,), "tie": (-1, 1)}[self.side]
        win_rate = 1.0 if self.side == "tie" else self.win_rate.value
        return [
            style
            for style in Style
            if any(is_style_confounded(sign * gaps[:, style], win_rate) for sign in signs)
        ]

    def exceeds_flip_rate(self, max_flip_rate: float) -> bool:
        """Return whether so many pairs flip that ties reflect position bias instead of equal quality."""
        threshold = Threshold(limit=max_flip_rate, at_least=False)
        return self.flip_rate is not None and not threshold.is_met_by(self.flip_rate.value)

    def estimate_win_rate_by_regression(self, styles: list[Style]) -> Estimate | None:
        """Return the win rate with `styles` equal, or None without the answers' text or without overlap."""
        if self.style_gaps is None:
            return None
        mask = ~np.isnan(self.outcomes)
        return estimate_style_controlled_win_rate(
            self.outcomes[mask], self.style_gaps[mask][:, styles], self.question_keys[mask]
        )

    def estimate_human_win_rate(self) -> Estimate | None:
        """Post-stratify the human labels on the judge's winner; None if no scored pair has a label.

        The estimate is unbiased only if the labelled pairs are a random sample.
        """
        if not self.has_human_labels:
            return None
        mask = ~np.isnan(self.outcomes)
        strata = np.sign(self.outcomes[mask] - TIE).astype(int)
        return estimate_poststratified_mean(
            strata, self._table["human"][mask], clusters=self.question_keys[mask]
        )


class ControlMethod(StrEnum):
    NOT_REQUIRED = auto()
    NO_TEXT = auto()
    ALREADY_EQUAL = auto()
    EDITED = auto()  # the pairs were judged again, padded or without Markdown
    REGRESSION = auto()
    NO_OVERLAP = auto()


@dataclass(frozen=True)
class StyleControl:
    """The win rate with a style made equal, and how it was obtained or why it is None."""

    method: ControlMethod = ControlMethod.NOT_REQUIRED
    win_rate: Estimate | None = None


def control_by_regression(statistics: WinStatistics, styles: list[Style]) -> StyleControl:
    """Control for `styles` where the pairs cannot be edited and judged again."""
    if statistics.style_gaps is None:
        return StyleControl(ControlMethod.NO_TEXT)
    if not statistics.style_gaps[:, styles].any():
        return StyleControl(ControlMethod.ALREADY_EQUAL, statistics.win_rate)
    win_rate = statistics.estimate_win_rate_by_regression(styles)
    return StyleControl(ControlMethod.REGRESSION if win_rate else ControlMethod.NO_OVERLAP, win_rate)
