"""`tareweight.audit`."""

from typing import Literal, Unpack, overload

from tareweight.api.context import open_evaluation_context
from tareweight.api.options import CriteriaSetting, DataSource, EvaluationOptions
from tareweight.core.results import Plan
from tareweight.results.audit import AuditResult
from tareweight.results.criteria import CriteriaResult
from tareweight.workflows.audit.workflow import run_audit
from tareweight.workflows.criteria import run_per_criterion


@overload
def audit(
    data: DataSource | None = None,
    new: DataSource | None = None,
    *,
    dry_run: Literal[False] = False,
    **options: Unpack[EvaluationOptions],
) -> AuditResult: ...
@overload
def audit(
    data: DataSource | None = None,
    new: DataSource | None = None,
    *,
    criteria: CriteriaSetting,
    dry_run: Literal[False] = False,
    **options: Unpack[EvaluationOptions],
) -> CriteriaResult: ...
@overload
def audit(
    data: DataSource | None = None,
    new: DataSource | None = None,
    *,
    criteria: CriteriaSetting | None = None,
    dry_run: Literal[True],
    **options: Unpack[EvaluationOptions],
) -> Plan: ...
def audit(
    data: DataSource | None = None,
    new: DataSource | None = None,
    *,
    criteria: CriteriaSetting | None = None,
    dry_run: bool = False,
    **options: Unpack[EvaluationOptions],
) -> AuditResult | CriteriaResult | Plan:
    """Probe a judge for biases, and record the outcome in `tare.lock`.

    Args:
        data: Answers or pairs: a path, a glob, rows or a data frame. By default, the stored items.
        new: The new system's answers, if `data` holds the old system's.
        criteria: The criteria to judge, each with the judge's keys that it overrides.
        dry_run: Return a `Plan` of the calls and their cost, and spend nothing.
        **options: See `EvaluationOptions`.

    Returns:
        Each finding with its estimate and limit. A failed audit is a result, not an exception.
        With `criteria`, here or in the config, a `CriteriaResult` that holds one such result for each.

    Raises:
        InputError: The data or a setting is invalid. Nothing was spent.
        JudgeError: Judging could not continue. Calling again resumes from the cached responses.
        BatchPending: Under `batch=True`, the provider is still processing the batch.
    """
    with open_evaluation_context({**options, "criteria": criteria}, dry_run=dry_run) as (context, joined):
        return run_per_criterion(context, lambda selected: run_audit(selected, data, new, **joined))
