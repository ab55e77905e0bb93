"""What an evaluator returns for a request."""

from collections.abc import Mapping

from msgspec import Struct

from tareweight.core.error_codes import ErrorCode
from tareweight.core.verdicts import Grade, Order, Position, Value, Vote, position_to_winner


class Judgement(Struct, frozen=True, gc=False):
    """A `value`, or else the `error` that left the request unscored."""

    value: Value | None = None
    reason: str = ""  # the judge's justification; if unscored, the reply or the provider's message
    error: ErrorCode | None = None
    error_argument: str = ""
    cost: float | None = None  # USD when it was billed, now or earlier; None where the price is unknown
    probabilities: Mapping[Value, float] | None = None

    @property
    def grade(self) -> Grade | None:
        return self.value if isinstance(self.value, Grade) else None

    @property
    def position(self) -> Position | None:
        return self.value if isinstance(self.value, str) else None

    @property
    def cause(self) -> str | None:
        """The key under which results count the error, and the store keeps it."""
        return None if self.error is None else self.error.format_cause(self.error_argument)

    @property
    def is_over_budget(self) -> bool:
        return self.error is ErrorCode.BUDGET_EXHAUSTED

    def to_vote(self, order: Order) -> Vote:
        winner = None if self.position is None else position_to_winner(self.position, order)
        return Vote(order, winner, self.reason, self.cause)


def make_recorded_judgement(value: Value | None, reason: str, cause: str | None) -> Judgement:
    """Wrap a verdict, or the cause of its absence, that a data file or the store holds."""
    if cause is None:
        return Judgement(value, reason)
    return Judgement(value, reason, ErrorCode.RECORDED, cause)
