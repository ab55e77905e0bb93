"""`tareweight.run`."""

from typing import Literal, Unpack, overload

from tareweight.api.context import open_evaluation_context
from tareweight.api.options import CriteriaSetting, DataSource, EvaluationOptions, FilePath
from tareweight.core.results import Plan
from tareweight.results.run import RunResult
from tareweight.workflows.run.workflow import run_evaluation


@overload
def run(
    data: DataSource | None = None,
    *,
    baseline: FilePath | None = None,
    save_baseline: FilePath | None = None,
    criteria: CriteriaSetting | None = None,
    dry_run: Literal[False] = False,
    **options: Unpack[EvaluationOptions],
) -> RunResult: ...
@overload
def run(
    data: DataSource | None = None,
    *,
    baseline: FilePath | None = None,
    save_baseline: FilePath | None = None,
    criteria: CriteriaSetting | None = None,
    dry_run: Literal[True],
    **options: Unpack[EvaluationOptions],
) -> Plan: ...
def run(
    data: DataSource | None = None,
    *,
    baseline: FilePath | None = None,
    save_baseline: FilePath | None = None,
    criteria: CriteriaSetting | None = None,
    dry_run: bool = False,
    **options: Unpack[EvaluationOptions],
) -> RunResult | Plan:
    """Run the checks on every answer and the judge on a sample, and evaluate the gate.

    Args:
        data: Answers: a path, a glob, rows or a data frame.
        baseline: A stored run's id, `"last"`, or a file that `save_baseline` wrote.
        save_baseline: The file to which to write this run as a baseline.
        criteria: The criteria to judge, each with the judge's keys that it overrides.
        dry_run: Return a `Plan` of the calls and their cost, and spend nothing.
        **options: See `EvaluationOptions`.

    Returns:
        The run's metrics and each limit of the gate. A failed gate is a result, not an exception.

    Raises:
        InputError: The data or a setting is invalid. Nothing was spent.
        JudgeError: Judging could not continue. Calling again resumes from the cached responses.
        BatchPending: Under `batch=True`, the provider is still processing the batch.
    """
    with open_evaluation_context({**options, "criteria": criteria}, dry_run=dry_run) as (context, joined):
        return run_evaluation(context, data, baseline=baseline, save_baseline=save_baseline, **joined)
