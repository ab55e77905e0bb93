"""The steps of `tare audit`: load the items, run the probes, decide, lock and save."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from tareweight.core.criteria import Criterion
from tareweight.core.errors import InputError
from tareweight.core.items import Pair
from tareweight.core.results import Plan, generate_result_id
from tareweight.core.sequences import iter_batches, select_elements
from tareweight.judges.pairwise import build_missing_requests, judge_pairs, to_votes
from tareweight.probes.designs.pairwise import PairwiseTrial
from tareweight.probes.sampling import order_items
from tareweight.probes.suite import (
    ProbeRun,
    ProbeSettings,
    plan_probe_requests,
    run_live_probes,
    run_probes_until_failure,
    run_recorded_probes,
)
from tareweight.probes.swap import SwapProbe
from tareweight.probes.trials import Trial
from tareweight.render.messages.audit import describe_ignored_verdicts
from tareweight.results.audit import AuditResult
from tareweight.workflows.alignment import pair_two_systems
from tareweight.workflows.audit.result_builder import (
    build_audit_result,
    find_trial_validity_error,
)
from tareweight.workflows.certification import get_required_sample_sizes, record_audit
from tareweight.workflows.context import CommandContext
from tareweight.workflows.labeling import merge_labels
from tareweight.workflows.loading import (
    STORE_BATCH_SIZE,
    LoadedDataset,
    has_verdict,
    load_dataset,
    migrate_dataset_keys,
    require_text,
    require_verdicts,
    save_items_and_labels,
)
from tareweight.workflows.usage import plan_requests

if TYPE_CHECKING:
    from tareweight.store.project import Store


def run_audit(
    context: CommandContext,
    source: Any,
    new: Any = None,
    *,
    verdicts: Any = None,
    labels: Any = None,
    report_test: Callable[[ProbeRun, str], None] | None = None,
) -> AuditResult | Plan:
    """Audit the configured judge, or the recorded verdicts if there is none or `verdicts` is given.

    With `report_test`, the probes run one at a time, and stop at the first failure.
    """
    config = context.config
    dataset = _load_audit_dataset(context, source, new, verdicts=verdicts, labels=labels)
    items = merge_labels(dataset, context.store, config)
    settings = ProbeSettings(dataset.build_criterion(config), config.judge, config.limits, config.seed)
    if verdicts is not None or not config.judge.is_live:
        return _audit_recorded_verdicts(context, dataset, items, settings)
    return _audit_live_judge(context, dataset, items, settings, report_test)


def _load_audit_dataset(
    context: CommandContext, source: Any, new: Any, *, verdicts: Any, labels: Any
) -> LoadedDataset[Any]:
    if new is None:
        return load_dataset(context, source, labels=labels, verdicts=verdicts)
    if verdicts is not None or labels is not None:
        raise InputError("--verdicts and --labels join one file of pairs or answers, not OLD and NEW.")
    old_dataset, new_dataset = load_dataset(context, source), load_dataset(context, new)
    paired_systems = pair_two_systems(old_dataset, new_dataset, context.config.input_fields)
    return migrate_dataset_keys(context, paired_systems.dataset)


def _audit_live_judge(
    context: CommandContext,
    dataset: LoadedDataset[Any],
    items: Sequence[Any],
    settings: ProbeSettings,
    report_test: Callable[[ProbeRun, str], None] | None,
) -> AuditResult | Plan:
    require_text(dataset)
    config, criterion = context.config, settings.criterion
    evaluator = context.open_evaluator(settings.judge)
    if config.store is not False:
        settings = replace(settings, required_sizes=get_required_sample_sizes(config, evaluator, criterion))
    warnings = list(dataset.warnings)
    if not dataset.is_stored and any(map(has_verdict, dataset.items)):
        warnings.append(describe_ignored_verdicts(dataset.name))
    if context.dry_run:
        plan = plan_probe_requests(items, settings)
        return plan_requests(evaluator, criterion, plan.initial, plan.maximum, warnings=warnings)
    save_items_and_labels(context.writable_store, () if dataset.is_stored else dataset.items, context.config)

    def should_abort(trials: Sequence[Trial]) -> bool:
        return evaluator.is_budget_exhausted or bool(
            find_trial_validity_error(trials, config.limits, evaluator)
        )

    judge_requests = partial(evaluator.judge_requests, criterion)
    if report_test:
        run = run_probes_until_failure(items, settings, judge_requests, report_test)
    else:
        run = run_live_probes(items, settings, judge_requests, should_abort)
    result = build_audit_result(
        run,
        config,
        evaluator,
        context.usage,
        is_recorded=False,
        recorded_judge=dataset.recorded_judge,
        warnings=warnings,
    )
    result = record_audit(config, evaluator, criterion, result, len(items))
    judged_pairs = [
        Pair(id=trial.item.id, key=trial.item.key, votes=to_votes(trial.judgements))
        for trial in run.sample.judged_baselines
        if isinstance(trial, PairwiseTrial)
    ]
    _save_result(context.writable_store, result, judged_pairs, criterion)
    return result


def _audit_recorded_verdicts(
    context: CommandContext, dataset: LoadedDataset[Any], items: Sequence[Any], settings: ProbeSettings
) -> AuditResult | Plan:
    require_verdicts(dataset)
    criterion = settings.criterion
    can_complete_pairs = dataset.kind is Pair and settings.judge.is_live
    incomplete_pairs = _select_incomplete_pairs(items, settings) if can_complete_pairs else []
    evaluator = context.open_evaluator(settings.judge) if incomplete_pairs else None
    if context.dry_run:
        requests = [request for pair in incomplete_pairs for request in build_missing_requests(pair).values()]
        return plan_requests(evaluator, criterion, requests, warnings=dataset.warnings)
    save_items_and_labels(context.writable_store, () if dataset.is_stored else dataset.items, context.config)

    completed_pairs = []
    if evaluator:
        completed_pairs = judge_pairs(
            partial(evaluator.judge_requests, criterion), incomplete_pairs, identify=True
        )
    completed_pairs_by_row = {(pair.id, pair.key): pair for pair in completed_pairs}

    def iter_judged_items() -> Iterator[Any]:
        return (completed_pairs_by_row.get((item.id, item.key), item) for item in items if has_verdict(item))

    result = build_audit_result(
        run_recorded_probes(iter_judged_items(), settings),
        context.config,
        evaluator,
        context.usage,
        is_recorded=True,
        recorded_judge=dataset.recorded_judge,
        warnings=dataset.warnings,
    )
    _save_result(
        context.writable_store, result, iter_judged_items() if dataset.kind is Pair else (), criterion
    )
    return result


def _select_incomplete_pairs(pairs: Sequence[Pair], settings: ProbeSettings) -> list[Pair]:
    """Return the pairs recorded in one order only, up to the swap probe's maximum sample size."""
    indices = [index for index, pair in enumerate(pairs) if pair.texts and len(pair.votes) == 1]
    max_size = SwapProbe().build_spec("pairwise", settings.limits).max_size
    return order_items(select_elements(pairs, indices), settings.seed, PairwiseTrial.has_label)[:max_size]


def _save_result(
    store: "Store | None", result: AuditResult, pairs: Iterable[Pair], criterion: Criterion
) -> None:
    if store is None:
        return
    result_id = generate_result_id()
    for batch in iter_batches(pairs, STORE_BATCH_SIZE):
        store.comparisons.save(result.judge or "recorded", batch, run_id=result_id, criterion=criterion.name)
    store.results.save(result_id, result)
