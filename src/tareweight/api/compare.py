"""`tareweight.compare`."""

from typing import Literal, Unpack, overload

from tareweight.api.context import open_evaluation_context
from tareweight.api.options import CriteriaSetting, DataSource, EvaluationOptions
from tareweight.core.results import Plan
from tareweight.results.compare import CompareResult
from tareweight.results.criteria import CriteriaResult
from tareweight.workflows.compare.workflow import compare_systems
from tareweight.workflows.criteria import run_per_criterion


@overload
def compare(
    data: DataSource | None = None,
    new: DataSource | None = None,
    *,
    old: str | None = None,
    dry_run: Literal[False] = False,
    **options: Unpack[EvaluationOptions],
) -> CompareResult: ...
@overload
def compare(
    data: DataSource | None = None,
    new: DataSource | None = None,
    *,
    old: str | None = None,
    criteria: CriteriaSetting,
    dry_run: Literal[False] = False,
    **options: Unpack[EvaluationOptions],
) -> CriteriaResult: ...
@overload
def compare(
    data: DataSource | None = None,
    new: DataSource | None = None,
    *,
    old: str | None = None,
    criteria: CriteriaSetting | None = None,
    dry_run: Literal[True],
    **options: Unpack[EvaluationOptions],
) -> Plan: ...
def compare(
    data: DataSource | None = None,
    new: DataSource | None = None,
    *,
    old: str | None = None,
    criteria: CriteriaSetting | None = None,
    dry_run: bool = False,
    **options: Unpack[EvaluationOptions],
) -> CompareResult | CriteriaResult | Plan:
    """Decide whether the new system (b) is better than the old one (a).

    Args:
        data: Pairs, the answers of two systems, or the old system's answers. By default, the stored runs.
        new: The new system's answers, if `data` holds the old system's.
        old: The name of the old system, if `data` holds both. By default it is inferred from the names.
        criteria: The criteria to judge, each with the judge's keys that it overrides.
        dry_run: Return a `Plan` of the calls and their cost, and spend nothing.
        **options: See `EvaluationOptions`.

    Returns:
        The win rate of b, and the verdict `a`, `b`, `tie`, `inconclusive` or `invalid`.
        With `criteria`, here or in the config, a `CriteriaResult` that holds one such result for each.

    Raises:
        InputError: The data or a setting is invalid. Nothing was spent.
        JudgeError: Judging could not continue. Calling again resumes from the cached responses.
        BatchPending: Under `batch=True`, the provider is still processing the batch.
    """
    with open_evaluation_context({**options, "criteria": criteria}, dry_run=dry_run) as (context, joined):
        return run_per_criterion(
            context, lambda selected: compare_systems(selected, data, new, old=old, **joined)
        )
