"""`tareweight.tune`."""

from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, Unpack, overload

from tareweight.api.context import open_evaluation_context
from tareweight.api.options import CriteriaSetting, DataSource, EvaluationOptions, FilePath, JudgeSetting
from tareweight.core.results import Plan
from tareweight.render.messages.tune import WRITE_CONFIG, describe_written_config
from tareweight.results.criteria import CriteriaResult
from tareweight.results.tune import TuneResult
from tareweight.workflows.criteria import run_per_criterion
from tareweight.workflows.tune.config_file import check_output_path, write_tuned_config
from tareweight.workflows.tune.workflow import run_tuning


class TuneOptions(EvaluationOptions, total=False):
    rewrite_with: JudgeSetting | None
    """A model that revises the rubric from the disagreements and the raters' notes."""
    output: FilePath | None
    """A YAML file, beside the config, to which to write a config with the best judge."""
    cheapest: bool
    """Audit the cheapest judge too, and write that one to `output`."""


@overload
def tune(
    data: DataSource | None = None, *, dry_run: Literal[False] = False, **options: Unpack[TuneOptions]
) -> TuneResult: ...
@overload
def tune(
    data: DataSource | None = None,
    *,
    criteria: CriteriaSetting,
    dry_run: Literal[False] = False,
    **options: Unpack[TuneOptions],
) -> CriteriaResult: ...
@overload
def tune(
    data: DataSource | None = None,
    *,
    criteria: CriteriaSetting | None = None,
    dry_run: Literal[True],
    **options: Unpack[TuneOptions],
) -> Plan: ...
def tune(
    data: DataSource | None = None,
    *,
    criteria: CriteriaSetting | None = None,
    dry_run: bool = False,
    **options: Unpack[TuneOptions],
) -> TuneResult | CriteriaResult | Plan:
    """Build the best judge from `candidates` and human labels, and the cheapest that is as good as any one.

    Args:
        data: Labelled answers or pairs: a path, a glob, rows or a data frame. By default, the stored items.
        criteria: The criteria to tune, each with the judge's keys that it overrides.
        dry_run: Return a `Plan` of the calls and their cost, and spend nothing.
        **options: `candidates`, a list of judges, and the other keys of `TuneOptions`.

    Returns:
        Each candidate's metrics, and `best` and `cheapest`, whose `judge` any function takes as its `judge`.
        With `criteria`, here or in the config, a `CriteriaResult` that holds one such result for each.

    Raises:
        InputError: The data or a setting is invalid. Nothing was spent.
        JudgeError: No candidate could be called. Calling again resumes from the cached responses.
        BatchPending: Under `batch=True`, the provider is still processing a batch.
    """
    settings: dict[str, Any] = {**options, "criteria": criteria}
    rewrite_with, output = settings.pop("rewrite_with", None), settings.pop("output", None)
    prefers_cheapest = settings.pop("cheapest", False)
    # With candidates, `judge` may name no model, and then it cannot take a `base_url`.
    base_url = settings.pop("base_url", None) if settings.get("candidates") else settings.get("base_url")
    with open_evaluation_context(settings, dry_run=dry_run) as (context, joined):
        if output is not None:
            check_output_path(Path(output), context.config)
        result = run_per_criterion(
            context,
            lambda selected: run_tuning(
                selected,
                data,
                base_url=base_url,
                rewrite_with=rewrite_with,
                audits_cheapest=prefers_cheapest,
                **joined,
            ),
        )
    if output is None or isinstance(result, Plan):
        return result
    results = (
        result.criteria if isinstance(result, CriteriaResult) else {context.config.criterion_name: result}
    )
    tuned_judges = {name: part.cheapest if prefers_cheapest else part.best for name, part in results.items()}
    if not (blocks := {name: tuned.judge for name, tuned in tuned_judges.items() if tuned}):
        return result
    write_tuned_config(Path(output), context.config, blocks)
    other_steps = [step for step in result.next_steps if not step.endswith(WRITE_CONFIG)]
    return replace(result, next_steps=[*other_steps, describe_written_config(str(output))])
