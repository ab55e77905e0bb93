"""`tareweight.rank`."""

from typing import Literal, Unpack, overload

from tareweight.api.context import open_evaluation_context
from tareweight.api.options import CriteriaSetting, DataSource, EvaluationOptions
from tareweight.core.results import Plan
from tareweight.results.criteria import CriteriaResult
from tareweight.results.rank import RankResult
from tareweight.workflows.criteria import run_per_criterion
from tareweight.workflows.rank.workflow import rank_systems


@overload
def rank(
    data: DataSource | None = None,
    *,
    top: int | None = None,
    dry_run: Literal[False] = False,
    **options: Unpack[EvaluationOptions],
) -> RankResult: ...
@overload
def rank(
    data: DataSource | None = None,
    *,
    top: int | None = None,
    criteria: CriteriaSetting,
    dry_run: Literal[False] = False,
    **options: Unpack[EvaluationOptions],
) -> CriteriaResult: ...
@overload
def rank(
    data: DataSource | None = None,
    *,
    top: int | None = None,
    criteria: CriteriaSetting | None = None,
    dry_run: Literal[True],
    **options: Unpack[EvaluationOptions],
) -> Plan: ...
def rank(
    data: DataSource | None = None,
    *,
    top: int | None = None,
    criteria: CriteriaSetting | None = None,
    dry_run: bool = False,
    **options: Unpack[EvaluationOptions],
) -> RankResult | CriteriaResult | Plan:
    """Find the best systems among many, with as few judge calls as possible.

    Args:
        data: The answers of several systems, or recorded pairs. By default, the stored runs.
        top: How many systems to find: 3 by default.
        criteria: The criteria to judge, each with the judge's keys that it overrides.
        dry_run: Return a `Plan` of the calls and their cost, and spend nothing.
        **options: See `EvaluationOptions`.

    Returns:
        The systems in order of strength, and whether the best `top` are settled.
        With `criteria`, here or in the config, a `CriteriaResult` that holds one such result for each.

    Raises:
        InputError: The data or a setting is invalid. Nothing was spent.
        JudgeError: Judging could not continue. Calling again resumes from the cached responses.
        BatchPending: Under `batch=True`, the provider is still processing the batch.
    """
    with open_evaluation_context({**options, "criteria": criteria}, dry_run=dry_run) as (context, joined):
        return run_per_criterion(context, lambda selected: rank_systems(selected, data, top=top, **joined))
