"""The values that a judge or a human rater can give to an answer or to a pair."""

from collections.abc import Sequence
from typing import Final, Literal

from msgspec import Struct

Mode = Literal["pairwise", "rubric"]
Order = Literal["ab", "ba"]
Position = Literal["1", "2", "tie"]
Side = Literal["a", "b", "tie"]

# A winner is b's share of the win, so that ties and probabilities average like votes.
A_WINS: Final = 0.0
TIE: Final = 0.5
B_WINS: Final = 1.0


class Grade(Struct, frozen=True, gc=False, omit_defaults=True):
    """A verdict on one answer. The field names are part of the store's format."""

    passed: bool
    score: float | None = None  # on a numeric scale; on ordered labels, the label's 1-based rank
    label: str | None = None  # on ordered labels only

    @property
    def name(self) -> Literal["pass", "fail"]:
        return "pass" if self.passed else "fail"

    def to_cell(self) -> str | float:
        """Return the grade as a data file spells it."""
        if self.label is not None:
            return self.label
        return self.name if self.score is None else self.score

    def __str__(self) -> str:
        if self.score is None:
            return self.name
        return f"{self.label or format(self.score, 'g')} ({self.name})"


PASS: Final = Grade(True)
FAIL: Final = Grade(False)

Value = Grade | Position


class Vote(Struct, frozen=True, gc=False, omit_defaults=True):
    """A judge's verdict on a pair in one order. With no `winner` it is unscored, and `cause` says why."""

    order: Order
    winner: float | None
    reason: str = ""
    cause: str | None = None


def position_to_winner(position: Position, order: Order) -> float:
    """Map the position that a judge chose back to the original answers."""
    if position == "tie":
        return TIE
    return A_WINS if (position == "1") == (order == "ab") else B_WINS


def winner_to_position(winner: float, order: Order) -> Position:
    """Return the position in which the winner was presented."""
    if winner == TIE:
        return "tie"
    return "1" if (winner < TIE) == (order == "ab") else "2"


def get_preferred_side(winner: float) -> Side:
    """Return the side that a winner, or a probability that b wins, favours."""
    if winner == TIE:
        return "tie"
    return "b" if winner > TIE else "a"


def round_preference(winner: float) -> float:
    """Round a probability that b wins to `A_WINS`, `TIE` or `B_WINS`."""
    return TIE if winner == TIE else float(winner > TIE)


def is_order_inconsistent(votes: Sequence[Vote]) -> bool | None:
    """Return whether the winner reverses with the order, or None unless both orders were scored."""
    sides = [get_preferred_side(vote.winner) for vote in votes if vote.winner is not None]
    return sorted(sides) == ["a", "b"] if len(sides) == 2 else None
