"""The steps of `tare run`, in order."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from tareweight.checks.suite import CheckSuite
from tareweight.config.models import Config
from tareweight.core.errors import InputError
from tareweight.core.results import Plan, generate_result_id
from tareweight.metrics.baseline_rows import build_baseline
from tareweight.metrics.gate_limits import validate_limits
from tareweight.metrics.score_table import ScoreTable
from tareweight.render.messages import run as messages
from tareweight.results.run import RunResult
from tareweight.store.baselines import encode_baseline, require_baseline_path, write_baseline
from tareweight.workflows.context import CommandContext
from tareweight.workflows.run import loading, sampling
from tareweight.workflows.run.canaries import load_user_canaries
from tareweight.workflows.run.evaluation import RunSetup, judge_and_gate, plan_run
from tareweight.workflows.run.persistence import save_run
from tareweight.workflows.run.reporting import ResultBuilder
from tareweight.workflows.run.scored_dataset import ScoredDataset
from tareweight.workflows.run.scoring import score_batches
from tareweight.workflows.run.spool import Spool

if TYPE_CHECKING:
    from tareweight.workflows.run.live_judge import LiveJudge


def run_evaluation(
    context: CommandContext,
    source: Any,
    *,
    labels: Any = None,
    verdicts: Any = None,
    baseline: str | Path | None = None,
    save_baseline: str | Path | None = None,
) -> RunResult | Plan:
    """Score the answers in `source`, apply the config's gate, and store the run."""
    config = loading.restrict_gate(context.config)
    max_drop = config.gate.max_drop if config.gate else None

    # 1. Read and validate every input before any judge call. The checks run on each row as it is read.
    if max_drop is not None and baseline is None and save_baseline is None:
        raise InputError(
            "gate.max_drop requires --baseline. To make the first one, use --save-baseline FILE."
        )
    if save_baseline is not None:
        require_baseline_path(Path(save_baseline))
    suite = CheckSuite(config)
    reference = None if baseline is None else loading.load_baseline(baseline, lambda: context.store, config)
    user_canaries = load_user_canaries(config)
    dataset = loading.open_answers(source, config, labels=labels, verdicts=verdicts)
    spool = context.register_resource(Spool())
    scored = score_batches(
        dataset.iter_batches(), config, suite, spool, context.executor, has_ids=dataset.has_ids
    )
    table = scored.table
    loading.require_columns(dataset, table, config)
    warnings = [*user_canaries.warnings, *loading.list_data_warnings(dataset, scored, config)]

    # 2. Prepare the sample: a live judge's is drawn from strata, and recorded verdicts are one already.
    judges = _open_judges(context, scored, dataset.evidence_fields)
    # A gate must decide identically on every machine, so its sample cannot depend on the store.
    sampling.assign_strata(
        table, sampling.find_known_systems(context.store if judges and not config.gate else None, table)
    )
    sample_size = len(table)
    if judges:
        is_next_baseline = save_baseline is not None or (
            max_drop is not None and baseline == loading.LATEST_RUN
        )
        sample_size = _prepare_sample(table, config, is_next_baseline)
    sampling.adopt_recorded_verdicts(scored, dataset.recorded_judge)
    if config.gate:
        validate_limits(config.gate, table, config)
    if max_drop is not None and reference is None:
        warnings.append(messages.MAX_DROP_UNCHECKED)
    setup = RunSetup(
        config=config,
        judges=judges,
        user_canaries=user_canaries.canaries,
        baseline=reference,
        initial_sample_size=sample_size,
    )
    if context.dry_run:
        return plan_run(scored, setup, warnings)

    # 3. Judge the canaries and the sample, and decide each limit.
    evaluation = judge_and_gate(scored, setup)
    is_accepted = loading.can_be_baseline(evaluation.verdict, has_baseline=reference is not None)
    if save_baseline is not None and not is_accepted:
        warnings.append(messages.describe_unsaved_baseline(str(save_baseline), evaluation.verdict))

    # 4. Compute the metrics, and word the result.
    store = context.writable_store
    run_id = generate_result_id()
    judge_warnings = {}
    if table.has_judge:
        # The drift alarm imports the report's metrics.
        from tareweight.workflows.run.judge_warnings import list_judge_warnings

        judge_warnings = list_judge_warnings(scored, evaluation, judges, store)
    result = ResultBuilder(
        run_id=run_id,
        setup=setup,
        usage=context.usage,
        warnings=warnings,
        judge_warnings=judge_warnings,
        find_answers=store.runs.find_answers if store else None,
    ).build_result(scored, evaluation)

    # 5. Store the rows and the result. Any valid run can be named as a baseline by its id.
    snapshot = None
    if not evaluation.invalidity and (store or save_baseline is not None):
        snapshot = encode_baseline(build_baseline(table, run_id, evaluation.judges))
    if store:
        # Without timestamps, only the output of an ordinary, accepted run stands for the current week.
        is_experiment = baseline is not None or save_baseline is not None or result.exit_code != 0
        save_run(
            store,
            scored,
            config,
            evaluation.judges,
            run_id=run_id,
            source_name=dataset.name,
            evidence_fields=dataset.evidence_fields,
            verdict=result.verdict,
            in_trends=not (is_experiment and np.isnan(table.timestamp).all()),
        )
        store.results.save(run_id, result, snapshot)
    if save_baseline is not None and snapshot and is_accepted:
        write_baseline(Path(save_baseline), snapshot)
    return result


def _open_judges(
    context: CommandContext, scored: ScoredDataset, evidence_fields: tuple[str, ...]
) -> dict[str, "LiveJudge"]:
    judges = {}
    for name, judge in context.config.judges.items():
        if judge.is_live:
            # A run without a judge must not import the probes.
            from tareweight.workflows.run.live_judge import LiveJudge

            config = context.config.select_criterion(name)
            criterion = config.build_criterion("rubric", evidence_fields)
            judges[name] = LiveJudge(
                config, criterion, scored, context.open_evaluator(judge), lambda: context.usage
            )
    return judges


def _prepare_sample(table: ScoreTable, config: Config, is_next_baseline: bool) -> int:
    """Return the size of the first sample, and give small slices and gated systems strata of their own."""
    sample_size = sampling.compute_initial_sample_size(config.sample, len(table))
    if is_next_baseline:
        max_drop = config.gate.max_drop if config.gate else None
        sample_size = max(sample_size, sampling.compute_baseline_sample_size(max_drop, table))
    gated_systems = [table.systems] if config.gate else []
    sampling.separate_small_groups(table, [*table.slices.values(), *gated_systems], sample_size)
    return sample_size
