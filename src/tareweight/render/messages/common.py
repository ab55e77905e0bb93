"""Sentences that several commands share."""

from dataclasses import dataclass, field
from typing import Final

from tareweight.core.formatting import format_count, format_value
from tareweight.core.usage import Usage
from tareweight.metrics.validity import MixedVersions, ValidityError

SET_PRICE: Final = "Set `judge.price` to see the cost."
RAISE_BUDGET: Final = "Raise `budget` and run this again: stored replies are reused."
_MAX_QUOTED_LENGTH: Final = 300


@dataclass(frozen=True)
class ResultText:
    """The `summary` and `next_steps` of a result."""

    summary: str
    next_steps: list[str] = field(default_factory=list)


def describe_validity_error(error: ValidityError, noun: str) -> str:
    """Return a clause that says why a result is invalid. `noun` is what was judged, such as "pair"."""
    if isinstance(error, MixedVersions):
        return f"several model versions answered under one name ({', '.join(error.versions)})"
    return (
        f"only {error.scored_count:,} of {format_count(error.total_count, noun)} scored, and at most "
        f"{format_value(error.max_unscored)} may go unscored (main cause: {error.main_cause})"
    )


def describe_unscored_reply(reply: str) -> str:
    return f"The first unscored reply was: {reply[:_MAX_QUOTED_LENGTH]!r}"


def describe_plan(initial: Usage, maximum: Usage) -> str:
    sentence = f"This would make {format_count(initial.call_count, 'call')} for {_describe_cost(initial)}"
    if maximum.call_count > initial.call_count:
        sentence += (
            f", and at most {maximum.call_count:,} for {_describe_cost(maximum)} if the answer stays unclear"
        )
    return f"{sentence}. Nothing was spent."


def _describe_cost(usage: Usage) -> str:
    if usage.total_cost is None:
        return "an unknown price"
    return f"about {format_value(usage.total_cost, 'usd')}"
