"""`tareweight.calibrate`."""

from typing import Literal, Unpack, overload

from tareweight.api.context import open_evaluation_context
from tareweight.api.options import CriteriaSetting, DataSource, EvaluationOptions
from tareweight.core.results import Plan
from tareweight.results.calibrate import CalibrationResult
from tareweight.results.criteria import CriteriaResult
from tareweight.workflows.calibrate.workflow import run_calibration
from tareweight.workflows.criteria import run_per_criterion


@overload
def calibrate(
    data: DataSource | None = None, *, dry_run: Literal[False] = False, **options: Unpack[EvaluationOptions]
) -> CalibrationResult: ...
@overload
def calibrate(
    data: DataSource | None = None,
    *,
    criteria: CriteriaSetting,
    dry_run: Literal[False] = False,
    **options: Unpack[EvaluationOptions],
) -> CriteriaResult: ...
@overload
def calibrate(
    data: DataSource | None = None,
    *,
    criteria: CriteriaSetting | None = None,
    dry_run: Literal[True],
    **options: Unpack[EvaluationOptions],
) -> Plan: ...
def calibrate(
    data: DataSource | None = None,
    *,
    criteria: CriteriaSetting | None = None,
    dry_run: bool = False,
    **options: Unpack[EvaluationOptions],
) -> CalibrationResult | CriteriaResult | Plan:
    """Measure a judge's agreement with human labels, and record the outcome in `tare.lock`.

    Args:
        data: Labelled answers or pairs: a path, a glob, rows or a data frame. By default, the stored items.
        criteria: The criteria to judge, each with the judge's keys that it overrides.
        dry_run: Return a `Plan` of the calls and their cost, and spend nothing.
        **options: See `EvaluationOptions`.

    Returns:
        Agreement, kappa, failure recall, the confusion matrix and every disagreement.
        With `criteria`, here or in the config, a `CriteriaResult` that holds one such result for each.

    Raises:
        InputError: The data or a setting is invalid. Nothing was spent.
        JudgeError: Judging could not continue. Calling again resumes from the cached responses.
        BatchPending: Under `batch=True`, the provider is still processing the batch.
    """
    with open_evaluation_context({**options, "criteria": criteria}, dry_run=dry_run) as (context, joined):
        return run_per_criterion(context, lambda selected: run_calibration(selected, data, **joined))
