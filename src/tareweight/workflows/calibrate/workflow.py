"""The steps of `tare calibrate`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from tareweight.config.models import Config
from tareweight.core.errors import InputError
from tareweight.core.items import Answer, Pair
from tareweight.core.protocols import Evaluator
from tareweight.core.results import Plan, generate_result_id
from tareweight.metrics.labels import LabeledItem
from tareweight.metrics.rater_agreement import measure_rater_agreement
from tareweight.metrics.validity import find_validity_error
from tareweight.render.messages import calibrate as messages
from tareweight.results.calibrate import CalibrationResult
from tareweight.store.records import StoredJudgement
from tareweight.workflows.calibrate.disagreements import find_agreement
from tareweight.workflows.calibrate.history import (
    AgreementSnapshot,
    LabelTarget,
    load_snapshots,
    load_tuning_exposures,
    summarize_history,
)
from tareweight.workflows.calibrate.judging import build_requests, count_unscored_items, judge_items
from tareweight.workflows.calibrate.pooling import load_pooled_items
from tareweight.workflows.calibrate.result_builder import build_result, decide_with_history, measure_agreement
from tareweight.workflows.certification import record_calibration
from tareweight.workflows.context import CommandContext
from tareweight.workflows.labeling import attach_labels
from tareweight.workflows.loading import (
    has_verdict,
    load_dataset,
    require_text,
    require_verdicts,
    save_items_and_labels,
)
from tareweight.workflows.report.drift_alarm import find_drift_alarm
from tareweight.workflows.usage import plan_requests, summarize_usage


def run_calibration(
    context: CommandContext, source: Any, *, verdicts: Any = None, labels: Any = None
) -> CalibrationResult | Plan:
    """Calibrate the configured judge, or the recorded verdicts if there is none or `verdicts` is given."""
    config = context.config

    # 1. Load the items and their labels.
    dataset = load_dataset(context, source, labels=labels, verdicts=verdicts)
    criterion, mode, store = dataset.build_criterion(config), dataset.mode, context.store
    rated_items = [labeled for labeled in attach_labels(dataset, store, config) if labeled.labels]
    labeled_items = _require_labels(rated_items, dataset.name)
    warnings = list(dataset.warnings)
    if split_count := len(rated_items) - len(labeled_items):
        warnings.append(messages.describe_split_items(split_count))
    evaluator = context.evaluator if verdicts is None else None
    (require_text if evaluator else require_verdicts)(dataset)
    if context.dry_run:
        requests = build_requests(_get_items(labeled_items)) if evaluator else []
        return plan_requests(evaluator, criterion, requests, warnings=warnings)
    save_items_and_labels(store, () if dataset.is_stored else dataset.items, config)

    # 2. Judge them, and add the stored labels that this judge was measured on before.
    snapshots = load_snapshots(store, criterion.name)
    signature = None
    if evaluator:
        judge_items(evaluator, criterion, _get_items(labeled_items))
        signature = evaluator.get_signature(criterion)
        if store and evaluator.is_lockable:
            pooled_items = load_pooled_items(store, config, dataset, str(signature), snapshots)
            judge_items(evaluator, criterion, _get_items(pooled_items), check_version=False)
            warnings += [messages.describe_pooled_items(len(pooled_items))] if pooled_items else []
            labeled_items, rated_items = labeled_items + pooled_items, rated_items + pooled_items
    judged_items = [labeled for labeled in labeled_items if has_verdict(labeled.item)]
    items = _get_items(judged_items)

    # 3. Measure and decide.
    is_identified = evaluator is not None and evaluator.is_lockable
    snapshot = AgreementSnapshot(
        signature=str(signature) if is_identified else None,
        agreed={item.key: agreed for item in items if (agreed := find_agreement(item)) is not None},
        criterion=criterion.name,
        definition=signature.definition_id if signature and is_identified else None,
        is_pairwise=mode == "pairwise",
    )
    exposures = load_tuning_exposures(store, criterion.name, signature) if signature else []
    history = summarize_history(snapshots, exposures, snapshot)
    metrics = measure_agreement(judged_items, mode, config.judge)
    decision = decide_with_history(judged_items, metrics, mode, config, history)
    result = replace(
        build_result(judged_items, metrics, decision, mode, config.judge, history),
        judge=str(signature) if signature else dataset.recorded_judge,
        criterion=config.criterion,
        recorded=evaluator is None,
        **vars(measure_rater_agreement(rated_items if evaluator is None else labeled_items)),
        **summarize_usage(context.usage, count_unscored_items(items), warnings, evaluator),
    )
    result = _override_verdict(result, items, config, evaluator)
    if result.verdict == "pass" and signature and find_drift_alarm(store, config, signature):
        result = replace(result, verdict="inconclusive", **vars(messages.describe_drift_alarm()))

    # 4. Write the lockfile and the store.
    if evaluator:
        result = record_calibration(config, evaluator, criterion, result, decision.metrics)
    if store:
        result_id = generate_result_id()
        if mode == "pairwise":
            pairs = [item for item in items if isinstance(item, Pair)]
            judge = result.judge or "recorded"
            store.comparisons.save(judge, pairs, run_id=result_id, criterion=criterion.name)
        elif evaluator and result.judge:
            judgements = {
                item.key: StoredJudgement(item.verdict, item.reason, None, item.cause, item.probabilities)
                for item in items
                if isinstance(item, Answer) and (item.verdict or item.cause)
            }
            store.judgements.save(result_id, result.judge, judgements, criterion=criterion.name)
        if needed := result.needed:
            snapshot.target = LabelTarget(result.labels + needed.labels, (result.fails or 0) + needed.fails)
        store.results.save(result_id, result, None if result.verdict == "invalid" else snapshot.encode())
    return result


def _get_items(labeled_items: Sequence[LabeledItem[Any]]) -> list[Answer | Pair]:
    return [labeled.item for labeled in labeled_items]


def _require_labels(items: Sequence[LabeledItem[Any]], source_name: str) -> list[LabeledItem[Any]]:
    labeled_items = [labeled for labeled in items if labeled.item.human is not None]
    if not labeled_items:
        raise InputError(
            f"There are no human labels in {source_name} to calibrate against. Add a `human` column, "
            "give --labels, or gather them with `tare review --mode calibration`."
        )
    return labeled_items


def _override_verdict(
    result: CalibrationResult, items: Sequence[Answer | Pair], config: Config, evaluator: Evaluator | None
) -> CalibrationResult:
    """Apply the conditions under which the metrics decide nothing."""
    versions = evaluator.versions if evaluator else ()
    if error := find_validity_error(
        count_unscored_items(items), len(items), config.limits.unscored, versions
    ):
        return replace(result, verdict="invalid", **vars(messages.describe_invalid_calibration(error)))
    if evaluator and evaluator.is_budget_exhausted:
        # Files are often sorted, so the labels that the budget reached are not a random sample.
        return replace(result, verdict="inconclusive", **vars(messages.describe_exhausted_budget(len(items))))
    return result
