"""Running a single-criterion workflow for each criterion of the config."""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import Final, TypeVar

from tareweight.core.errors import BatchPending, InputError
from tareweight.core.results import Plan, Result
from tareweight.core.usage import Usage
from tareweight.render.messages.criteria import describe_criteria, merge_notes
from tareweight.results.criteria import CriteriaResult
from tareweight.workflows.context import CommandContext
from tareweight.workflows.usage import build_plan, summarize_usage

ResultT = TypeVar("ResultT", bound=Result)
VERDICTS_WORST_FIRST: Final = ("invalid", "fail", "a", "inconclusive", "tie", "b", "ungated", "pass")


def run_per_criterion(
    context: CommandContext, run_workflow: Callable[[CommandContext], ResultT | Plan]
) -> ResultT | CriteriaResult | Plan:
    """A config without `criteria` gives the workflow's own result."""
    if not context.config.criteria:
        return run_workflow(context)
    results: dict[str, Result] = {}
    pending_batch = None
    for name in context.config.judges:
        try:
            results[name] = run_workflow(context.select_criterion(name))
        except BatchPending as error:  # the other criteria's batches should be submitted now too
            pending_batch = error
        except InputError as error:
            raise InputError(f"{error} (criterion '{name}')") from error
    if pending_batch:
        raise pending_batch
    if context.dry_run:
        return merge_plans({name: plan for name, plan in results.items() if isinstance(plan, Plan)})
    verdict = min((result.verdict for result in results.values()), key=VERDICTS_WORST_FIRST.index)
    cause_counts = sum((Counter(result.unscored_causes) for result in results.values()), Counter[str]())
    warnings = merge_notes({name: result.warnings for name, result in results.items()})
    return CriteriaResult(
        verdict=verdict,
        summary=describe_criteria(results, verdict),
        criteria=results,
        next_steps=merge_notes({name: result.next_steps for name, result in results.items()}),
        **summarize_usage(context.usage, cause_counts, warnings),
    )


def merge_plans(plans: Mapping[str, Plan]) -> Plan:
    initial = sum((_to_usage(plan.planned_calls, plan.planned_cost) for plan in plans.values()), Usage())
    maximum = sum((_to_usage(plan.most_calls, plan.most_cost) for plan in plans.values()), Usage())
    return build_plan(
        initial,
        maximum,
        warnings=merge_notes({name: plan.warnings for name, plan in plans.items()}),
        next_steps=merge_notes({name: plan.next_steps for name, plan in plans.items()}),
    )


def _to_usage(call_count: int, cost: float | None) -> Usage:
    return Usage(call_count, cost or 0.0, call_count if cost is None else 0)
