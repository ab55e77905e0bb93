"""The calls and cost that a result reports, after the fact or in a dry run."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TypedDict

from tareweight.core.criteria import Criterion
from tareweight.core.protocols import Evaluator
from tareweight.core.requests import JudgeRequest
from tareweight.core.results import Plan
from tareweight.core.usage import Usage
from tareweight.render.messages.common import SET_PRICE, describe_plan


class UsageSummary(TypedDict):
    """Keyword arguments of every `Result`."""

    calls: int
    judge_cost: float | None
    unpriced_calls: int
    unscored: int
    unscored_causes: dict[str, int]
    warnings: list[str]


def summarize_usage(
    usage: Usage, cause_counts: Counter[str], warnings: Iterable[str], evaluator: Evaluator | None = None
) -> UsageSummary:
    """`cause_counts` maps each cause to its number of unscored items. `evaluator` adds its warnings."""
    judge_warnings = evaluator.get_warnings() if evaluator else []
    return UsageSummary(
        calls=usage.call_count,
        judge_cost=usage.cost if usage.call_count > usage.unpriced_call_count else None,
        unpriced_calls=usage.unpriced_call_count,
        unscored=cause_counts.total(),
        unscored_causes=dict(cause_counts.most_common()),
        warnings=list(dict.fromkeys([*warnings, *judge_warnings])),
    )


def plan_requests(
    evaluator: Evaluator | None,
    criterion: Criterion,
    initial_requests: Sequence[JudgeRequest] = (),
    maximum_requests: Sequence[JudgeRequest] = (),
    *,
    warnings: Iterable[str] = (),
) -> Plan:
    """Return the result of `--dry-run`. `maximum_requests` is for a sample that may grow."""
    initial = maximum = Usage()
    if evaluator and initial_requests:
        initial = maximum = evaluator.estimate_usage(criterion, initial_requests)
    if evaluator and maximum_requests:
        maximum = evaluator.estimate_usage(criterion, maximum_requests)
    can_set_price = evaluator is not None and evaluator.get_signature(criterion).provider != "python"
    next_steps = [SET_PRICE] if initial.unpriced_call_count and can_set_price else []
    return build_plan(initial, maximum, warnings=warnings, next_steps=next_steps)


def build_plan(initial: Usage, maximum: Usage, *, warnings: Iterable[str], next_steps: list[str]) -> Plan:
    return Plan(
        verdict="planned",
        summary=describe_plan(initial, maximum),
        planned_calls=initial.call_count,
        planned_cost=initial.total_cost,
        most_calls=maximum.call_count,
        most_cost=maximum.total_cost,
        warnings=list(dict.fromkeys(warnings)),
        next_steps=next_steps,
    )
